"""The commands with embedded services: what they print, and what they leave when they fail or are stopped."""

import json
import signal
import subprocess
import sys

import psutil
import pytest
from fixtures.models import TINY_LSTM, made_up_pairs, made_up_queries
from fixtures.servers import free_ports, wait_until
from fixtures.stack import settings, write_rows

from phrasemill.core.store import Store


def processes_of(home):
    def environment(process):
        try:
            return process.environ() if process.status() != psutil.STATUS_ZOMBIE else {}
        except psutil.Error:
            return {}

    others = (process for process in psutil.process_iter() if process != psutil.Process())
    return [process for process in others if environment(process).get("PHRASEMILL_HOME") == str(home)]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run queries --input absent.txt --out out", "absent.txt: No such file"),
        ("run queries --input empty.txt --out out", "empty.txt is empty"),
        ("run queries --input . --out out", "not a regular file"),
        ("run queries --input log.txt --out log.txt", "log.txt is not a folder"),
        ("run queries --input log.txt --out out --cuont 5", "No such option"),
        ("run queries --input log.txt --out out --set training.stpes=5", "did you mean training.steps"),
        ("run queries --input log.txt --out out --model transformer", "is for paraphrase"),
        ("run queries --out out", "needs --input"),
        ("run nothing --out out", "no recipe 'nothing'"),
        ("run paraphrase --train log.txt --test absent.tsv --out out", "absent.tsv: No such file"),
        ("run staged --train log.txt --test log.txt --out out --set scoring.metrics=blue", "unknown metric 'blue'"),
        ("train broken.txt.gz --model lstm --out out", "broken.txt.gz"),
        ("train latin.txt --model lstm --out out", "UTF-8"),
        ("generate absent --count 3", "no model absent"),
        ("paraphrase . log.txt", "has no model.json"),
        ("jobs cancel nothing", "no job 'nothing'"),
        pytest.param("run queries --input latin.txt --model lstm --out out", "UTF-8", marks=pytest.mark.slow),
    ],
)
def test_bad_input_gives_one_line_and_leaves_nothing(command, cause, phrasemill, tmp_path, home, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "empty.txt": b"",
        "log.txt": b"a query\n",
        "broken.txt.gz": b"\x1f\x8bnot",
        "latin.txt": b"caf\xe9 paris\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    result = phrasemill(*command.split(), check=False)
    (line,) = (line for line in result.stderr.splitlines() if not line.startswith("clean-queries: "))
    assert (result.returncode > 0, result.stdout, line.startswith("error: ")) == (True, "", True)
    assert cause in line
    assert {path.name for path in tmp_path.iterdir()} == files.keys()
    assert not processes_of(home)


@pytest.mark.parametrize("variable", ["PHRASEMILL_GENERATION_ADDRESS", "PREFECT_API_URL"])
def test_an_unreachable_service_is_named_before_any_work(variable, phrasemill, tmp_path, home, monkeypatch):
    address = f"127.0.0.1:{free_ports(1)[0]}"
    monkeypatch.setenv(variable, f"http://{address}/api" if "URL" in variable else address)
    log = write_rows(tmp_path / "log.txt", made_up_queries(300))
    result = phrasemill("run", "queries", "--input", log, "--model", "lstm", "--out", tmp_path / "out", check=False)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, address in line) == (1, True)
    assert (list(tmp_path.iterdir()), list(Store()), processes_of(home)) == ([log], [], [])


