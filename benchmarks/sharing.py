"""Two trainings at once against one alone, and one alone against OpenMP's own settings."""

import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import arguments, print_header, print_row

from phrasemill.core.cpus import SHORT_SPIN

MODELS = {  # The corpus, and the updates.
    "lstm": ("queries/trec_train.txt", 80),
    "transformer-tiny": ("qqp/train.tsv", 80),
    "distilgpt2": ("queries/trec_train.txt", 8),
}
OPENMP_DEFAULT = {"GOMP_SPINCOUNT": "300000"}


def seconds(count, model, file, variables):
    """The longest training time of `count` commands that start together, each with a home of its own."""
    variables = {name: value for name, value in os.environ.items() if name not in SHORT_SPIN} | variables
    command = [sys.executable, "-m", "phrasemill.cli", "train", file, "--model", model, "--json"]
    with tempfile.TemporaryDirectory() as scratch:
        running = [
            subprocess.Popen(
                [*command, "--steps", str(MODELS[model][1]), "--out", f"{scratch}/model-{n}"],
                env=variables | {"PHRASEMILL_HOME": f"{scratch}/{n}"},
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            for n in range(count)
        ]
        return max(json.loads(each.communicate()[0])["seconds"] for each in running)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    print_header("Model", "Alone", "Against OpenMP's default", "Two at once, against one")
    for model, (name, _) in MODELS.items():
        with tempfile.TemporaryDirectory() as scratch:
            lines = gzip.decompress((given.data / f"{name}.gz").read_bytes()).splitlines(keepends=True)
            (file := Path(scratch, Path(name).name)).write_bytes(b"".join(lines[:3000]))
            cases = [(1, {}), (1, OPENMP_DEFAULT), (2, {})]
            runs = [[seconds(count, model, file, each) for count, each in cases] for _ in range(given.repeats)]
        alone, default, both = map(statistics.median, zip(*runs, strict=True))
        print_row(model, f"{alone:.1f} s", f"{alone / default:.2f}", f"{both / alone:.2f}")


if __name__ == "__main__":
    main()
