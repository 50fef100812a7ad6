from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput

COMBINED = (
    '198.51.100.7 - - [09/May/2025:08:15:00 +0200] "GET {} HTTP/1.1" 200 88 "https://a.example/?q=other" "Lynx"\n'
)
SOLR = "2025-05-09 08:15:00.001 INFO  (t-3) o.a.s.c.S.Request webapp=/solr path=/select params={{{}}} hits=2 status=0\n"
LOGS = {
    "combined": COMBINED.format("/find?{}"),
    "virtual host": "shop.example:443 " + COMBINED.format("/find?{}"),
    "Solr": SOLR.replace("{{{}}}", "{{fq={{!tag=a}}b:c&{}}}"),
    "load balancer": 'https 2025-05-09T08:15:00Z lb 198.51.100.7:81 200 "GET https://a.example/find?{} HTTP/2.0" "-"\n',
    "IIS": "2025-05-09 08:15:00 192.0.2.1 GET /find {} 443 - 198.51.100.7 Lynx 200\n",
    "URLs": "https://a.example/find?{}\n",
}


@pytest.mark.parametrize("kind", LOGS)
def test_a_request_log_gives_its_decoded_queries(read, kind):
    parameters = ["q=green+tea&n=2", "n=2", "faq=1&q=cr%C3%A8me%20%26%20co"]
    rows = read("requests.log", "".join(map(LOGS[kind].format, parameters)))
    assert rows.select("line", "text").rows() == [(1, "green tea"), (3, "crème & co")]
    assert (read.reading.text, read.reading.user, read.reading.skipped_lines) == (["parameter q"], "", 1)


@settings(max_examples=30)
@given(st.lists(st.text(st.characters(codec="utf-8"), min_size=1), min_size=1), st.sampled_from([quote, quote_plus]))
def test_any_query_comes_back_as_it_was_typed(read, queries, encode):
    log = "".join(COMBINED.format(f"/?kw={encode(query)}") for query in queries)
    assert read("access.log", log, parameter="kw")["text"].to_list() == queries


def test_images_errors_and_shards_are_no_searches(texts):
    log = COMBINED.format("/a.png?q=80") + COMBINED.format("/?q=probe").replace(" 200 ", " 404 ")
    log += SOLR.format("q=tea&isShard=true") + SOLR.format("q=tea") + "2025-05-09 08:15:01 INFO commit\n"
    assert texts("mixed.log", log) == ["tea"]


def test_bytes_that_are_not_utf8_spoil_one_row(read):
    rows = read("a.log", COMBINED.format("/?q=caf%E9") + COMBINED.format(r"/?q=caf\xC3\xA9"))
    assert rows.select("text", "flaw").rows() == [(None, "malformed"), ("café", None)]


def test_the_parameter_is_asked_for_when_in_doubt(read, texts):
    log = COMBINED.format("/?q=tea") + COMBINED.format("/?s=map")
    with pytest.raises(InvalidInput, match=r"parameters q, s.*read\.parameter"):
        read("a.log", log)
    assert texts("a.log", log, parameter="s") == ["map"]
    with pytest.raises(InvalidInput, match="no search has the parameter 'x'"):
        read("a.log", log, parameter="x")
    with pytest.raises(InvalidInput, match=r"differential privacy.*read\.parameter"):
        read("a.log", COMBINED.format("/?q=tea"), per_user=True)


@pytest.mark.parametrize(("column", "user"), [("ip", "198.51.100.7"), ("uid", "ann b")])
def test_the_user_is_a_field_or_a_parameter_that_is_named(read, column, user):
    assert read("a.log", COMBINED.format("/?q=tea&uid=ann+b"), user_column=column)["user"].to_list() == [user]


def test_a_column_of_urls_or_requests_gives_a_parameter(read):
    table = "request,pageviews\nGET /find?q=green+tea HTTP/1.1,12\nGET /about HTTP/1.1,3\n"
    read("pages.csv", table, columns=["request"])
    assert "read.parameter" in read.reading.notes[0]
    rows = read("pages.csv", table, columns=["request"], parameter="q")
    assert rows.select("text", "count").rows() == [("green tea", "12")]


def test_a_pattern_takes_other_lines_apart(read):
    log = '08:15:00 user=ann query="green tea"\n08:15:01 started\n'
    with pytest.raises(InvalidInput, match=r"lines of a log.*read\.pattern") as error:
        read("app.log", log)
    assert read("app.log", log, pattern=str(error.value).split("'")[1])["text"].to_list() == ["green tea"]
    rows = read("app.log", log, pattern=r'user=(?P<user>\S+) query="(?P<query>.*)"')
    assert rows.select("text", "user").rows() == [("green tea", "ann")]
    for pattern, problem in [("(", "cannot be used"), ("query", "cannot be used"), ("zz(.)", "no line matches")]:
        with pytest.raises(InvalidInput, match=problem):
            read("app.log", log, pattern=pattern)


@pytest.mark.parametrize(
    ("record", "time"),
    [
        (
            '{"request_time": "0.01", "time_iso8601": "2025-05-09T08:15:00+02:00", "request": "GET %s HTTP/1.1"}',
            "time_iso8601",
        ),
        ('{"ts": 1746778500.1, "request": {"method": "GET", "uri": "%s"}}', "ts"),
    ],
    ids=["nginx", "Caddy"],
)
def test_a_request_log_in_json_needs_only_its_parameter(read, record, time):
    log = "".join(record % url + "\n" for url in ("/", "/find?q=green+tea"))
    with pytest.raises(InvalidInput, match=r"URLs in 'request.*read\.parameter=NAME"):
        read("access.jsonl", log)
    assert read("access.jsonl", log, parameter="q")["text"].to_list() == ["green tea"]
    assert read.reading.time == time
