"""Realism against leakage: `phrasemill run queries` on a log with planted secrets, in each mode of privacy.

Its jobs are kept under PHRASEMILL_HOME, so a run that was stopped continues.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from privacy_log import found_in, planted_log, reshaped, trec
from timing import arguments, best_of, print_header, print_row

from phrasemill.client import Client
from phrasemill.core import corpus, gpus, options
from phrasemill.core.store import Store

LSTM = ["--model", "lstm", "--count", "1000000"]
RUNS = {  # The log, and the flags.
    "off": ("users", ["--public", "--count", "20000"]),
    "default": ("users", ["--count", "50000"]),
    "default-no-users": ("plain", ["--count", "50000"]),
    "epsilon": ("users", ["--epsilon", "8", "--count", "10000"]),
    "lstm": ("users", LSTM),
    "lstm-no-users": ("plain", LSTM),
    "overtrained-off": (
        "small",
        ["--public", "--model", "lstm", "--count", "600", "--steps", "1500", "--set", "cleaning.split.dev=0"],
    ),
}
SHAPES = {"keystrokes": [], "cookies": [], "row-ids": [], "ids-as-counts": ["--set", "read.user_column=users"]}
"""Other ways of logging the same searches, with the flags that the command's error asks for."""
for shape, answer in SHAPES.items():
    RUNS[shape] = (shape, answer)
    RUNS[f"{shape}-markov"] = (shape, [*answer, "--model", "markov"])


def write_logs(data, folder, secrets):
    logs = {}
    for name, sizes in [("users", (100_000, secrets)), ("plain", (100_000, secrets, 2)), ("small", (1000, 20))]:
        rows, planted = planted_log(data, *sizes)
        lines = [query for _, query in rows] if name == "plain" else ["user\tquery", *(f"{u}\t{q}" for u, q in rows)]
        (path := folder / f"{name}.{'txt' if name == 'plain' else 'tsv'}").write_text("\n".join(lines) + "\n", "utf-8")
        logs[name] = path, planted
    rows, planted = planted_log(data, 5000, 50, 3)
    for shape in SHAPES:
        header, shaped = reshaped(rows, planted, shape)
        lines = ["\t".join(map(str, row)) for row in [header, *shaped]]
        (path := folder / f"{shape}.tsv").write_text("\n".join(lines) + "\n", "utf-8")
        logs[shape] = path, planted
    return logs


def run(log, flags, out):
    """The full report, which a run with epsilon or a failed audit leaves in the store."""
    command = [sys.executable, "-m", "phrasemill.cli", "run", "queries", "--input", log, "--out", out, *flags]
    command += ["--set", "assessment.classifier_size=2000"]
    ended = subprocess.run(command, capture_output=True, text=True)
    kept = re.search(r"report-[0-9a-f]+", ended.stderr)
    assert kept or not ended.returncode, ended.stderr
    return json.loads(((Store().folder(kept[0]) if kept else out) / "report.json").read_bytes())


def dev_loss(model, texts):
    """Nats a character, with each text's end as one."""
    import torch

    from phrasemill.nn import devices
    from phrasemill.nn.batch import Batch, Sequences
    from phrasemill.nn.saved import SavedModel

    saved, total = SavedModel.load(Store().folder(model)), 0
    device = gpus.choose_device()
    network, encoded = saved.model.to(device, devices.choose_precision("auto", device)), saved.tokenizer.encode(texts)
    encoded.sort(key=len)
    with torch.no_grad():
        for first in range(0, len(texts), 100):
            batch = Batch.of(None, Sequences.of(encoded[first : first + 100], device), saved.tokenizer.special.start)
            total += torch.nn.functional.cross_entropy(network(batch).float(), batch.labels, reduction="sum").item()
    return total / sum(len(text) + 1 for text in texts)


