import polars as pl
import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import Store
from phrasemill.text.catalog import Catalog
from phrasemill.training import catalog_files
from phrasemill.v1.cleaning_pb2 import ReadOptions

ITEMS = ["Brakko drill, 3/8 in 1419569", "Café saw 22334"]


def read(tmp_path, name, content, **chosen):
    (tmp_path / name).write_bytes(content.encode())
    catalog_files.write([Store().add("file", [tmp_path / name]).id], ReadOptions(**chosen), Store(), tmp_path / "out")
    return pl.read_parquet(tmp_path / "out")["text"].to_list()


@pytest.mark.parametrize(
    ("name", "content", "chosen"),
    [
        ("a.txt", "\ufeff" + "\r\n\r\n".join(ITEMS * 2), {}),
        ("a.csv", 'SKU,price,Product Name\n1419569,3.5,"Brakko drill, 3/8 in"\n22334,4,Café saw\n', {}),
        ("a.csv", "x;y\nBrakko drill, 3/8 in;1419569\nCafé saw;22334\n", {"columns": ["x", "y"]}),
        ("a.jsonl", '{"sku":1419569,"title":"Brakko drill, 3/8 in"}\n{"sku":22334,"title":"Café saw"}\n', {}),
    ],
)
def test_an_item_is_its_title_and_its_codes(tmp_path, name, content, chosen):
    assert read(tmp_path, name, content, **chosen) == ITEMS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\nDrill,3\n", "catalog.read.columns"),
        ("id,about,brand\n1,Big drill,Acme\n", "catalog.read.columns"),
        ("title\n", "no text"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(tmp_path, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(tmp_path, "a.csv", content)


def test_a_query_finds_an_item_that_has_all_its_words_and_is_never_an_expression(tmp_path):
    read(tmp_path, "a.txt", "\n".join([*ITEMS, "冰箱灯"]))
    found = ["DRILL brakko", "3/8", "1419569", "café", '"saw*', "冰箱"]
    missed = ["drill saw", "dril", "drill OR saw", "drill NOT x", "?!", "words: drill"]
    assert Catalog(tmp_path / "out").finds_nothing(found + missed).tolist() == [False] * 6 + [True] * 6
