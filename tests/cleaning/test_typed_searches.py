import random
from collections import Counter

import pytest
from fixtures.models import made_up_queries
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput

SEARCHES = made_up_queries(40)


def typed(search):
    return [search[:end] for end in range(1, len(search) + 1)]


@pytest.fixture
def counts(client, tmp_path):
    def run(log, **chosen):
        client.save_corpus(client.clean_queries([log], chosen).corpus, out := tmp_path / "out.csv")
        lines = (line.split(",") for line in out.read_text("utf-8").splitlines()[1:])
        return {text: int(count) for text, count, *_ in lines}

    return run


@settings(max_examples=15)
@given(st.lists(st.sampled_from(SEARCHES), min_size=5, max_size=30), st.booleans(), st.randoms(use_true_random=False))
def test_typed_out_searches_are_counted_once_in_any_order(write, counts, searches, has_users, chance):
    rows = [(f"u{place % 3}", text) for place, search in enumerate(searches) for text in typed(search)]
    chance.shuffle(rows)
    log = write([("user", "query"), *rows]) if has_users else write([text for _, text in rows], "txt")
    assert counts(log) == Counter(searches)


def test_an_export_that_adds_keystrokes_up_gives_the_same(write, counts):
    searches = [*SEARCHES, *SEARCHES[:5] * 3]
    totals = Counter(text.strip() for search in searches for text in typed(search))
    assert counts(write([("query", "count"), *((text, str(n)) for text, n in totals.items())])) == Counter(searches)


def test_a_file_of_many_blocks_gives_the_same(write, counts, cramped):
    rows = [text for search in made_up_queries(200) for text in typed(search)]
    random.Random(0).shuffle(rows)
    assert counts(write(rows, "txt")) == Counter(made_up_queries(200))


def test_one_typed_search_in_an_ordinary_log_goes_and_short_searches_stay(write, counts):
    ordinary = [*made_up_queries(300), "car", "cart", "carton", "cartoon", "cartoons"]
    log = write([*ordinary, *typed("zebra crossing rules")], "txt")
    assert counts(log) == Counter([*ordinary, "zebra crossing rules"])
    assert "zebra cro" in counts(log, keystrokes=False)


def test_a_typo_that_was_taken_back_is_no_search(write, counts):
    mistyped = [*typed("quiet hotr"), "quiet hot", *typed("quiet hotels nearby")[9:]]
    assert set(counts(write([*mistyped, *typed("zebra crossing rules")], "txt"))) == {
        "quiet hotels nearby",
        "zebra crossing rules",
    }


COMPOSED = {
    "닭 사과 가게 위치": "ㄷ,다,달,닭,닭 ㅅ,닭 사,닭 삭,닭 사고,닭 사과,닭 사과 ㄱ,닭 사과 가,닭 사과 각,닭 사과 가게,"
    "닭 사과 가게 ㅇ,닭 사과 가게 우,닭 사과 가게 위,닭 사과 가게 윛",
    "やまだたろうりこん": "ｙ,や,やｍ,やま,やまｄ,やまだ,やまだｔ,やまだた,やまだたｒ,やまだたろ,やまだたろう,"
    "やまだたろうｒ,やまだたろうり,やまだたろうりｋ,やまだたろうりこ,やまだたろうりこｎ",
}


@pytest.mark.parametrize("search", COMPOSED)
def test_the_steps_of_an_input_method_are_keystrokes(write, counts, search):
    openings = ["겨울 ", "서울 ", "부산 "] if " " in search else ["あお", "あか", "くろ"]
    rows = [opening + step for opening in openings for step in [*COMPOSED[search].split(","), search]]
    assert counts(write(rows, "txt")) == {opening + search: 1 for opening in openings}


def test_keystrokes_that_led_to_no_click_go_too(write, counts):
    rows = [(text, str(int(text in SEARCHES))) for search in SEARCHES for text in typed(search)]
    assert set(counts(write([("query", "clicks"), *rows]))) == set(SEARCHES)


def test_singulars_beside_their_plurals_are_no_keystrokes(write, counts):
    keywords = [search + ending for search in SEARCHES for ending in ("", "s")]
    assert set(counts(write(keywords, "txt"))) == set(keywords)


def test_with_epsilon_and_no_ids_a_few_typed_searches_are_asked_about(client, write):
    log = write([*made_up_queries(300), *typed("zebra crossing rules")], "txt")
    with pytest.raises(InvalidInput, match="keystrokes=true"):
        client.clean_queries([log], {"per_user": True, "read.user_column": "none"})


def test_real_logs_and_a_dictionary_are_not_taken_for_keystrokes(client, data):
    for name in ("queries/trec_dev.txt.gz", "logs/bestbuy.tsv.gz", "words/words.txt.gz"):
        result = client.clean_queries([data / name])
        assert result.rejected.get("keystroke", 0) <= result.read / 1000, name


def test_an_id_for_each_search_is_no_user_though_its_typos_differ(client, write):
    rows = [
        (f"s{place}", text)
        for place, search in enumerate(SEARCHES)
        for text in ["x", *typed(search[:7] + "q"), *typed(search)[6:]]
    ]
    assert client.clean_queries([write([("uid", "query"), *rows])]).readings[0].user == ""
