import json
from xml.etree import ElementTree

import polars as pl
import pytest
from fixtures.traffic import shop_log

pytestmark = pytest.mark.slow

REAL = [
    f"{first} {second}"
    for first in ["red", "blue", "old", "new", "big", "tiny", "hot"]
    for second in ["cars", "hats", "maps", "pens", "jobs", "cats", "toys"]
]


@pytest.fixture
def real(tmp_path):
    (path := tmp_path / "real.csv").write_text("id,query\n" + "".join(f"1,{text}\n" for text in REAL))
    return path


def test_copies_from_standard_input_fail_the_check(phrasemill, real):
    result = phrasemill(
        "assess", "-", "--real", real, "--set", "classifier_size=0", "--check", input="\n".join(REAL), check=False
    )
    assert result.returncode == 3
    assert ["copy_rate", "100.0%", "0.0%", "!"] in [line.split()[:4] for line in result.stdout.splitlines()]
    assert "! Too many queries are copies" in result.stdout
    assert result.stderr.startswith("real.csv (table): text: query; ignored: id\nnote: The samples are small")


def test_json_with_training_queries_a_word_list_and_a_kept_index(phrasemill, real, tmp_path):
    for name, text in {
        "generated": "red bats\nold bats\n",
        "train": "red vans\nred rugs\nbig rugs\n",
        "words": "red\nold\n",
    }.items():
        (tmp_path / f"{name}.txt").write_text(text)
    files = [
        tmp_path / "generated.txt",
        "--real",
        real,
        "--train",
        tmp_path / "train.txt",
        "--words",
        tmp_path / "words.txt",
    ]
    result = json.loads(phrasemill("assess", *files, "--save-index", "--json").stdout)
    assert (result["generated_count"], result["held_out_count"], result["reference_count"]) == (2, 49, 3)
    assert {figure["name"]: figure["generated"] for figure in result["figures"]}["non_word_share"] == 0.5
    assert result["index"].startswith("lsa_index-")


def test_two_logs_as_traffic_with_their_charts(phrasemill, tmp_path):
    log = shop_log(days=2).select("time", query="text", user_id=pl.col("user") % 400)
    log.write_csv(real := tmp_path / "real.csv")
    (tmp_path / "even.txt").write_text("".join(f"thing {row % 7}\n" for row in range(900)))
    command = ["assess", tmp_path / "even.txt", "--real", real, "--traffic", "--charts", tmp_path / "charts"]
    result = phrasemill(*command, "--check", check=False)
    assert result.returncode == 3 and "! A cache of 10 queries gets too many hits" in result.stdout
    assert ["hit_rate_10", "99.2%"] in [line.split()[:2] for line in result.stdout.splitlines()]
    assert "99.2%" in ElementTree.parse(tmp_path / "charts/cache.svg").getroot().itertext()
    (tmp_path / "charts/cache.svg").write_text("mine")
    assert "would be replaced" in phrasemill(*command, check=False).stderr


def test_a_missing_file_is_one_line(phrasemill, real):
    result = phrasemill("assess", "nowhere.txt", "--real", real, check=False)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "nowhere.txt" in result.stderr
