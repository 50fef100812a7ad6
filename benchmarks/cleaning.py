"""Time `phrasemill clean` against pandas and datatrove, or, with --full-size, on inputs of the real corpora's size.

Each figure runs from the file to the cleaned file, with an empty store. A command is a whole process; a call is made
in a process that has loaded its libraries.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import cleaning_inputs
import cleaning_peers
import polars as pl
from timing import arguments, best_of, print_header, print_row

from phrasemill.cleaning import detokenize, queries
from phrasemill.client import Client
from phrasemill.client.wiring import serving
from phrasemill.rpc.serving import Listening
from phrasemill.text import personal_data, words
from phrasemill.text.personal.rule import EDGE

PEERS = Path(__file__).with_name("cleaning_peers.py")
RULES = [rule for kind in personal_data.KINDS for rule in kind.RULES]
PATTERNS = {
    "invisible": words.INVISIBLE,
    "hint": personal_data.HINT,
    "sign": "|".join(kind.SIGN for kind in personal_data.KINDS).replace(EDGE, r"\b"),
    # The peers are spared the checks of each match, so they drop a few more queries.
    "personal": "|".join(rule.context or rule.pattern for rule in RULES).replace(EDGE, r"\b"),
    "website": queries.WEBSITE,
    "tokenised": detokenize.TOKENISED.replace("(?i-u:", "(?i:"),
    "not_website": queries.NOT_WEBSITE,
}
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime, usage.ru_stime, usage.ru_maxrss)
"""


def run(work, *command):
    with tempfile.TemporaryDirectory(dir=work) as home:
        settings = {"PHRASEMILL_HOME": home, "PYTHONDONTWRITEBYTECODE": ""}  # The peers are installed with bytecode.
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def clean(kind, source, out, *flags):
    return [sys.executable, "-m", "phrasemill.cli", "clean", kind, source, "--out", out, *flags]


def call(work, kind, source, out, remote):
    with tempfile.TemporaryDirectory(dir=work) as home:
        os.environ["PHRASEMILL_HOME"] = home
        server = serving("cleaning", Listening(port=0)) if remote else nullcontext([None])
        with server as (address, *_), Client(address) as client:
            return best_of(1, lambda: client.save_corpus(getattr(client, f"clean_{kind}")([source]).corpus, out))[0]


def report(work, name, way, peer, ours, theirs):
    kept = " / ".join(f"{(work / file).read_bytes().count(10):,}" for file in ("ours.tsv", "theirs.tsv"))
    print_row(name, way, f"{ours:.2f} s", f"{peer} {theirs:.2f} s", f"{theirs / ours:.1f}×", kept)


def in_turns(rounds, *timers):
    """The best time of each. Taking turns spreads a shared machine's slow spells over all of them."""
    return [min(times) for times in zip(*([timer() for timer in timers] for _ in range(rounds)), strict=True)]


def timer(work, *arguments):
    return lambda: best_of(1, lambda: work(*arguments))[0]


def commands(work, name, kind, source, peer, rounds):
    """`peer` is an interpreter, the peer's name and its input."""
    ours = timer(run, work, *clean(kind, source, work / "ours.tsv"))
    theirs = timer(run, work, peer[0], PEERS, *peer[1:], work / "theirs.tsv", work / "patterns.json")
    report(work, name, "command", peer[1].split("-")[0], *in_turns(rounds, ours, theirs))


def calls(work, name, kind, source, rounds):
    peer = timer(getattr(cleaning_peers, f"pandas_{kind}"), source, work / "theirs.tsv", PATTERNS)
    ours = (partial(call, work, kind, source, work / "ours.tsv", remote) for remote in (False, True))
    theirs, *times = in_turns(rounds, peer, *ours)
    for way, seconds in zip(("embedded call", "gRPC call"), times, strict=True):
        report(work, name, way, "pandas", seconds, theirs)


def against_peers(data, work, rows, datatrove, only_log):
    names = ("log.txt", "log.csv", "typed.txt", "pairs.tsv", "shards")
    log, quoted, typed, pairs, shards = (work / name for name in names)
    (work / "patterns.json").write_text(json.dumps(PATTERNS))
    cleaning_inputs.write_log(data, log, rows)
    cleaning_inputs.write_pairs(data, pairs, rows)
    table = pl.read_csv(log, separator="\t", quote_char=None, infer_schema=False)
    table.write_csv(quoted, quote_style="always")
    cleaning_inputs.as_typed(table).write_csv(typed, separator="\t", quote_style="never")
    os.sync()
    print_header("Input", "Way", "Phrasemill", "Peer", "Ratio", "Rows kept by each")
    inputs = [("Log", log), ("Log as quoted CSV", quoted), ("Log as typed", typed), ("Pairs", pairs)]
    for name, source in inputs[:1] if only_log else inputs:
        kind, rounds = ("pairs", 2) if source == pairs else ("queries", 5)
        commands(work, name, kind, source, (sys.executable, f"pandas-{kind}", source), rounds)
        if source in (log, pairs):
            calls(work, name, kind, source, rounds)
    if datatrove:
        shards.mkdir()
        for number, shard in enumerate(table.select(text="Query").iter_slices(-(-rows // 2))):
            shard.write_ndjson(shards / f"{number}.jsonl")
        commands(work, "Log", "queries", log, (datatrove, "datatrove", shards), rounds=1)


def full_size(data, work, kinds):
    print_header("Input", "Rows", "File", "Time", "User time", "System time", "CPU µs a row", "Peak memory")
    source = work / "input.tsv"
    sizes = {"queries": (cleaning_inputs.write_log, 36_000_000), "pairs": (cleaning_inputs.write_pairs, 50_000_000)}
    for kind in kinds:
        write, most = sizes[kind]
        for rows in (most // 10, most // 3, most):
            write(data, source, rows)
            (work / "out.dev.tsv").unlink(missing_ok=True)  # A new home would not know it as an output.
            command = clean(kind, source, work / "out.tsv", "--dev", "0.01", "--set", "split.max_dev=5000")
            start = time.perf_counter()
            user, system, kibibytes = map(float, run(work, sys.executable, "-c", MEASURED, *command).split())
            times = [f"{seconds:.1f} s" for seconds in (time.perf_counter() - start, user, system)]
            size, peak = f"{source.stat().st_size / 1e9:.1f} GB", f"{kibibytes * 1024 / 1e9:.2f} GB"
            print_row(kind, f"{rows:,}", size, *times, f"{(user + system) / rows * 1e6:.2f}", peak)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only-log", action="store_true")
    parser.add_argument("--datatrove", metavar="PYTHON", help="an interpreter that has datatrove and its dedup imports")
    parser.add_argument("--full-size", nargs="+", choices=["queries", "pairs"], help="needs 30 GB of disk")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if given.full_size:
            full_size(given.data, Path(work), given.full_size)
        else:
            against_peers(given.data, Path(work), given.rows, given.datatrove, given.only_log)


if __name__ == "__main__":
    main()
