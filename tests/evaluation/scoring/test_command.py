import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from phrasemill.cli.score import score
from phrasemill.core.errors import InvalidInput

FILES = {
    "hyp": "Book a table for two, please.\nplay some jazz music now\nwhere is the nearest bank\n",
    "other": "book it\nplay some jazz\nwhere is a bank\n",
    "ref": "book a table for two please\nplease play some jazz music\nwhere is the closest bank?\n",
    "ref2": "Reserve a table for two, please.\nput on some jazz\nfind the nearest bank\n",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


def run(arguments, input=None):
    return CliRunner().invoke(score, arguments, input, catch_exceptions=False)


def original(arguments, input):
    command = [sys.executable, "-m", "sacrebleu", *arguments.split()]
    return subprocess.run(command, input=input, capture_output=True, encoding="utf-8", check=True).stdout


@pytest.mark.parametrize(
    "flags",
    [
        "-m bleu chrf ter",
        "-m bleu chrf -lc -tok intl -s add-k -sv 2 -cw 2 -w 4",
        "-m chrf ter --chrf-lowercase --chrf-whitespace --ter-case-sensitive --ter-normalized -b",
        "-m ter -ci -cin 200",
        "-m bleu -sl -b -w 3",
        "-m ter bleu chrf --short -l en-zh --force -q",
        "-m ter bleu -f json -w 2",
        "-m chrf -f json -ci -cin 50 --short",
        "-m chrf bleu -f json -b",
    ],
)
def test_a_sacrebleu_command_line_prints_the_same(flags):
    arguments = f"ref ref2 -f text -nc {flags}"
    expected = original(arguments, FILES["hyp"]).split()
    assert run(arguments, FILES["hyp"]).stdout.split() == run(f"{arguments} -i hyp").stdout.split() == expected


@pytest.mark.parametrize("flags", ["--paired-ar -i hyp other", "--paired-ar -parn 200"])
def test_a_paired_test_as_json_has_sacrebleus_form(flags):
    pasted = "".join(map("{}\t{}\n".format, FILES["hyp"].splitlines(), FILES["other"].splitlines()))
    arguments = f"ref -m chrf -f json {flags}"
    for ours, theirs in zip(
        *map(json.loads, (run(arguments, pasted).stdout, original(arguments, pasted))), strict=True
    ):
        assert ours.keys() == theirs.keys() and ours["system"] == theirs["system"]
        assert (ours["chrF2"].pop("p_value") is None) == (theirs["chrF2"].pop("p_value") is None)  # Ties differ.
        assert ours["chrF2"] == pytest.approx(theirs["chrF2"], abs=1e-3)


def test_several_systems_make_a_table():
    for name, source in (("a_1", "hyp"), ("b&c", "other"), ("long", "ref")):
        Path(name).write_text(FILES[source] * 20)
    result = run("a_1 b&c a_1 -r long -m ter --paired-ar -parn 99")
    assert result.stdout.splitlines()[:4] == [
        "System             TER",
        "Baseline: a_1 (1)  37.5",
        "b&c                62.5 (p = 0.0100)*",
        "a_1 (3)            37.5 (p = 1.0000)",
    ]
    assert "TER|nrefs:1|ar:99|" in result.stdout and result.stderr.startswith("* differs")
    latex = run("a_1 b&c -r long -m ter -f latex -q")
    assert r"b\&c & 62.5 ($\mu$ = " in latex.stdout and not latex.stderr


def test_force_silences_the_note_on_tokenised_text_and_quiet_does_not():
    Path("tokens").write_text("this is a sentence .\n" * 100)
    assert "look tokenised" in run("tokens -r tokens -m bleu -q").stderr
    assert not run("tokens -r tokens -m bleu --force").stderr


@pytest.mark.parametrize("pair", ["en-zh", "zh", "zh-CN", "en-US-zh-Hans", "en-zh_CN"])
def test_the_target_language_chooses_the_tokenizer(pair):
    assert "|tok:zh|" in run(f"hyp -r ref -m bleu -l {pair}").stdout


def test_metrics_of_the_outputs_alone_need_no_references():
    Path("outputs").write_text("play some jazz\tplay some music\n")
    assert run("outputs -m distinct1 -b").output == "66.7\n"
    assert run("outputs -nr 2 -m distinct1 ter -b", "play some jazz\tplay some music\n").output == "66.7\n0.0\n"


def test_stray_tabs_in_piped_text_are_not_taken_for_a_system_in_silence():
    with pytest.raises(InvalidInput, match="line 2: 1 tab-separated systems, but line 1 has 2"):
        run("ref", "a\tb\nc\nd\n")
    with pytest.raises(InvalidInput, match="line 2: 2 tab-separated systems, but line 1 has 1"):
        run("ref", "a\t\nb\tc\nd\te\n")
    assert run("ref", FILES["hyp"].replace("\n", "\t\n")).output == run("ref", FILES["hyp"]).output


@pytest.mark.parametrize(
    "arguments",
    [
        "--ref ref ref2 -m bleu",
        "- -r ref -r ref2 --metrics=bleu",
        "-m bleu hyp --ref ref ref2",
        "hyp -r both -nr 2 -m BLEU",
    ],
)
def test_other_ways_to_name_the_same_input(arguments):
    pairs = zip(FILES["ref"].splitlines(), FILES["ref2"].splitlines(), strict=True)
    Path("both").write_text("".join(f"{first}\t{second}\n" for first, second in pairs))
    assert run(arguments, FILES["hyp"]).stdout == run("hyp --ref ref ref2 --metrics bleu").stdout != ""


def test_json_from_a_real_process(phrasemill, client):
    printed = json.loads(
        phrasemill("score", "--ref", "ref", "--metrics", "bleu,ter", "--json", input=FILES["hyp"]).stdout
    )
    expected = client.score(FILES["hyp"].splitlines(), FILES["ref"].splitlines(), ["bleu", "ter"])
    assert {name: (each["score"], each["signature"]) for name, each in printed.items()} == {
        name: (each.score, each.signature) for name, each in expected.items()
    }


def test_windows_files_and_gzip_score_like_clean_ones():
    Path("saved").write_bytes(FILES["hyp"].rstrip().replace("\n", "\r\n").encode("utf-8-sig"))
    Path("ref.gz").write_bytes(gzip.compress(FILES["ref"].encode()))
    assert run("saved -r ref.gz --chrf-whitespace -w 9").stdout == run("hyp -r ref --chrf-whitespace -w 9").stdout


def test_only_a_line_feed_ends_a_segment():
    Path("odd").write_text("play\rsome\u2028jazz\x85music\nb\nc\n", encoding="utf-8")
    assert run("-r odd -m ter -sl", "play some jazz music\nb\nx\n").stdout == "0.0\n0.0\n100.0\n"


def test_segment_scores_have_a_column_for_each_metric():
    result = run("hyp -r hyp -m chrf,ter -sl")
    assert result.stdout == "100.0\t0.0\n" * 3
    assert result.stderr.startswith("column 1: chrF2|nrefs:1|")


def test_sources_add_the_checks_and_the_copy_row():
    lines = run("hyp -r ref --source hyp --no-meaning -m ter").stdout.splitlines()
    assert [line.partition("|")[0] for line in lines] == ["TER", "self-BLEU", "iBLEU", "copy rate"]
    assert lines[-1].endswith("= 100.0 (copying the input: 100.0)")


def test_systems_are_tested_against_the_first():
    printed = json.loads(run("hyp other hyp -r ref -m chrf --paired-ar -parn 99 --seed 3 --json").stdout)
    assert list(printed) == ["hyp (1)", "other", "hyp (3)"]
    assert "p_value" not in printed["hyp (1)"]["chrf"]
    assert printed["hyp (3)"]["chrf"]["p_value"] == 1
    assert "|ar:99|seed:3|" in printed["other"]["chrf"]["signature"]
    assert "|bs:1000|" in run("hyp other -r ref -m chrf").stdout


def test_a_zero_bleu_is_explained_and_its_advice_works():
    Path("short").write_text("cheap flights paris\n")
    assert "no hypothesis has 4 words" in run("short -r short -m bleu").stderr
    assert run("short -r short -m bleu -b --set bleu.effective_order=true").output == "100.0\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("hyp -r ref long", "3 in hyp but 1 in long"),
        ("hyp -r ref -m blue", "unknown metric 'blue'"),
        ("long -r long", "segment 1 has 60,000 characters, over the limit of 50,000"),
        ("hyp -r missing", "missing: No such file"),
        ("hyp ref", "after --ref"),
        ("-t wmt22 -l en-de", "downloads no test sets"),
        ("hyp -r ref -l Chinese", "such as en-zh"),
        ("hyp -r ref -sl -f json", "does not go with --sentence-level"),
    ],
)
def test_an_error_is_one_line_and_no_scores(phrasemill, arguments, message):
    Path("long").write_text("x" * 60_000)
    result = phrasemill("score", *arguments.split(), check=False)
    assert (result.returncode > 0, result.stdout, result.stderr.count("\n")) == (True, "", 1)
    assert message in result.stderr


def test_a_line_with_too_few_tabs_is_named():
    with pytest.raises(InvalidInput, match="ref, line 1: 1 tab-separated references, but --num-refs is 2"):
        run("hyp -r ref -nr 2")


def test_standard_input_serves_one_file_only():
    assert "Only one input" in run("--ref -").stderr
