"""Requests a second against a local mock, beside Bespoke Curator, and peak memory by size."""

import gzip
import itertools
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path

from synthesis_mock import OPENINGS
from timing import arguments, best_of, print_header, print_row

HERE = Path(__file__).parent
COMMAND = [sys.executable, "-m", "phrasemill.cli"]


def pairs(data):
    with gzip.open(data / "qqp" / "train.tsv.gz", "rt", encoding="utf-8") as file:
        return [tuple(line.rstrip("\n").split("\t")[:2]) for line in file]


def questions(data, count):
    """Distinct plain questions, so that the mock's rewrites pass every rule. A number lengthens the list at need."""
    texts = (" ".join(first.split()) for first, _ in pairs(data))
    plain = list(dict.fromkeys(t for t in texts if t.endswith("?") and t[:-1].replace(" ", "").isalnum()))
    plain = [text[:-1].strip().lower() for text in plain if text.startswith(("How ", "What ", "Why "))]
    numbered = (f"{text} in {year}?" for year in itertools.count(3000) for text in dict.fromkeys(plain))
    return list(itertools.islice(numbered, count))


@contextmanager
def running(command, **how):
    """A server, until the block ends. Yields the last word of its first line, which is its address."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **how) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


@contextmanager
def job(sources, delay, rewrites=2):
    """A fresh mock and an empty home. Afterwards, every source must have exactly the mock's rewrites."""
    with (
        tempfile.TemporaryDirectory() as name,
        running([sys.executable, HERE / "synthesis_mock.py", str(delay)]) as url,
    ):
        folder = Path(name)
        os.environ["PHRASEMILL_HOME"] = str(folder / "home")
        (folder / "sources.txt").write_text("\n".join(sources), encoding="utf-8")
        yield folder / "sources.txt", folder / "out.tsv", url
        made = defaultdict(list)
        for line in (folder / "out.tsv").read_text(encoding="utf-8").splitlines():
            source, *texts = line.split("\t")
            made[source] += texts
        assert all(sorted(made[text]) == sorted(start + text for start in OPENINGS[:rewrites]) for text in sources)
        if (store := folder / "home" / "replies" / "replies.sqlite").exists():
            with closing(sqlite3.connect(store)) as db:
                assert db.execute("SELECT count(*) FROM replies").fetchone() == (rewrites * len(sources),)


def command_line(path, out, url):
    return [*COMMAND, "synthesize", path, "--out", out, "--base-url", url, "--model=mock", "--set=min_similarity=0"]


def through_command(path, out, url):
    return best_of(1, lambda: subprocess.run(command_line(path, out, url), check=True, capture_output=True))[0]


def through_client(path, out, url, address=None):
    from phrasemill.client import Client

    with Client(address) as client:
        start = time.perf_counter()
        client.save_corpus(client.synthesize(path, {"base_url": url, "model": "mock", "min_similarity": 0}).corpus, out)
        return time.perf_counter() - start


def through_grpc(path, out, url):
    variables = os.environ | {"PHRASEMILL_TEACHERS": url}
    with running([*COMMAND, "serve", "synthesis", "--port=0"], stderr=subprocess.DEVNULL, env=variables) as address:
        return through_client(path, out, url, address)


def speed(args):
    def curator(in_flight):
        def run(path, out, url):
            command = [args.curator_python, HERE / "synthesis_curator.py", path, out, url, str(in_flight)]
            return float(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-1])

        return run

    sources = questions(args.data, args.sources)
    print_header("Replies after", "Client", "Requests a second", "Ratio to Curator's best")
    for delay, windows in [(0, [64]), (0.2, [512])]:
        peers = {f"Curator, {n} in flight": curator(n) for n in args.in_flight or windows if args.curator_python}
        ours = {"Command, start-up included": through_command, "Python client": through_client, "gRPC": through_grpc}
        rates = {}
        for name, run in {**peers, **ours}.items():
            with job(sources, delay) as given:
                rates[name] = 2 * len(sources) / run(*given)
            ratio = f"{rates[name] / max(rates[peer] for peer in peers):.1f}" if peers and name in ours else ""
            print_row(f"{delay * 1000:g} ms", name, f"{rates[name]:,.0f}", ratio)


def store_replies(sources):
    """Store what the mock would say, as an interrupted run leaves it."""
    from phrasemill.core import settings
    from phrasemill.synthesis import prompts
    from phrasemill.synthesis.replies import ReplyStore, Stored
    from phrasemill.synthesis.tasks import Reply, Task

    task = Task("mock at this machine", prompts.preset("published"), {}, 256)
    with closing(ReplyStore(settings.home("replies"))) as store:
        for key, source in sorted(task.request(source, 0) for source in sources):
            store.put(key, Stored(Reply(OPENINGS[0] + source, "stop", 50, 15), 256, 0, False))


def memory(args):
    """One rewrite a source, and only the share `--bought` is not yet stored. The peak is read from Linux's /proc."""
    print_header("Sources", "Peak MB")
    for count in args.sizes:
        with job(sources := questions(args.data, count), 0, rewrites=1) as given:
            store_replies(sources[round(args.bought * count) :])
            command, peak = [*command_line(*given), "--set=rewrites=1"], 0
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                while process.poll() is None:
                    status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
                    peak = max([peak, *(int(line.split()[1]) for line in status if line.startswith("VmHWM"))])
                    time.sleep(0.05)
        print_row(f"{count:,}", f"{peak / 1000:,.0f}")


if __name__ == "__main__":
    parts = {"speed": speed, "memory": memory}
    parser = arguments(__doc__)
    parser.add_argument("--part", choices=parts, action="append", help="default: speed")
    parser.add_argument("--curator-python", help="the Python of an environment that has bespokelabs-curator")
    parser.add_argument("--in-flight", type=int, nargs="+", help="Curator's concurrency; each is tried")
    parser.add_argument("--sources", type=int, default=10_000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--bought", type=float, default=0.1)
    args = parser.parse_args()
    for part in args.part or ["speed"]:
        parts[part](args)
        print()
