import pytest

from phrasemill.core.errors import InvalidInput

QUERIES = ["cheap flights", "café münchen", "null"]
LOG = "User,Query,Count\n1,cheap flights,3\n2,café münchen,4\n3,null,5\n"
SAVED = {
    "as it is": LOG,
    "byte-order mark": "\ufeff" + LOG,
    "CRLF": LOG.replace("\n", "\r\n"),
    "semicolons": LOG.replace(",", ";"),
    "tabs": LOG.replace(",", "\t"),
    "bars": LOG.replace(",", "|"),
    "upper case": LOG.replace("User,Query,Count", "USER, QUERY ,COUNT"),
    "blank rows": "\n" + LOG.replace("\n", "\n\n,,\n"),
    "title rows": "Search report\nMarch, 2024,all sites\n" + LOG,
    "a title with a column's name": "Queries, March\n" + LOG,
    "the same, and semicolons": "Queries, March, all sites, web\n" + LOG.replace(",", ";"),
    "Excel's hint": "sep=;\n" + LOG.replace(",", ";"),
    "quotes": '"' + LOG.replace(",", '","').replace("\n", '"\n"')[:-1],
    "quotes and tabs": '"' + LOG.replace(",", '"\t"').replace("\n", '"\n"')[:-1],
    "no last newline": LOG.rstrip(),
    "two files joined": LOG.replace("3,null", "\ufeffUser,Query,Count\n3,null"),
}


@pytest.mark.parametrize("name", ["log.csv", "log.tsv", "log.txt"])
@pytest.mark.parametrize("how", SAVED)
def test_a_log_gives_the_same_queries_however_it_was_saved(texts, name, how):
    assert [text for text in texts(name, SAVED[how]) if text != ",,"] == QUERIES


@pytest.mark.parametrize("above", ["", "Report\n\n", "Report\n", "# From: us, today\n"])
def test_one_column_keeps_its_commas_and_loses_its_titles(texts, above):
    assert texts("log.csv", f'{above}query\nparis, texas\ntea\n"a, b"\nmap\n') == ["paris, texas", "tea", "a, b", "map"]


@pytest.mark.parametrize(
    "lines",
    [
        ["query", "text", "tea"],
        ["search, rescue", "paris, texas"],
        ["10:30 news", "11:00 news"],
        ["3:16 john"],
        ['"exact phrase"', '"free shipping', '12" pizza'],
    ],
)
def test_a_text_file_is_its_lines(texts, lines):
    assert texts("log.txt", "\n".join(lines)) == lines


def test_a_query_that_looks_like_a_header_costs_no_rows(texts):
    assert texts("log.tsv", "tea\nquery\nmap\n", header=0) == ["tea", "query", "map"]
    assert texts("log.tsv", "query\ntea\nquery\nsearch\n") == ["tea", "query", "search"]
    assert len(texts("log.tsv", "tea\n" * 10 + "query\nmap\n")) == 12
    assert len(texts("pairs.tsv", "a b\tc d\ntext\tparaphrase\ne\tf\n", "groups")) == 3


def test_trec_topics_lose_their_numbers(texts):
    assert texts("07.topics", "1:tea\n2:ratio 3:1\n3:4:3 screen\n") == ["tea", "ratio 3:1", "4:3 screen"]
    assert texts("09.mq.topics.20001-60000", "20001:1:tea\n20002:4:4:3 screen\n") == ["tea", "4:3 screen"]
    assert texts("some.txt", "9:tea\n2:map\n", format="trec") == ["tea", "map"]


def test_the_options_settle_what_is_not_recognised(texts):
    content = "x\nfoo~bar\ntea~green tea\n"
    assert texts("log.dat", content, delimiter="~", header=2, columns=["bar"]) == ["green tea"]
    assert texts("log.csv", "query,count\ntea,1\n", format="lines") == ["query,count", "tea,1"]
    assert texts("log.csv", "query,x\ntea,y\n", header=0, columns=["1"]) == ["query", "tea"]
    with pytest.raises(InvalidInput, match="no line 9"):
        texts("log.csv", content, header=9)
    with pytest.raises(InvalidInput, match="one character"):
        texts("log.csv", content, delimiter="::")


def test_an_unknown_header_is_not_taken_for_data(texts):
    content = "before,after\nhow do i cook,how does one cook\nwhere is it,where can it be\n"
    with pytest.raises(InvalidInput, match=r"looks like a header.*read\.columns"):
        texts("pairs.csv", content, "groups")
    assert len(texts("pairs.csv", content, "groups", columns=["before", "after"])) == 2


@pytest.mark.parametrize("delimiter", ",;|\t")
def test_a_log_with_one_known_name_is_a_table_under_any_extension(texts, delimiter):
    content = "timestamp,ip,query\n10:00,10.0.0.1,tea\n10:01,10.0.0.2,map\n".replace(",", delimiter)
    assert texts("search.log", content) == ["tea", "map"]


def test_tagged_trec_topics_give_their_titles(texts):
    topic = "<top>\n<num> Number: 1\n<title> {}\n\n<desc> Description:\nMore words.\n</top>\n\n"
    assert texts("topics.301", topic.format("Topic: tea</title>") + topic.format("at&amp;t &amp;lt;")) == [
        "tea",
        "at&t &lt;",
    ]


@pytest.mark.parametrize(
    ("name", "content", "option"),
    [
        ("a.log", '{"query": "tea"}\n{"query": "map"}\n', "read.format=jsonl"),
        ("a.txt", "".join(f"{number}:tea\n" for number in range(20, 0, -2)), "read.format=trec"),
        ("a.csv", "tea\nmap\n\nsearch\nshoes\n", "line 4.*read.header=4"),
        ("a.tsv", "Search report\nquery\ntea\n", "line 2.*read.header=2"),
        ("a.csv", "Search report\nquestion\ntea\n", "line 2.*read.header=2"),
        ("a.tsv", 'id\tquery\n1\t"paris, texas"\n2\ttea\n', "line 2.*a comma.*read.quoted"),
    ],
)
def test_a_file_with_two_readings_names_the_option(texts, name, content, option):
    with pytest.raises(InvalidInput, match=option):
        texts(name, content)


def test_excels_tabs_lose_the_quotes_around_commas(texts):
    content = "id\tquery\n" + '1\t"paris, texas"\n2\ttea\n' * 3
    assert texts("a.txt", content) == ["paris, texas", "tea"] * 3
    assert texts("a.txt", content + "3\tto be, or not\n")[0] == '"paris, texas"'


def test_a_wide_row_without_a_header_is_not_cut(read):
    rows = read("a.csv", "1,tea\n" * 20 + "7,paris, texas\n")
    assert rows["flaw"].to_list() == [None] * 20 + ["malformed"]
