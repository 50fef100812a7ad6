"""The time and memory that judging traffic takes, on a made-up log beside itself, against plain LRU caches."""

import multiprocessing
import os
import resource
import tempfile
import time
from collections import OrderedDict
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"

import polars as pl
import pyarrow.parquet as pq
import traffic_log
from timing import arguments, print_header, print_row

from phrasemill.evaluation.traffic import calls, counting, profiles
from phrasemill.v1.assessment_pb2 import AssessOptions

PEER_ROWS = 300_000


def write_searches(file, rows):
    tables = (frame.select(text="query", user="user", time="time").to_arrow() for frame in traffic_log.searches(rows))
    with pq.ParquetWriter(file, (first := next(tables)).schema) as writer:
        writer.write_table(first, row_group_size=250_000)
        for table in tables:
            writer.write_table(table, row_group_size=250_000)


def whole_job(file):
    start = time.process_time()
    result = calls.assess(file, file, AssessOptions(), lambda *_: None)
    seconds, gigabytes = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    distinct = sum(each.last - each.first + 1 for each in result.real.ranks)
    print_header("Rows of each log", "Distinct queries", "CPU seconds", "Peak memory, GB")
    print_row(f"{result.requests:,}", f"{distinct:,}", f"{seconds:.0f}", f"{gigabytes:.1f}")


def plain_hits(queries, size):
    cache, hits = OrderedDict(), 0
    for query in queries:
        if query in cache:
            cache.move_to_end(query)
            hits += 1
        else:
            cache[query] = None
            if len(cache) > size:
                cache.popitem(last=False)
    return hits


def caches(file):
    texts, sizes = pl.read_parquet(file, n_rows=PEER_ROWS)["text"], profiles.cache_sizes(PEER_ROWS)
    strings = texts.to_list()
    ways = {
        "Phrasemill": lambda: counting.lru_hits(counting.numbered(texts.hash().to_numpy())[0], sizes).tolist(),
        "An OrderedDict for each size": lambda: [plain_hits(strings, size) for size in sizes.tolist()],
    }
    ways["Phrasemill"]()  # It may have to compile.
    print_header(f"{len(sizes)} caches, {len(texts):,} requests", "CPU seconds", "Hits, in all")
    for name, way in ways.items():
        start = time.process_time()
        hits = way()
        print_row(name, f"{time.process_time() - start:.3f}", f"{sum(hits):,}")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, default=36_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "rows.parquet"
        for work, given in ((write_searches, [file, rows]), (caches, [file]), (whole_job, [file])):
            with multiprocessing.get_context("spawn").Pool(1) as own_process:
                own_process.apply(work, given)
            print()


if __name__ == "__main__":
    main()
