import pytest

from phrasemill.core.errors import InvalidInput

AOL = "AnonID\tQuery\tQueryTime\tItemRank\tClickURL\n7\ttea\t2006-03-01 07:17:12\n"
QUORA = 'id\tqid1\tqid2\tquestion1\tquestion2\tis_duplicate\n0\t1\t2\t"Is ""a""\nb?"\tc?\t1\n'


@pytest.mark.parametrize(
    ("name", "content", "row"),
    [
        ("user-ct-test-collection-01.txt", AOL, {"text": "tea", "user": "7", "time": "2006-03-01 07:17:12"}),
        ("orcas-doctrain-queries.tsv", "9265503\ttea\n", {"text": "tea"}),
        ("orcas.tsv", "9265503\ttea\tD1265400\thttps://example.com\n", {"text": "tea"}),
        ("Queries.csv", "Top queries,Clicks,Impressions,CTR,Position\ntea,1,20,5%,2\n", {"text": "tea", "count": "20"}),
        ("ads.csv", "Keyword,Search term,Total users\nmap,tea,3\n", {"text": "tea", "users": "3"}),
        ("counts.tsv", "tea\t12\n", {"text": "tea", "count": "12"}),
        ("quora.tsv", QUORA, {"texts": ['Is "a"\nb?', "c?"], "label": "1"}),
        ("wang.tsv", "0\ta ?\tb ?\t50018\n", {"texts": ["a ?", "b ?"], "label": "0"}),
        ("para-nmt-50m.txt", "a .\tb .\t0.73\n", {"texts": ["a .", "b ."], "score": "0.73"}),
        ("groups.tsv", "a\tb\tc\n", {"texts": ["a", "b", "c"]}),
        ("pairs.csv", "paraphrase,id,source\nb,1,a\n", {"texts": ["a", "b"]}),
        ("pairs.csv", "source,sentence2,sentence1\nweb,b,a\n", {"texts": ["a", "b"]}),
    ],
)
def test_known_layouts_need_no_options(read, name, content, row):
    assert read(name, content, "groups" if "texts" in row else "queries").drop("line", "flaw").to_dicts() == [row]


@pytest.mark.parametrize(
    ("content", "want"),
    [
        ("query,search term\nsecret,b\n", "queries"),
        ("secret,b\nc,d\n", "queries"),
        ("text,source,paraphrase\nsecret,b,c\n", "groups"),
        ("Title\n1,secret,b,7\n0,c,d,8\n", "groups"),
        ("7,secret,b\n8,c,d\n", "groups"),
    ],
)
def test_an_ambiguous_file_names_the_option_and_quotes_no_row(read, content, want):
    with pytest.raises(InvalidInput, match=r"read\.columns") as error:
        read("log.csv", content, want)
    assert error.value.reason == "AMBIGUOUS_FILE"
    assert "secret" not in str(error.value)


def test_columns_are_chosen_by_name_or_number(read):
    content = "who,Typed In,n,label\nann,tea,3,food\n"
    rows = read("log.csv", content, columns=["typed_in"], user_column="1", count_column="N")
    assert rows.select("text", "user", "count").rows() == [("tea", "ann", "3")]
    assert "label" not in read("log.csv", content, "groups", columns=["who", "Typed In"], label_column="none")
    with pytest.raises(InvalidInput, match="no column is called 'nope'"):
        read("log.csv", content, columns=["nope"])
    with pytest.raises(InvalidInput, match="one column"):
        read("log.csv", content, columns=["who", "n"])


def test_what_could_pass_one_person_off_as_many_needs_an_option(read):
    two = "uid,user_id,query\n1,7,tea\n2,7,tea\n"
    with pytest.raises(InvalidInput, match=r"columns 'uid' and 'user_id'.*read\.user_column"):
        read("a.csv", two)
    assert read("a.csv", two, user_column="user_id")["user"].to_list() == ["7", "7"]
    with pytest.raises(InvalidInput, match=r"read\.users_column"):
        read("a.csv", "users,query\n1042,tea\n")
    for role in ("user", "users"):
        assert {"user", "users"} & set(read("a.csv", None, **{f"{role}_column": "users"}).columns) == {role}


def test_a_label_is_never_trained_on_or_passed_over(read):
    rows = "a b,c d,True\ne f,g h,False\ni j,k l,False\n"
    for header in ("", "question1,question2,target\n"):
        found = read("a.csv", header + rows, "groups")
        assert (found["texts"][0].to_list(), found["label"].to_list()) == (["a b", "c d"], ["True", "False", "False"])
    with pytest.raises(InvalidInput, match=r"read\.label_column=3"):
        read("a.csv", "question1,question2,verdict\n" + rows, "groups")
    assert "label" not in read("a.csv", None, "groups", label_column="none")