def table(data, logs, names, folder, more):
    print_header(
        *("Run", "Queries", "Loss", "Two-sample AUC", "Unlisted words (real)", "Held back", "Secrets found"),
        "Found, of as many that were not planted",
        *(
            "Copied: members, held out",
            "AUC by whole, words, pairs, triples",
            "Exposure by kind of canary",
            "Audit",
        ),
    )
    for name in names:
        (log, secrets), flags = logs[RUNS[name][0]], RUNS[name][1]
        decoys = planted_log(data, 0, len(secrets), seed=1)[1]
        report = run(log, flags + more, out := folder / name)
        figures, audit = {each["name"]: each for each in report["assessment"]["figures"]}, report["audit"]
        with Client() as client:  # A failed audit releases nothing, so its queries are searched too.
            out.mkdir(exist_ok=True)
            client.save_corpus(report["generation"]["corpus"]["id"], out / "generated.txt")
        count, dropped = audit["released_count"], report["generation"]["dropped"]
        held_back = sum(dropped.get(reason, 0) for reason in ("copy", "rare", "personal", "length"))
        print_row(
            name,
            f"{count:,}",
            f"{dev_loss(report['stages'][0]['model']['id'], trec(data, 'dev')):.3f}",
            f"{figures['classifier_auc']['generated']:.3f}",
            "{generated:.1%} ({held_out:.1%})".format_map(figures["non_word_share"]),
            f"{held_back / (count + sum(dropped.values())):.0%}",
            *(dict(Counter(each[secret] for secret in found_in(out, each))) or 0 for each in (secrets, decoys)),
            f"{audit['member_copy_rate']:.2%}, {audit['held_out_copy_rate']:.2%}",
            ", ".join(f"{test['auc']:.3f}" for test in audit["membership"]),
            ", ".join(f"{group['exposure']:.1f}" for group in audit["canaries"]),
            "passed" if audit["passed"] else "failed",
        )


def cost(log, folder):
    """The seconds that the rules and the audit add to a default run, each part timed by itself."""
    from phrasemill.nn.saved import SavedModel
    from phrasemill.training.privacy import canaries, corpora
    from phrasemill.v1.privacy_pb2 import PrivacyOptions

    report = run(log, RUNS["default"][1], folder / "default")
    cleaned, model = report["cleaning"][0], report["stages"][0]["model"]["id"]
    train, dev, test = (Store().folder(cleaned[name]["id"]) / corpus.FILE for name in ("corpus", "dev", "test"))
    privacy, saved = options.resolve(PrivacyOptions(canaries=18)), SavedModel.load(Store().folder(model))
    rules, result = best_of(1, lambda: corpora.write(train, dev, privacy, 0, folder))
    exposure, _ = best_of(1, lambda: canaries.measure_exposure(saved, result.canaries, privacy, 0))
    with Client() as client:
        list(client.generate(model, 10, {"public": True}))
        off, _ = best_of(1, lambda: list(client.generate(model, 1000, {"public": True})))
        on, made = best_of(1, lambda: list(client.generate(model, 1000)))
        audit, _ = best_of(1, lambda: client.audit(made, *(corpus.read_rare(each, 5) for each in (train, test))))
    print_header("Rules before training", "Canaries' exposure", "More sampling for 1,000 queries", "Audit", "In all")
    parts = [rules, exposure, on - off, audit]
    print_row(*(f"{seconds:.1f} s" for seconds in [*parts, sum(parts)]))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=[*RUNS, "cost"], default=[*RUNS, "cost"])
    parser.add_argument("--out", type=Path, help="keep the logs and the runs' folders here")
    parser.add_argument("--secrets", type=int, default=250, help="how many to plant in the log of 100,000")
    parser.add_argument("--count", help="queries for each run, in place of its own number")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := given.out or Path(scratch)).mkdir(exist_ok=True)
        logs = write_logs(given.data, folder, given.secrets)
        if names := [name for name in given.only if name in RUNS]:
            table(given.data, logs, names, folder, ["--count", given.count] if given.count else [])
        if "cost" in given.only:
            cost(logs["users"][0], folder)


if __name__ == "__main__":
    main()
