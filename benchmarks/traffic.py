"""Synthetic traffic against real logs: cache hit rates, the head, secrets, and the flow's time and memory.

Everything is measured on the files that `phrasemill run queries --traffic` writes, by code that the product does not
share. Its jobs are kept under PHRASEMILL_HOME, so a run that was stopped continues.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter, OrderedDict
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil
from privacy_log import found_in, planted_log
from timing import arguments, print_header, print_row
from traffic_log import write_log

COMMAND = [sys.executable, "-m", "phrasemill.cli"]
SIZES = (10, 100, 1000, 10_000)
MODEL = ["--model", "lstm", "--steps", "200"]
QUICK = [*MODEL, "--set", "traffic.max_sampled=10000", "--set", "assessment.classifier_size=0"]
"""Which query has which frequency does not depend on the query model, so a quick one will do for hit rates."""
EPSILONS = {"bestbuy": ["8"], "excite_shape": [], "shop": ["8"]}
"""For each log whose hit rates are measured. `shop` is made up."""
PARTS = ["fidelity", "secrets", "writing", "scale"]


def run(log, out, requests, *flags):
    """The most memory that the flow's processes held together, in GB."""
    command = [*COMMAND, "run", "queries", "--input", log, "--out", out, "--traffic", str(requests), *flags]
    return peak_memory(psutil.Popen(command, stdout=subprocess.DEVNULL))


def peak_memory(process):
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        time.sleep(0.2)
    assert not process.returncode
    return peak / 1e9


def hit_rates(queries):
    """Of an LRU cache of each size, in per cent."""
    for size in SIZES:
        cache, hits = OrderedDict(), 0
        for query in queries:
            hits += cache.pop(query, False)
            cache[query] = True
            if len(cache) > size:
                cache.popitem(last=False)
        yield 100 * hits / len(queries)


def fidelity(data, folder, seed, names):
    print_header("Log", "Stream", *(f"{size:,} entries" for size in SIZES), "Worst gap", "Of the top 100", "Distinct")
    for log_name in names:
        log, epsilons = data / f"logs/{log_name}.tsv.gz", EPSILONS[log_name]
        if log_name == "shop":
            write_log(log := folder / "shop.tsv", 1_000_000, seed=seed)
        rows = pl.read_csv(log, separator="\t", quote_char=None, infer_schema=False).drop_nulls("query")
        rows = rows.with_columns(pl.col("query").str.to_lowercase().str.strip_chars())
        streams = {"Real": rows["query"].to_list()}
        streams["Its head alone"] = rows.filter(pl.col("user").n_unique().over("query") >= 15)["query"].to_list()
        private = {f"ε = {each}": ["--epsilon", each, "--set", "privacy.batch_users=32"] for each in epsilons}
        modes = {"Default": [], **private, "Zipf": ["--zipf", "0.9"]}
        for name, flags in modes.items():
            run(log, out := folder / "out", len(rows), *QUICK, *flags)
            streams[name] = (out / "traffic.txt").read_text("utf-8").lower().splitlines()
        real, real_top = list(hit_rates(streams["Real"])), top(streams["Real"])
        for name, queries in filter(lambda stream: stream[1], streams.items()):
            rates = list(hit_rates(queries))
            gap = max(abs(ours - theirs) for ours, theirs in zip(rates, real, strict=True))
            cells = (f"{each:.1f}" for each in (*rates, gap))
            print_row(log_name, name, *cells, len(top(queries) & real_top), f"{len(set(queries)):,}")


def top(queries):
    return {query for query, _ in Counter(queries).most_common(100)}


def secrets(data, folder, flags):
    """The privacy benchmark's log, in which nearly every query is of the tail."""
    rows, planted = planted_log(data, 100_000, 250)
    lines = ["user\tquery", *(f"{user}\t{query}" for user, query in rows)]
    (log := folder / "secrets.tsv").write_text("\n".join(lines) + "\n", "utf-8")
    run(log, out := folder / "secrets", 1_000_000, *flags)
    audit, decoys = json.loads((out / "report.json").read_bytes())["audit"], planted_log(data, 0, 250, seed=1)[1]
    print_header("Distinct queries", "Secrets found, of 250", "Found, of as many that were not planted", "Audit's AUCs")
    found = (dict(Counter(each[secret] for secret in found_in(out, each))) or 0 for each in (planted, decoys))
    print_row(f"{audit['released_count']:,}", *found, ", ".join(f"{test['auc']:.3f}" for test in audit["membership"]))


def writing(data, folder):
    """`generate --traffic` from a model of `bestbuy`, and from Zipf's law, where the distinct queries do not grow."""
    train = ["train", data / "logs/bestbuy.tsv.gz", *MODEL, "--out", model := folder / "model"]
    subprocess.run([*COMMAND, *train], check=True, stdout=subprocess.DEVNULL)
    print_header("Frequencies", "Requests", "First request after", "Then, a second", "CPU time", "Peak memory")
    for name, flags in (("bestbuy", ["--set", "traffic.max_sampled=10000"]), ("Zipf", ["--zipf", "0.9"])):
        for requests in (2_000_000, 20_000_000):
            command = [*COMMAND, "generate", model, "--traffic", str(requests), "--format", "csv", *flags]
            began, cpu, peak = time.monotonic(), sum(psutil.Process().cpu_times()[2:4]), 0
            with psutil.Popen(command, stdout=subprocess.PIPE) as process:
                process.stdout.read(2**10)
                first = time.monotonic()
                while process.stdout.read(2**22):
                    peak = max(peak, process.memory_info().rss)
            rate, cpu = requests / (time.monotonic() - first), sum(psutil.Process().cpu_times()[2:4]) - cpu
            print_row(
                name, f"{requests:,}", f"{first - began:.0f} s", f"{rate:,.0f}", f"{cpu:.0f} s", f"{peak / 1e9:.2f} GB"
            )


def scale(folder, flags):
    if not (log := folder / "large.tsv").exists():
        write_log(log, 36_000_000, seed=1)
    peak = run(log, out := folder / "large", 1_000_000, *flags)
    report = json.loads((out / "report.json").read_bytes())
    (cleaning,) = report["cleaning"]
    print(f"{cleaning['kept'] + cleaning['rejected']['not_sampled']:,} distinct queries; at most {peak:.1f} GB\n")
    print_header("Step", "Seconds")
    for step in report["timings"]:
        print_row(step["jobs"][0].rpartition("-")[0], f"{step['first_seconds']:.0f}")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--out", type=Path, help="keep the logs and the runs' folders here")
    parser.add_argument("--logs", nargs="+", choices=EPSILONS, default=EPSILONS, help="for `fidelity`")
    parser.add_argument("--seed", type=int, default=2027, help="of the made-up log of a million rows")
    parser.add_argument("--flags", default="", help="more flags for the runs of `secrets` and `scale`")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := given.out or Path(scratch)).mkdir(exist_ok=True)
        parts = {
            "fidelity": lambda: fidelity(given.data, folder, given.seed, given.logs),
            "secrets": lambda: secrets(given.data, folder, given.flags.split()),
            "writing": lambda: writing(given.data, folder),
            "scale": lambda: scale(folder, given.flags.split()),
        }
        for name in given.only:
            parts[name]()
            print()


if __name__ == "__main__":
    main()
