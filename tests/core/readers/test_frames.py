import subprocess
import sys

import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.core.readers import read_texts


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Tea  time\n\n \nwww.example.com\nTea  time"),
        ("a.csv", "n,query\n1,Tea  time\n,\n2,www.example.com\n3,Tea  time\n"),
        ("a.tsv", "Tea  time\tx y\nwww.example.com\tz\nTea  time\tz\n"),
        ("a.jsonl", '{"texts": ["Tea  time", "x"]}\n{"texts": ["www.example.com"]}\n{"texts": ["Tea  time"]}\n'),
    ],
)
def test_read_texts_gives_the_text_uncleaned(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert list(read_texts(tmp_path / name)) == ["Tea  time", "www.example.com", "Tea  time"]


def test_read_texts_loses_no_row_in_silence(tmp_path):
    (tmp_path / "a.csv").write_text("query,count\ntea,1\nparis, texas,2\n")
    with pytest.raises(InvalidInput, match="line 3"):
        list(read_texts(tmp_path / "a.csv"))


def test_plain_lines_need_no_heavy_library(tmp_path):
    (tmp_path / "a.txt").write_text("tea\n")
    code = (
        "import sys; from phrasemill.core.readers import read_texts; "
        "print(*read_texts(sys.argv[1]), *{'polars', 'pyarrow', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.txt"], text=True) == "tea\n"
