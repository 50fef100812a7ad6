"""What goes into the traffic model and what comes out: keeping a log's searches, nights of logs, and load tools' files.

Times are CPU seconds with polars on one thread. The logs come from traffic_log.py, so no corpus is needed.
"""

import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"

import traffic_log
from timing import arguments, print_header, print_row

from phrasemill.client import Client, traffic_files
from phrasemill.flows.running.graph import Graph
from phrasemill.flows.running.runner import Runner
from phrasemill.v1.cleaning_pb2 import CleanQueriesRequest

MILLION = 1_000_000
NIGHT_ROWS = 135_000


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def apart(work, *given):
    """In a new process, whose peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *given).result()


def clean(log, searches):
    with Client() as client:
        start, result = time.process_time(), client.clean_queries([log], {"searches": searches})
        seconds = time.process_time() - start
    return f"{result.kept:,}", f"{seconds:.1f}", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def cleaning(folder, rows):
    apart(traffic_log.write_log, log := folder / "log.tsv", rows)
    print_header("`searches`", "Rows", "Distinct", "CPU seconds", "Peak MiB")
    for searches in (False, True):
        print_row(searches, f"{rows:,}", *apart(clean, log, searches))


def nights(folder, rows):
    print_header("Night", "Logs so far, MB", "Store, MB")
    total = 0
    with Client() as client:
        for night in range(1, 11):
            traffic_log.write_log(log := folder / f"{night}.tsv", NIGHT_ROWS, days=1, seed=night)
            with closing(Runner(client)) as runner:
                runner.run([Graph().add("the log", CleanQueriesRequest(options={"searches": True}), inputs=str(log))])
            total += log.stat().st_size
            stored = sum(file.size for artifact in client.artifacts() for file in artifact.files)
            if night in (1, 3, 10):
                print_row(night, f"{total / 1e6:.0f}", f"{stored / 1e6:.0f}")


def files(folder, rows):
    frames = [each.rename({"query": "text"}).drop("results") for each in traffic_log.searches(MILLION)]
    tables = [each.to_pandas() for each in frames]
    peers = {
        "text": lambda file: [file.write("\n".join(each["text"].tolist()) + "\n") for each in tables],
        "csv": lambda file: [each.to_csv(file, header=False, index=False) for each in tables],
        "jsonl": lambda file: [each.to_json(file, orient="records", lines=True, date_format="iso") for each in tables],
    }
    traffic_files.write_folder(frames[:1], folder)  # It imports what it needs.
    print_header("Format", "Million requests a second", "Times pandas' speed")
    for name in (each for each in traffic_files.FILES if each != "k6-script"):
        options = {"url": "http://localhost/search?q={query}"} if name in traffic_files.TEMPLATED else {}
        with (folder / "ours").open("wb") as ours, (folder / "theirs").open("w", encoding="utf-8") as theirs:
            seconds = cpu_seconds(lambda: traffic_files.write_stream(frames, ours, name, options))  # noqa: B023
            ratio = f"{cpu_seconds(lambda: peers[name](theirs)) / seconds:.1f}" if name in peers else ""  # noqa: B023
        print_row(f"`{name}`", f"{1 / seconds:.1f}", ratio)


def main():
    parts = {part.__name__: part for part in (cleaning, nights, files)}
    parser = arguments(__doc__)
    parser.add_argument("--part", action="append", choices=parts)
    parser.add_argument("--rows", type=int, default=MILLION, help="of the log that is cleaned")
    given = parser.parse_args()
    for name in given.part or parts:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["PHRASEMILL_HOME"] = f"{folder}/home"
            parts[name](Path(folder), given.rows)
        print()


if __name__ == "__main__":
    main()
