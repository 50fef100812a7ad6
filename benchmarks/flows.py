"""The flows, from the command to the report, each with an empty home."""

import gzip
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import arguments, best_of, print_header, print_row

UNCHECKED = ["--set", "generation.faithful=false", "--set", "generation.by_sentence=false"]


def lines(path, count=None):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [line.rstrip("\n") for line in itertools.islice(file, count)]


def head(path, count, folder):
    (sample := folder / path.stem).write_text("\n".join(lines(path, count)) + "\n", encoding="utf-8")
    return sample


def run(folder, *words):
    """The seconds of a run, and its report."""
    command = [sys.executable, "-m", "phrasemill.cli", "run", *map(str, words), "--out", folder / "out", "--json"]
    variables = os.environ | {"PHRASEMILL_HOME": str(folder / "home")}
    return best_of(1, lambda: json.loads(subprocess.check_output(command, env=variables)))


def queries(data, folder):
    log = head(data / "queries/trec_train.txt.gz", 20_000, folder)
    seconds, report = run(folder, "queries", "--input", log)
    made = (folder / "out/queries.txt").read_text(encoding="utf-8").lower().splitlines()
    listed = {word.lower() for word in lines(data / "words/words.txt.gz")}
    words = re.findall(r"[^\W\d_]+", " ".join(made))
    new = set(made) - set(log.read_text(encoding="utf-8").lower().splitlines())
    print_header("Seconds", "Queries", "New and distinct", "Words in the list", "Dev loss a character")
    shares = (f"{share:.1%}" for share in (len(new) / len(made), sum(word in listed for word in words) / len(words)))
    print_row(f"{seconds:.0f}", len(made), *shares, f"{report['stages'][0]['dev_loss']['per_character']:.3f}")
    print("Dropped:", report["generation"]["dropped"], *report["assessment"]["findings"], *made[:20], sep="\n")


def scores(seconds, report):
    names = ["bleu", "ter", "meteor", "self_bleu"]
    print_header("System", "Seconds", *(report["scores"][name]["name"] for name in names))
    print_row("Model", f"{seconds:.0f}", *(f"{report['scores'][name]['score']:.1f}" for name in names))
    print_row("Copy", "", *(f"{report['scores'][name].get('copy_score', 100):.1f}" for name in names))
    print(*(" -> ".join(row) for row in report["samples"][:10]), sep="\n")


def paraphrase(data, folder):
    train = head(data / "qqp/train.tsv.gz", 20_000, folder)
    scores(*run(folder, "paraphrase", "--train", train, "--test", data / "qqp/bimpm_test.tsv.gz", *UNCHECKED))


def repeats(folder, *words):
    """A repeat does no work, so the first run's is cut short."""
    if not (folder / "out").exists():
        run(folder, *words, "--steps", 1)
    seconds, report = run(folder, *words, "--steps", 1)
    assert all(each["reused"] for each in report["timings"] if each["jobs"])
    print_header("Seconds", "Of which in the steps before the output is written")
    print_row(f"{seconds:.1f}", f"{report['seconds']:.1f}")


def queries_again(data, folder):
    repeats(folder, "queries", "--input", head(data / "queries/trec_train.txt.gz", 20_000, folder))


def paraphrase_again(data, folder):
    files = ["--train", head(data / "qqp/train.tsv.gz", 20_000, folder), "--test", data / "qqp/bimpm_test.tsv.gz"]
    repeats(
        folder, "paraphrase", *files, "--set", "generation.beams=1", "--set", "generation.allow_copy=true", *UNCHECKED
    )


def main():
    parts = {part.__name__: part for part in (queries, paraphrase, queries_again, paraphrase_again)}
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the outputs and the homes")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.only:
            (folder := (given.keep or Path(scratch)) / name).mkdir(parents=True, exist_ok=True)
            print(f"\n{name}\n")
            parts[name](given.data.absolute(), folder)


if __name__ == "__main__":
    main()
