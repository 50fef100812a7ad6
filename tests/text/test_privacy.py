import gzip
import re

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.text import privacy

PERSONAL = [
    *("jane.doe@example.com", "mail jane @ example . org now", "jane at example dot com", "jane(at)example.de"),
    *("jdoe@gmail", "jane at hotmail com", "ｊａｎｅ＠ｅｘａｍｐｌｅ．ｃｏｍ", "jane@\u200bexample.com"),
    *("call 212-555-0143", "(212) 555-0143 owner", "212.555.0143", "2125550143", "212  555  0143", "1-800-555-0100"),
    *("212\u2011555\u20110143", "555-0143", "phone 555 0143", "+44 20 7946 0958", "020 7946 0958", "06 12 34 56 78"),
    *("2 1 2 5 5 5 0 1 4 3", "+91 98765 43210", "电话13800138000", "٠٥٠١٢٣٤٥٦٧"),
    *("138 1234 5678", "8 916 123-45-67", "612 34 56 78", "98765 43210", "٠٥٠ ١٢٣ ٤٥٦٧", "202_555_0147"),
    *("4111 1111 1111 1111", "4111-1111-1111-1111", "4111111111111111", "3782 822463 10005"),
    *("gb82 west 1234 5698 7654 32", "078-05-1120", "ssn 078 05 1120", "078051120", "qq 12 34 56 c"),
    *("passport no x1234567", "742 evergreen terrace", "1600 pennsylvania ave", "221b baker street london"),
    *("12 main st., springfield", "350 w 42nd st", "2004 n oak way", "p.o. box 12", "10 rue cler", "hauptstraße 5"),
    *(
        "1500 martin luther king blvd",
        "1500 k street nw",
        "45 park place",
        "12 oak way",
        "212 555 01 43",
        "212+555+0143",
    ),
]
HARMLESS = [
    *("route 66", "form 1040 2006", "1099-misc", "irs form 8863", "i-130", "zip code 90210", "02134-1234", "007"),
    *("2004 2005 2006 2007", "1939-1945", "2006 supreme court cases", "2008 wall street crash", "100-200 calories"),
    *("500-1000 words", "12/25/2006", "2006-03-01", "$1,000,000", "windows 10 pro", "3 way switch", "@nasa photos"),
    *("work at home", "jobs at yahoo", "sesame street", "42 usc 1983", "boeing 737-800", "3.14159", "meet @ 5"),
]


@pytest.mark.parametrize("text", PERSONAL + HARMLESS)
def test_one_verdict_in_any_case(text):
    verdicts = {privacy.holds_personal_data(form) for form in (text, text.upper(), text.title(), f" {text}\t")}
    assert verdicts == {text in PERSONAL}


@given(st.lists(st.lists(st.sampled_from(" ".join(PERSONAL + HARMLESS).split()), max_size=4).map(" ".join), min_size=1))
def test_polars_and_python_agree_and_the_hint_misses_nothing(texts):
    found = [bool(re.search(privacy.ANY, text)) for text in texts]
    assert pl.Series(texts).str.contains(privacy.ANY).to_list() == found
    assert all(re.search(privacy.HINT, text) for text, hit in zip(texts, found, strict=True) if hit)


@pytest.mark.parametrize("kind", privacy.PATTERNS)
@settings(max_examples=10)
@given(st.data())
def test_the_sign_misses_nothing(kind, data):
    texts = [*data.draw(st.lists(st.from_regex(privacy.PATTERNS[kind]), min_size=8, max_size=8)), *PERSONAL]
    texts = pl.Series([" ".join(text.lower().split()) for text in texts])
    assert texts.filter(texts.str.contains(privacy.ANY)).str.contains(privacy.SIGN).all()


@pytest.mark.timeout(20)
@pytest.mark.parametrize("piece", ["1 a", "a@", "a", "a at ", "1-a ", "+1 "])
def test_a_long_text_takes_linear_time(piece):
    assert not privacy.holds_personal_data("1 @" + (piece + "_") * 20_000)


def test_few_public_queries_are_flagged(data):
    queries = gzip.decompress((data / "queries/trec_train.txt.gz").read_bytes()).decode().splitlines()
    assert sum(map(privacy.holds_personal_data, queries)) < len(queries) / 5000
