import bz2
import gzip
import lzma
import tracemalloc
import zipfile

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput
from phrasemill.core.lines import read_lines
from phrasemill.core.readers import source

LOG = "query,count\ncafé,2\ntea,1\n".encode()
PACKERS = {"gz": gzip.compress, "GZ": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
PACKERS["zst"] = lambda data: pa.compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compressed_file_is_read_and_a_cut_one_is_refused(texts, suffix):
    packed = PACKERS[suffix](LOG)
    assert texts(f"log.csv.{suffix}", packed) == ["café", "tea"]
    for broken in (packed[:-9], LOG):
        with pytest.raises(InvalidInput, match="copy it again"):
            texts(f"log.csv.{suffix}", broken)


def test_a_zip_gives_its_only_file_or_search_consoles_or_the_named_one(texts, tmp_path):
    def pack(*names):
        with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
            for name in names:
                archive.writestr(name, f"query,count\n{name},1\n")

    pack("a.csv", "__MACOSX/._a.csv")
    assert texts("export.zip", None) == ["a.csv"]
    pack("Pages.csv", "Queries.csv")
    assert texts("export.zip", None) == ["Queries.csv"]
    pack("a.csv", "in/b.csv")
    assert texts("export.zip", None, member="b.csv") == ["in/b.csv"]
    with pytest.raises(InvalidInput, match=r"read\.member"):
        texts("export.zip", None)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_is_named_with_its_option(texts, encoding):
    content = "query\tcount\r\ntea\t1\r\ncafé\t2\r\n".encode(encoding)
    with pytest.raises(InvalidInput, match=r"not UTF-8.*read\.encoding") as error:
        texts("log.tsv", content)
    assert encoding != "cp1252" or "line 3" in str(error.value)
    assert texts("log.tsv", content, encoding=encoding) == ["tea", "café"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("report.csv", 'Search terms report\r\nSearch term\tImpr.\r\ntea\t"1,200"\r\ncafé\t2\r\n'),
        ("a.txt", "tea\ncafé"),
        ("a.json", '["tea", "café"]'),
    ],
)
def test_a_byte_order_mark_names_utf16(texts, tmp_path, name, content, encoding):
    assert texts(name, f"\ufeff{content}".encode(encoding)) == ["tea", "café"]
    assert list(read_lines(tmp_path / name)) == content.splitlines()


def test_utf16_without_a_mark_is_not_read_as_utf8(texts):
    with pytest.raises(InvalidInput, match="utf-16"):
        texts("log.txt", "tea\ncoffee\n".encode("utf-16-le"))


@pytest.mark.parametrize("encoding", ["klingon", "zlib"])
def test_an_unknown_encoding_is_refused(texts, encoding):
    with pytest.raises(InvalidInput, match=r"read\.encoding is unknown"):
        texts("log.txt", "tea\n", encoding=encoding)


@pytest.mark.parametrize("name", ["bomb.json.gz", "bomb.parquet.gz"])
def test_a_bomb_is_refused_without_being_held(texts, monkeypatch, name):
    monkeypatch.setattr(source, "MAX_WHOLE_BYTES", 2**25)
    packed = gzip.compress(b" " * 2**20, 1) * 33
    tracemalloc.start()
    try:
        with pytest.raises(InvalidInput, match="over 1 GiB"):
            texts(name, packed)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_an_endless_line_is_refused(texts, monkeypatch):
    monkeypatch.setattr(source, "MAX_LINE_BYTES", 100)
    with pytest.raises(InvalidInput, match="line 2: over"):
        texts("log.txt", "tea\n" + "a" * 2**17)


@given(
    st.lists(st.sampled_from(["", "a", "x^2", "é b", "a\u2028b", '"']), min_size=1, max_size=20),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(3, 30),
)
def test_lines_and_their_numbers_do_not_depend_on_blocks(read, monkeypatch, lines, end, size):
    monkeypatch.setattr(source, "BLOCK_BYTES", size)
    rows = read("log.txt", "\ufeff" + "".join(line + end for line in lines))
    assert rows.select("line", "text").rows() == list(enumerate(lines, 1))
