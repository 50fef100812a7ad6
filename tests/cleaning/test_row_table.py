import random
from collections import Counter

import polars as pl
import pytest

from phrasemill.cleaning import row_table
from phrasemill.core.errors import InvalidInput


def test_a_spilled_log_has_the_totals_that_a_counter_finds(client, write, home, cramped):
    chance = random.Random(0)
    log = [(str(chance.randrange(9)), f"query {chance.randrange(700)}") for _ in range(3000)]
    counts, users = Counter(query for _, query in log), Counter(query for _, query in set(log))
    with client.opened(client.clean_queries([write([("user", "query"), *log])]).corpus) as folder:
        assert pl.read_parquet(folder / "rows.parquet").drop("user").rows() == [
            (q, counts[q], users[q]) for q in counts
        ]
    assert not list(home.rglob("*.arrow"))


def test_spilling_changes_no_split(client, write, rows, request):
    groups = [(f"a {n % 900}", f"b {n % 900}") if n % 7 else ("", "") for n in range(2000)]

    def clean():
        result = client.clean_pairs([write(groups)], {"split.dev": 0.1})
        return rows(result.corpus), rows(result.dev), dict(result.rejected)

    roomy = clean()
    request.getfixturevalue("cramped")
    assert clean() == roomy


def test_too_many_rows_are_refused_and_leave_no_text_behind(client, write, home, cramped, monkeypatch):
    monkeypatch.setattr(row_table, "MAX_ROWS", 2500)
    with pytest.raises(InvalidInput, match="at most 2,500 rows"):
        client.clean_queries([write([f"query {n}" for n in range(3000)])])
    assert not list(home.rglob("*.arrow"))