@pytest.mark.slow
def test_train_continues_to_the_same_weights_after_a_kill_and_a_ctrl_c(phrasemill, client, tmp_path, home, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    log = write_rows(tmp_path / "log.txt", made_up_queries(500))
    arguments = ["train", log, *settings({**TINY_LSTM, "steps": 900, "checkpoint_seconds": 0.1}), "--model", "lstm"]
    done = 0
    for stop in (signal.SIGKILL, signal.SIGINT):
        command = [sys.executable, "-m", "phrasemill.cli", *arguments, "--out", tmp_path / "resumed"]
        with subprocess.Popen(command) as process:
            wait_until(
                lambda done=done: any(
                    job.progress.done > done + 50 and job.progress.unit == "steps" for job in client.jobs("training")
                )
            )
            process.send_signal(stop)
        wait_until(lambda: not processes_of(home), 30)
        (job,) = client.jobs("training")
        done = job.progress.done
        assert ("interrupted" if stop == signal.SIGKILL else "cancelled") in phrasemill("jobs").stdout
        assert list(home.glob("store/work/train-*/checkpoint.safetensors"))
        assert not (tmp_path / "resumed").exists()
    phrasemill(*arguments, "--out", tmp_path / "resumed")
    monkeypatch.setenv("PHRASEMILL_HOME", str(tmp_path / "another home"))
    phrasemill(*arguments, "--out", tmp_path / "whole")
    assert (tmp_path / "resumed/model.safetensors").read_bytes() == (tmp_path / "whole/model.safetensors").read_bytes()


@pytest.mark.slow
def test_an_interrupted_generation_does_not_promise_to_continue(query_model):
    command = [sys.executable, "-m", "phrasemill.cli", "generate", query_model, "--count", "100000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: list(Store()))
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].endswith("the output is incomplete, and the same command starts over\n")


@pytest.mark.slow
def test_generate_paraphrase_and_export(phrasemill, query_model, paraphrase_model, tmp_path):
    rows = [
        json.loads(line) for line in phrasemill("generate", query_model, "--count", 7, "--json").stdout.splitlines()
    ]
    assert len({row["text"] for row in rows}) == 7
    source, target = made_up_pairs(1)[0]
    flags = ["--count", 2, "--set", "faithful=false"]
    lines = phrasemill("paraphrase", paraphrase_model, *flags, input=f"\ufeff{source}\r\n\r\n{source}").stdout
    assert [line.split("\t")[0] for line in lines.splitlines()] == [target, "", target]
    phrasemill("export", paraphrase_model, "--out", tmp_path / "out", "--format", "ctranslate2")
    assert {"model.bin", "tokenizer.json"} < {path.name for path in (tmp_path / "out").iterdir()}


@pytest.mark.slow
def test_the_paraphrase_flow_trains_on_a_real_teachers_triplets(phrasemill, real_teacher, tmp_path):
    sentences = ["The shop opens at nine.", "My car needs new tires.", "This soup is too salty.", "We missed the bus."]
    sentences += ["The movie was very funny.", "It will rain tomorrow.", "She bought a big house.", "I am very tired."]
    train = write_rows(tmp_path / "train.tsv", [[text, f"They say that {text.lower()}"] for text in sentences])
    test = write_rows(tmp_path / "test.tsv", made_up_pairs(3))
    flags = settings(real_teacher.options(rewrites=4), "teacher.") + settings({"split.dev": 0}, "cleaning.")
    flags += settings({"model": "luong-small", "steps": 3, "shape.width": 16}, "training.")
    flags += settings({"metrics": "bleu", "meaning": False}, "scoring.") + settings({"faithful": False}, "generation.")
    result = phrasemill(
        "run", "paraphrase", "--train", train, "--test", test, *flags, "--out", tmp_path / "out", "--json"
    )
    report = json.loads(result.stdout)
    assert report["stages"][0]["name"] == "the teacher's rewrites"
    assert report["stages"][0]["examples"] >= 2 * report["synthesis"]["groups"] > 0


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        (
            "client, phrasemill.cleaning.service, phrasemill.training.service",
            {"torch", "ray", "prefect", "openai", "grpc"},
        ),
        ("training.loop, phrasemill.nn.search", {"ray", "prefect", "transformers"}),
    ],
)
def test_imports_stay_light(modules, absent):
    code = f"import sys, phrasemill.{modules}; print(*sys.modules)"
    assert not absent & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
