import random

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xxhash import xxh3_64_intdigest

from phrasemill.cleaning import users
from phrasemill.core.errors import InvalidInput

HEADER = ("user", "query")
PER_USER = {"per_user": True, "split": {"dev": 0.2, "test": 0.2, "max_dev": 1}}


def hashed(name):
    return xxh3_64_intdigest(name.encode()) // 2


@pytest.fixture
def table(client):
    def run(artifact):
        with client.opened(artifact) as folder:
            return pl.read_parquet(folder / "rows.parquet")

    return run


def test_a_query_keeps_its_least_user_through_another_cleaning(client, write, table):
    nobody = [(name, "map") for name in ("", " ", "-", "NULL", "anonymous", "(not set)", "\\N", "n/a")]
    log = write([HEADER, ("a", "tea"), (" b", "Tea"), ("-", "tea"), *nobody, ("0", "zoo"), ("0.0", "zoo")])
    corpus = client.clean_queries([log]).corpus
    expected = [("tea", 3, 2, min(hashed("a"), hashed("b"))), ("map", 8, 0, None), ("zoo", 2, 1, hashed("0"))]
    assert table(corpus).rows() == table(client.clean_queries([corpus]).corpus).rows() == expected
    mixed = client.clean_queries([corpus, log, write(["bus"])]).corpus
    assert table(mixed).drop("count").rows() == [(q, n, user) for q, _, n, user in expected] + [("bus", 0, None)]


@pytest.mark.parametrize("extension", ["txt", "csv", "jsonl", "parquet"])
def test_no_hash_of_a_user_is_saved(client, write, tmp_path, extension):
    out = tmp_path / f"out.{extension}"
    client.save_corpus(client.clean_queries([write([HEADER, ("a", "tea")])], {"per_user": True}).corpus, out)
    if extension == "parquet":
        assert pl.read_parquet(out).columns == ["text", "count", "users"]
    else:
        assert "tea" in out.read_text()
        assert str(hashed("a")) not in out.read_text()


def test_a_user_has_no_say_in_the_rows_of_others(client, write, table):
    chance = random.Random(0)
    log = [(str(chance.randrange(60)), f"{chance.choice(['tea', 'Tea'])} {chance.randrange(9)}") for _ in range(600)]

    def clean(rows):
        result = client.clean_queries([write([HEADER, *rows, ("-", "tea 1")])], PER_USER)
        assert result.rejected["no_user"] == 1
        return pl.concat(
            table(getattr(result, name)).with_columns(split=pl.lit(name)) for name in ("corpus", "dev", "test")
        )

    whole, part = clean(log), clean([row for row in log if int(row[0]) % 2])
    assert whole.filter(pl.col("unit").is_in([hashed(str(n)) for n in range(1, 60, 2)])).equals(part)
    assert len(whole) == len({(user, text.lower()) for user, text in log})
    assert whole.n_unique(["unit", "split"]) == whole["unit"].n_unique() == 60
    assert set(whole["users"]) == {1}
    assert 5 <= whole.filter(split="dev")["unit"].n_unique() <= 20


def test_with_no_ids_a_query_is_the_unit(client, write, table):
    log = write([("query", "unique users"), ("tea", "5"), ("Tea", "2")])
    with pytest.raises(InvalidInput, match="no column of user ids was found"):
        client.clean_queries([log], {"per_user": True})
    result = client.clean_queries([log], {"per_user": True, "read.user_column": "none"})
    assert table(result.corpus).to_dicts() == [{"text": "tea", "count": 2, "unit": hashed("tea")}]


@pytest.mark.parametrize("option", ["split.sample", "min_count", "min_users"])
def test_options_that_compare_users_are_refused(client, write, option):
    with pytest.raises(InvalidInput, match=option):
        client.clean_queries([write([HEADER, ("a", "tea")])], {"per_user": True, option: 1})


def test_inputs_that_hide_the_unit_are_refused(client, write):
    log = write([HEADER, ("a", "tea")])
    with pytest.raises(InvalidInput, match="the log itself"):
        client.clean_queries([client.clean_queries([log]).corpus], {"per_user": True})
    with pytest.raises(InvalidInput, match="no column of user ids"):
        client.clean_queries([log, write(["map"])], {"per_user": True})


@given(st.lists(st.lists(st.sampled_from(["a", " a", "7", "7.0", "-", None, "tea"])), max_size=3))
def test_an_id_has_one_hash_whatever_came_before(frames):
    names = {"a": "a", " a": "a", "7": "7", "7.0": "7", "tea": "tea"}
    for ids in frames:
        expected = [hashed(names[each]) if each in names else None for each in ids]
        assert users.hashes(pl.Series(ids, dtype=pl.String)).to_list() == expected
