import itertools
from unicodedata import normalize

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.cleaning import queries
from phrasemill.cleaning.reasons import VERDICTS
from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import resolve
from phrasemill.v1.cleaning_pb2 import QueryCleaningOptions

KEPT = [
    *("null", "nan", "NA", "007", "1e5", "true", "amazon", "ebay login", "recieve teh mail", "c++", "c#", "x^2"),
    *("погода москва", "天気", "طقس", "मौसम", "می\u200cخواهم", "asp.net tutorial", "node.js", "st.louis zoo"),
    *(
        "dot com bubble",
        "fishing net",
        "arroz com feijão",
        "org chart",
        "gov schwarzenegger",
        "u.s. army",
        "best rom com",
        "problema com login",
        "federal gov jobs",
    ),
    *("what does www stand for", "http status codes", "route 66", " ".join(["word"] * 32)),
]
REJECTED = {
    "website": [
        *("www.example.com", "example.org", "http://example", "www example com", "example com", "wwwexample com"),
        *("WWW.EXAMPLE", "bbc.co.uk news", "bbc co uk", "login example.com now", "example .com", "пример.рф", "t.co/x"),
        *("example com login", "bank of example com sign in", "example com customer service", "example org log in"),
    ],
    "no_information": ["-", "???", "..."],
    "blank": ["", "  ", "\u200b"],
    "too_long": [" ".join("a" * 33), "a" * 501],
    "personal": ["Call Jane 212-555-0143", "CALL JANE 212-555-0143", "call jane 212-555-0143", "jane@example.com"],
}
WORDS = " ".join(itertools.chain(KEPT, *REJECTED.values())).split(" ")


def test_each_row_gets_its_verdict(client, write, rows):
    lines = KEPT + [text for texts in REJECTED.values() for text in texts]
    result = client.clean_queries([write(lines, "txt")], {"list_rejects": True})
    assert rows(result.corpus) == KEPT
    assert dict(result.rejected) == {reason: len(texts) for reason, texts in REJECTED.items()}
    assert (result.read, result.kept) == (len(lines), len(KEPT))
    with client.opened(result.rejects) as folder:
        listed = pl.read_parquet(folder / "rows.parquet")
    assert all(lines[line - 1] in REJECTED[reason] for line, reason in listed.select("line", "reason").rows())
    assert len(listed) == len(lines) - len(KEPT)


@pytest.mark.parametrize("extension", ["csv", "tsv"])
def test_words_that_look_like_values_stay_text_in_a_table(client, write, rows, extension):
    path = write(["query\tcount", *(f"{text}\t1" for text in KEPT[:6])], extension)
    assert rows(client.clean_queries([path]).corpus) == KEPT[:6]


def test_the_rules_can_be_turned_off(client, write, rows):
    lines = ["212-555-0143", "example.com"]
    assert rows(client.clean_queries([write(lines)], {"public": True, "keep_websites": True}).corpus) == lines


@pytest.mark.parametrize(
    ("ignore", "kept"),
    [("nothing", 6), ("case", 5), ("punctuation", 4), ("word_order", 3)],
)
def test_near_duplicates_of_short_text(client, write, rows, ignore, kept):
    assert rows(client.clean_queries([write(["cat", "dog", "cat"])], {"ignore": ignore}).corpus) == ["cat", "dog"]
    lines = ["red car", "Red Car", "red car!", "car red", "red cra", "cat"]
    assert client.clean_queries([write(lines)], {"ignore": ignore}).kept == kept


def test_counts_and_distinct_users_add_up_over_files(client, write):
    first = write(["user\tquery", "1\ttea", "1\tTea", "2\ttea", "\ttea", "3\tmap", "3\tmap"])
    second = write(["query;count;user", "tea;1.200;2", "tea;1 000;9", "zoo;n/a;9"], "csv")
    with client.opened(client.clean_queries([first, second]).corpus) as folder:
        assert pl.read_parquet(folder / "rows.parquet")[:, :3].rows() == [
            ("tea", 2204, 3),
            ("map", 2, 1),
            ("zoo", 1, 1),
        ]
    corpus = client.clean_queries([first, second]).corpus
    assert client.clean_queries([corpus], {"min_users": 2}).rejected["rare"] == 2
    assert client.clean_queries([first, second], {"min_count": 2}).rejected["rare"] == 1


def test_a_threshold_on_users_needs_users(client, write):
    with pytest.raises(InvalidInput, match=r"read\.user_column"):
        client.clean_queries([write(["tea"])], {"min_users": 2})


@pytest.mark.parametrize("settings", [{}, {"keep_websites": True, "max_words": 2}, {"normal_form": "NFC"}])
@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=4).map(" ".join), min_size=1))
def test_a_row_is_judged_alike_whatever_its_neighbours(settings, texts):
    def judged(some):
        return queries.judge(pl.DataFrame({"line": 1, "text": some, "flaw": None}), options)

    options = resolve(QueryCleaningOptions(**settings))
    assert judged(texts[:4]).equals(pl.concat(judged([text]) for text in texts[:4]))


def test_a_verdict_is_not_shared_with_a_lower_case_that_differs_in_more():
    options = resolve(QueryCleaningOptions(max_chars=2))
    expected = {"İs": "corpus", "İs".lower(): "too_long", "J\u030c": "corpus", "j\u030c": "corpus"}
    for text in expected:
        judged = queries.judge(pl.DataFrame({"line": 1, "text": text, "flaw": None}), options)
        assert (judged["text"][0], VERDICTS[judged["verdict"][0]]) == (normalize("NFKC", text), expected[text])
