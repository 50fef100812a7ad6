"""Each command says how it read a table, and takes the options that its errors advise."""

import json
import re

import pytest
from click.testing import CliRunner
from fixtures.models import made_up_pairs, made_up_queries
from fixtures.teachers import MockTeacher

from phrasemill.cli.main import cli
from phrasemill.core.errors import InvalidInput
from phrasemill.flows.recipes.loading import load

QUERIES = made_up_queries(900)
LOG = "".join(f"zq{i % 300}\t2025-05-09 08:{i % 60:02}:00\t{query}\n" for i, query in enumerate(QUERIES))
ADVICE = "--set read.columns=3 --set read.user_column=1"
READ = "log.tsv (table with no header): text: column 3; user: column 1 (devices); ignored: column 2"


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Writes files, and runs a command in this process."""
    monkeypatch.chdir(tmp_path)

    def run(line, **files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_text(text, "utf-8")
        return CliRunner().invoke(cli, line.split(), catch_exceptions=False)

    return run


def test_clean_names_the_columns_of_a_table_and_of_an_excluded_one(command):
    log = "ts,account_id,query,searches,page\n1,a,tea,2,home\n"
    told = "a.csv (table): text: query; user: account_id (people); time: ts; count: searches; ignored: page\n"
    assert command("clean queries a.csv --out a.txt", a_csv=log).stderr == told
    assert command("clean queries b.txt --out a.txt", b_txt="tea\n").stderr == ""
    files = {"b_tsv": "Hi you\tHello\n", "c_csv": "id,source,target\n1,Bye,So long\n"}
    told = command("clean pairs b.tsv --exclude-pairs c.csv --out d.tsv", **files).stderr
    assert "c.csv (table): text: source, target; ignored: id" in told


def test_options_can_be_kept_to_one_file(command, tmp_path):
    line = f"clean queries log.tsv more.txt --out all.txt {ADVICE}"
    with pytest.raises(InvalidInput, match=r"more\.txt: no column is called '3'.*read\.only=FILE"):
        command(line, log_tsv=LOG, more_txt="green tea\n")
    command(f"{line} --set read.only=./log.tsv")
    assert (tmp_path / "all.txt").read_text().splitlines() == [*QUERIES, "green tea"]


@pytest.mark.parametrize(
    "line",
    ["assess ours.txt --real log.tsv --set classifier_size=0", "review create ours.txt log.tsv --out review --size 5"],
)
@pytest.mark.slow
def test_assess_and_review_take_the_advice_for_one_of_their_files(command, line):
    with pytest.raises(InvalidInput, match=r"read\.columns=A.*read\.only=log\.tsv"):
        command(line, log_tsv=LOG, ours_txt="\n".join(QUERIES[:300]))
    result = command(f"{line} --set read.columns=3 --set read.only=log.tsv")
    assert result.exit_code == 0
    assert "log.tsv (table with no header): text: column 3; ignored: column 1, column 2" in result.stderr


def test_synthesize_names_its_column_before_it_buys(command):
    with MockTeacher() as teacher:
        result = command(f"synthesize a.csv --estimate --base-url {teacher.url}", a_csv="id,sentence\n1,It is late.\n")
    assert "a.csv (table): text: sentence; ignored: id" in result.stderr


@pytest.mark.slow
def test_train_takes_the_options_of_cleaning(command):
    line = "train log.tsv --model markov --steps 2 --public --out model --dev dev.txt"
    with pytest.raises(InvalidInput, match=r"read\.columns=A"):
        command(line, log_tsv=LOG + "zq1\t\twww.example.com\n", dev_txt="red hat\n")
    result = command(f"{line} {ADVICE} --set read.only=log.tsv --set keep_websites=true --set cleaning.min_users=1")
    assert READ in result.stderr
    assert "kept 901 of 901 rows" in result.stdout


@pytest.mark.slow
def test_train_takes_the_least_score_that_it_asks_for(command):
    rated = "".join(f"{a}\t{b}\t{5 * (i % 2)}\n" for i, (a, b) in enumerate(made_up_pairs(40)))
    line = "train sts.tsv --model transformer-small --steps 1 --out model"
    with pytest.raises(InvalidInput, match="--set min_score=4,"):
        command(line, sts_tsv=rated)
    assert "kept 20 of 40 rows" in command(f"{line} --set min_score=4").stdout


@pytest.mark.parametrize(
    ("name", "values", "cleaning"),
    [
        ("queries", {"input": ["a"]}, lambda plan: plan.cleaning),
        ("paraphrase", {"train": ["a"], "test": ["b"]}, lambda plan: plan.cleaning),
        (
            "study-queries-small",
            {"input": ["a"], "privacy.public": True, "data": "."},
            lambda plan: plan.queries.cleaning,
        ),
    ],
)
def test_a_recipe_takes_the_options_of_cleaning_as_clean_spells_them(name, values, cleaning):
    rules = cleaning(load(name, values, ["read.user_column=none", "max-words=7"]).recipe)
    assert (rules.read.user_column, rules.max_words) == ("none", 7)


@pytest.mark.slow
@pytest.mark.parametrize("protection", ["--public --model markov", "--epsilon 8 --model lstm --steps 2"])
def test_a_run_tells_the_terminal_its_columns_and_its_report_nothing(phrasemill, tmp_path, protection):
    (log := tmp_path / "log.tsv").write_text(LOG)  # With `read.header=1`, its first row passes for the header.
    flags = f"{protection} {ADVICE} --set read.header=1 --set read.only={log} --set privacy.canaries=0 --count 5"
    result = phrasemill("run", "queries", "--input", log, "--out", out := tmp_path / "out", *flags.split())
    assert f"log.tsv (table): text: {QUERIES[0]}; user: zq0 (devices)" in result.stderr
    assert json.loads((out / "report.json").read_text())["recipe"]["input"] == ["log.tsv"]
    for file in out.iterdir():
        assert not re.search(f"zq0|2025-05-09|{re.escape(tmp_path.name)}", file.read_text())


def test_score_refuses_json_lines(command):
    lines = '{"id": 1, "text": "a cat naps"}\n'
    with pytest.raises(InvalidInput, match=r"hyp\.jsonl: its lines are JSON"):
        command("score hyp.jsonl --ref ref.txt", hyp_jsonl=lines, ref_txt="a cat naps\n")
    assert "hyp.txt: its lines look like JSON" in command("score hyp.txt --ref ref.txt", hyp_txt=lines).stderr


def test_score_asks_what_the_tabs_of_references_are(command):
    files = {"hyp_txt": "we need a larger boat\n", "ref_tsv": "we need a larger boat\tour boat is too small\n"}
    with pytest.raises(InvalidInput, match="--num-refs 2 if each is a reference"):
        command("score hyp.txt --ref ref.tsv", **files)
    assert command("score hyp.txt --ref ref.tsv -m bleu -b --num-refs 2").stdout == "100.0\n"
    assert command("score hyp.txt --ref ref.tsv -m bleu -b --num-refs 1").stdout == "36.8\n"
    assert "ref.tsv: each line is taken whole" in command("score ref.tsv --ref hyp.txt").stderr
