import pytest

from phrasemill.core.errors import InvalidInput


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "person") for name in ["user_id", "AnonID", "accountId", "Member ID", "customer-id", "USERNAME"]),
        *((name, "device") for name in ["client_id", "visitorId", "user_pseudo_id", "$distinct_id", "Device ID"]),
    ],
)
def test_a_column_of_ids_is_found_and_stands_for_people_or_devices(read, name, kind):
    assert read("log.csv", f"query,{name}\ntea,7\n")["user"].to_list() == ["7"]
    assert (read.reading.user, read.reading.user_kind) == (name, kind)


@pytest.mark.parametrize("name", ["session_id", "ip", "who"])
def test_other_ids_are_taken_only_when_named_and_are_devices(read, name):
    assert "user" not in read("log.csv", f"query,{name}\ntea,a\n")
    assert (read.reading.user_kind, read.reading.ignored) == ("", [name])
    read("log.csv", None, user_column=name)
    assert read.reading.user_kind == "device"
    read("log.csv", None, user_column=name, user_kind="person")
    assert read.reading.user_kind == "person"


def test_a_person_wins_over_a_device_unless_most_rows_have_none(read):
    assert read("a.csv", "device_id,user_id,query\nd,7,tea\n")["user"].to_list() == ["7"]
    with pytest.raises(InvalidInput, match=r"'user_id' and 'device_id'.*read\.user_column"):
        read("a.csv", "device_id,user_id,query\nd,7,tea\ne,,map\nf,,oak\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "query,users\ntea,1042\nmap,7\n"),
        ("a.csv", "users,query\n1042,tea\n"),
        ("a.csv", "query,users\ntea,ann\nmap,bob\n"),
        ("a.csv", "query,count,users\ntea,3,1042\nmap,9,7\n"),
        ("a.csv", "query,count,users\ntea,30,7\ntea,90,8\n"),
        ("a.csv", "Suchbegriff;Nutzer\ntee;12\n"),
        ("a.csv", "query,unique users\ntea,ann\n"),
        ("a.csv", "query,searches\n" + "".join(f"tea {i},{710000 + 37 * i}\n" for i in range(12))),
        ("a.tsv", "tea\t17\nmap\t17\ntea\t18\n"),
        ("a.tsv", "tea\t1700000000\nmap\t1700000009\n"),
        ("a.jsonl", '{"query": "tea", "users": 1042}\n'),
    ],
)
def test_ids_never_pass_for_counts(read, name, content):
    with pytest.raises(InvalidInput, match=r"read\.user_column=(\d) if it holds ids") as error:
        read(name, content)
    as_ids, as_counts, _ = (part.split()[0].split("=") for part in str(error.value).split("read.")[1:])
    assert "user" in read(name, None, **dict([as_ids]))
    assert as_counts[0].removesuffix("_column") in read(name, None, **dict([as_counts]))


@pytest.mark.parametrize(
    "content",
    [
        "query,count,users\ntea,9,4\nmap,2,2\n",
        "query,Total users\ntea,4\n",
        "# -----------\nSearch term,Users\ntea,4\n",
    ],
)
def test_users_that_can_only_be_counts_are_counts_of_devices(read, content):
    assert read("a.csv", content)["users"][0] == "4"
    assert read.reading.user_kind == "device"


def test_a_log_without_a_header_never_gives_its_ids(read, texts):
    log = "9F3A77C0D1E2B456\t250509081500\tgreen tea\n00AB12CD34EF5678\t250509081501\t\n"
    with pytest.raises(InvalidInput, match=r"3 columns and no header.*read\.columns=A"):
        read("log.tsv", log)
    assert texts("log.tsv", log, columns=["3"]) == ["green tea"]
    read("log.tsv", log, columns=["1"])
    assert read.reading.notes[0].startswith("column 1 seems to hold ids")


@pytest.mark.parametrize(
    ("line", "what", "options"),
    [
        ("<li>tea</li>", "markup", None),
        ("3f2b8c1e-0a4d-4c7b-9e55-1d2c3b4a5f60", "ids or times", None),
        ("     12 tea", "counted lines", {"pattern": "(?P<count>[0-9]+) (?P<query>.*)"}),
        ("u7,2025-05-09,tea", "rows of a table", {"format": "csv", "columns": "3"}),
        ('{"query": "tea"}', "JSON", {"format": "jsonl"}),
    ],
)
def test_lines_that_are_no_texts_are_refused_or_else_noted(read, texts, line, what, options):
    with pytest.raises(InvalidInput, match=f"look like {what}"):
        read("a.txt", f"{line}\n" * 3)
    assert texts("a.txt", None, format="lines") == [line] * 3
    assert what in read.reading.notes[0]
    assert not options or texts("a.txt", None, **options) == ["tea"] * 3


@pytest.mark.parametrize("lines", [["u101", "u102"], ["4711", "815"], ["u1 green tea", "u2 map"]])
def test_what_may_be_ids_is_kept_with_a_note(read, texts, lines):
    assert texts("a.txt", "\n".join(lines)) == lines
    assert len(read.reading.notes) == 1
    read("a.txt", "\n".join([*lines, "tea", "map", "oak"]))
    assert not read.reading.notes
