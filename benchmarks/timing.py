"""What every benchmark needs: the data folder, a timer and a table."""

import argparse
import time
from pathlib import Path


def arguments(description):
    """A parser that takes the folder of public corpora."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of public corpora")
    return parser


def best_of(repeats, work):
    """The shortest wall time of `work()` in seconds, and its last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def print_header(*names):
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
