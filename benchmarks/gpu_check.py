"""Runs the GPU tests and the training and decoding benchmarks within nine minutes, and prints one table.

It needs no network, corpus or hub model, and none of Ray, Prefect and CTranslate2. Each part is a process with a time
limit, so a crash or a hang costs only that part's remaining rows. Without a GPU it runs small, on the CPU.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from timing import print_header, print_row

ROOT = Path(__file__).absolute().parents[1]
SECONDS = {"tests": 120, "training": 70, "decoding": 100, "compiled": 235}
"""Each part's limit on a GPU. Together they leave 15 of the 540 seconds for this process."""
PEERS = {"Training": "Trainer", "Beam search": "`generate`", "Sampling": "`generate`"}
TARGETS = {"Training": 2, "Beam search": 3, "Sampling": 3}
DEVICE = "import torch; print(torch.cuda.get_device_name() if torch.cuda.is_available() else 'CPU', torch.__version__)"


def run(command, log, seconds):
    """Run a part. Returns what it printed, and why it failed, if it did."""
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=output, start_new_session=True)
    try:
        failure = f"status {status}" if (status := process.wait(seconds)) else None
    except subprocess.TimeoutExpired:
        failure = f"stopped after {seconds} s"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # With a compiler's workers.
        process.wait()
    return log.read_text(errors="replace"), failure


def tests(gpu, log, seconds):
    """The tests that take the `device` fixture. Only their files are collected, since others import Ray or Prefect."""
    takes_device = re.compile(r"^def \w+\(.*\bdevice\b", re.MULTILINE)
    files = [path for path in sorted(ROOT.glob("tests/**/test_*.py")) if takes_device.search(path.read_text("utf-8"))]
    chosen = ["-m", "gpu", "-k", "not compiled"] if gpu else ["-m", "not slow", "-k", "cpu and (gpt2 or encoder)"]
    flags = ["-v", "--tb=short", "--continue-on-collection-errors", "-p", "no:cacheprovider"]
    printed, failure = run([sys.executable, "-m", "pytest", *files, *chosen, *flags], log, seconds)
    outcomes = re.findall(r"^\S+::(.+?) (PASSED|FAILED|ERROR)\b", printed, re.MULTILINE)
    rows = [{"work": "Tests", "case": name, "error": "failed"} for name, outcome in outcomes if outcome != "PASSED"]
    return [{"work": "Tests", "case": "", "note": f"{len(outcomes) - len(rows)} passed"}, *rows], failure


def benchmarks(part, gpu, log, seconds):
    command = [sys.executable, Path(__file__).with_name("gpu_cases.py"), part, "cuda" if gpu else "cpu"]
    printed, failure = run(command, log, seconds)
    return [json.loads(line) for line in re.findall(r"^figure: (\{.*\})$", printed, re.MULTILINE)], failure


def print_table(rows):
    best = {}
    for row in rows:
        if "rate" in row and row["case"].startswith(PEERS[row["work"]]):
            best[row["work"]] = max(row["rate"], best.get(row["work"], 0))
    print_header("Work", "Case", "Result", "Ratio to the peer's best", "Note")
    for row in sorted(rows, key=lambda row: list(PEERS).index(row["work"]) if row["work"] in PEERS else -1):
        work, result, ratio = row["work"], f"FAILED: {row['error']}" if "error" in row else "", ""
        if "rate" in row:
            result = f"{row['rate']:,.0f} {row['unit']} a second"
            if work in best and not row["case"].startswith(PEERS[work]):
                ratio = f"{row['rate'] / best[work]:.1f}× (target {TARGETS[work]}×)"
        print_row(work, row["case"], result, ratio, row.get("note", ""))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECONDS, default=list(SECONDS))
    parser.add_argument("--out", type=Path, default=Path("out/gpu-check"), help="gets each part's log")
    parser.add_argument("--patience", type=float, default=1, help="multiplies every time limit")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    roots = [str(ROOT / name) for name in ("services", "flows", "shared", "proto")]
    os.environ.update(HF_HUB_OFFLINE="1", PYTHONPATH=os.pathsep.join([*roots, os.environ.get("PYTHONPATH", "")]))
    device = subprocess.check_output([sys.executable, "-c", DEVICE], text=True).strip()
    gpu, rows = not device.startswith("CPU"), []
    with tempfile.TemporaryDirectory() as os.environ["PHRASEMILL_HOME"]:
        for part in given.only:
            print(f"{part} ...", file=sys.stderr, flush=True)
            log, seconds = given.out.absolute() / f"{part}.log", SECONDS[part] * given.patience
            found, failure = tests(gpu, log, seconds) if part == "tests" else benchmarks(part, gpu, log, seconds)
            rows += found + ([{"work": "Part", "case": part, "error": failure, "note": log}] if failure else [])
    print(f"{device}" + ("" if gpu else ": torch finds no GPU, so this small run says nothing of speed"), end="\n\n")
    print_table(rows)
    return any("error" in row for row in rows)


if __name__ == "__main__":
    sys.exit(main())
