"""With `per_user`, whatever one user's rows hold, the other rows are read the same or the file is refused."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput
from phrasemill.core.readers import source

OTHERS = [
    ("u1", "tea", "3"),
    ("u2", '"12"" pizza"', "1"),
    ("u3", " map", "2"),
    ("u4", '"oak"', "1"),
    ("u5", "Total", "7"),
]
TABLES = [
    ("log.csv", "user,query,count", ",", {}),
    ("log.tsv", "user\tquery\tcount", "\t", {}),
    ("log.txt", '"user";"query";"count"', ";", {}),
    ("log.csv", "who,query,count", ",", {"user_column": "none"}),
    ("log.csv", "Report\nwho|what|n", "|", {"header": 2, "columns": ["2"], "user_column": "1"}),
    ("log.tsv", "", "\t", {"header": 0, "columns": ["2"], "user_column": "1"}),
]
PIECES = [
    '"',
    '""',
    ",",
    "\t",
    ";",
    "|",
    " ",
    "me",
    "7",
    "query",
    "user",
    "count",
    "Total",
    "\ufeff",
    "# ----------",
    "x^",
]
line = st.lists(st.sampled_from(PIECES), max_size=7).map("".join)
value = st.recursive(
    st.sampled_from([None, True, 1.0, float("nan"), "me", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "text"]), inner, max_size=2),
    max_leaves=3,
)
KEYS = ["q", "query", "user_query", "client_id", "user_id", "user", "count", "clicks", "action_name", "ts", "time"]
record = (st.dictionaries(st.sampled_from(KEYS), value, max_size=3) | value).map(json.dumps)


def added(rows):
    return st.lists(st.tuples(st.integers(0, 5), rows, st.sampled_from([1, 1, 40])), min_size=1, max_size=3)


def others_rows(read, name, header, lines, mine, options):
    """How `lines` are read when each of `mine` is put among them, or None if the file is refused."""
    marked = [(line, False) for line in header.splitlines()]
    for place in range(6):
        marked += [(text, False) for at, text, times in mine if at == place for _ in range(times)]
        marked += [(text, True) for text in lines[place : place + 1]]
    try:
        frame = read(name, "".join(f"{text}\n" for text, _ in marked), per_user=True, **options)
    except InvalidInput:
        return None
    rows = [row for row in frame.to_dicts() if marked[row["line"] - 1][1]]
    return [{key: cell for key, cell in row.items() if key != "line" and cell is not None} for row in rows]


@settings(max_examples=120)
@given(st.sampled_from(TABLES), added(line), st.sampled_from([20, 4000]))
@example(TABLES[0], [(0, 'me,"a', 1), (4, 'me,b"', 1)], 4000)
@example(TABLES[1], [(0, 'me\t"a""b"', 1)], 4000)
@example(TABLES[3], [(5, "me,a,1", 1)], 4000)
def test_no_row_of_a_table_depends_on_another_users(read, monkeypatch, table, mine, size):
    monkeypatch.setattr(source, "BLOCK_BYTES", size)
    name, header, delimiter, options = table
    lines = [delimiter.join(row) for row in OTHERS]
    alone = others_rows(read, name, header, lines, [], options)
    assert len(alone) == len(OTHERS)
    assert others_rows(read, name, header, lines, mine, options) in (alone, None)


@settings(max_examples=100)
@given(st.sampled_from([{}, {"columns": ["q"], "user_column": "client_id"}]), added(record))
@example({}, [(0, '{"q": "a", "user_id": "me"}', 1)])
@example({}, [(0, '{"user_query": "a", "client_id": "me"}', 1)])
@example({}, [(0, '{"q": NaN, "client_id": "me"}', 1)])
def test_no_record_depends_on_another_users(read, options, mine):
    lines = [json.dumps({"client_id": user, "q": text}) for user, text in [(1.0, "tea"), ("b", True), (1e22, 1.50)]]
    alone = others_rows(read, "log.jsonl", "", lines, [], options)
    assert len(alone) == 3
    assert others_rows(read, "log.jsonl", "", lines, mine, options) in (alone, None)


def test_a_row_with_a_stray_quote_is_rejected_by_itself(client, tmp_path):
    rows = [f"u{i % 50},tea {i}" for i in range(400)]
    rows[3], rows[390] = 'u3,"free shipping', 'u390,screen 15"'
    (tmp_path / "log.csv").write_text("\n".join(["account_id,query", *rows, 'u9,"paris, ""tx"""']))
    result = client.clean_queries([tmp_path / "log.csv"], {"per_user": True})
    assert (result.kept, dict(result.rejected)) == (399, {"malformed": 2})
    assert [(each.file, each.user, each.user_kind) for each in result.readings] == [("log.csv", "account_id", "person")]


@pytest.mark.parametrize("content", ["Report\nuser,query\n7,tea\n", "7,tea\n8,map\n", "tea,7\nmap,8\n"])
def test_a_layout_that_only_the_rows_would_show_is_asked_for(read, content):
    with pytest.raises(InvalidInput, match=r"read\.header=LINE"):
        read("log.csv", content, per_user=True)
