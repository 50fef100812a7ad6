"""Has Phrasemill write an example of each stored format, from made-up text: python tests/formats/make_examples.py DIR

Run it when a format's version is raised, into a new folder beside the old ones. Those are never written again.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from fixtures.models import COPIES_ONLY, made_up_pairs, made_up_queries, new_workspace, train_here
from fixtures.stack import settings, write_rows
from fixtures.teachers import MockTeacher
from formats.examples import PROMPT, loss_of

from phrasemill.client import Client
from phrasemill.core.store import Store
from phrasemill.flows.running import orchestrator

QUERIES, PAIRS = made_up_queries(240), made_up_pairs(60)
CHARACTERS = {"layers": 1, "width": 4, "embedding": 2}
SUBWORDS = {"layers": 1, "encoder_layers": 1, "width": 4, "vocabulary": 300, "max_tokens": 48}
QUICK = {"batch_tokens": 256, "learning_rate": 0.05, "precision": "float32", "steps": 3}
LSTM = {"model": "lstm", "shape": CHARACTERS, **QUICK}
TRANSFORMER = {"model": "transformer-tiny", "shape": SUBWORDS | {"heads": 1, "feed_forward": 4}, **QUICK}
OTHERS = {
    "markov": (QUERIES[:4], {"window": 1}),
    "luong-tiny": (PAIRS, SUBWORDS),
    "conv-tiny": (PAIRS, SUBWORDS | {"channels": [4], "kernels": [3]}),
}


def phrasemill(*arguments):
    return subprocess.check_output([sys.executable, "-m", "phrasemill.cli", *map(str, arguments)], text=True)


def run_flows(log, out):
    """Between them, they leave files, corpora, two models, a name, replies, jobs, reports and a schedule."""
    queries = {"training": LSTM | {"steps": 100}, "privacy": COPIES_ONLY | {"canaries": 0}, "generation.count": 20}
    queries |= {"assessment.classifier_size": 0, "promotion.name": "queries@current", "audit.max_advantage": 0.5}
    queries = ["queries", "--input", log, *settings(queries)]
    train, test = write_rows(Path("train.tsv"), PAIRS[5:]), write_rows(Path("test.tsv"), PAIRS[:5])
    with orchestrator.orchestrated(), orchestrator.api() as api, MockTeacher() as teacher:
        from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL

        os.environ.update({each.name: each.value() for each in (PREFECT_API_URL, PREFECT_API_AUTH_STRING)})
        paraphrase = {"training": TRANSFORMER, "teacher": teacher.options(prompt=PROMPT, max_sources=3)}
        paraphrase |= {"scoring": {"metrics": "bleu", "meaning": False}, "generation.precision": "float32"}
        for flags in (queries, ["paraphrase", "--train", train, "--test", test, *settings(paraphrase)]):
            phrasemill("run", *flags, "--out", flags[0])
            shutil.copy(f"{flags[0]}/report.json", out / f"reports/{flags[0]}.json")
        made = json.loads(phrasemill("schedule", "create", "nightly", *queries, "--every=1d", "--out=out", "--json"))
        write_json(out / "schedule.json", api.read_deployment(made["id"]).parameters)


def write_json(path, value):
    path.write_text(json.dumps(value, indent=2) + "\n")


def main(out):
    (out / "reports").mkdir(parents=True)
    rows = ([f"u{user}", text] for user, text in enumerate([*QUERIES, "-"]))
    log = write_rows(Path("log.tsv"), [["user", "query"], *rows])
    phrasemill("review", "create", log, "--size", 4, "--out", "review")
    shutil.copytree("review", out / "review", ignore=shutil.ignore_patterns("*.html"))
    with Client() as client:
        options = {"classifier_size": 0, "topics": 2, "save_index": True}
        client.assess(QUERIES[:20], QUERIES[20:40], train=QUERIES[40:80], options=options)
        private = client.clean_queries([log], {"per_user": True, "list_rejects": True}).corpus
        client.train(private, LSTM | {"model": "gru"}, privacy={"epsilon": 8, "batch_users": 8})
    for name, (rows, shape) in OTHERS.items():
        privacy = {"privacy": {"public": True}} if name == "markov" else {}
        train_here(new_workspace(rows, {"model": name, "shape": shape, **QUICK}, **privacy))
    store = Store()

    # A job that was killed after its last checkpoint.
    chosen = LSTM | {"shape": CHARACTERS | {"width": 1, "embedding": 1}, "checkpoint_seconds": 0, "evaluate_every": 3}
    workspace = new_workspace(QUERIES[:20], chosen, privacy=COPIES_ONLY)
    store.delete(train_here(workspace).model.id)
    workspace.remove("outcome")

    run_flows(log, out)
    write_json(out / "losses.json", {each.id: loss_of(store.folder(each.id)) for each in store if each.kind == "model"})
    litter = shutil.ignore_patterns("*.lock", "work", "tensorboard")
    for name in ("store", "jobs", "replies"):
        shutil.copytree(Path("home", name), out / "home" / name, ignore=litter)
    shutil.copytree(workspace.folder, out / "home/store/work/stopped", ignore=litter)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory(prefix="example-") as scratch:
        os.chdir(scratch)
        os.environ["PHRASEMILL_HOME"] = f"{scratch}/home"
        main(folder)
