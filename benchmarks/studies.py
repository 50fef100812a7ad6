"""The small studies, and the best paraphrase recipe.

The parts share their jobs through PHRASEMILL_HOME, so a second call only prints the tables.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import arguments, print_header, print_row

from phrasemill.client import Client
from phrasemill.flows.recipe import load
from phrasemill.flows.study.recipe import plan_of

METRICS = ["bleu", "ter", "meteor"]
SCORING = {"metrics": METRICS, "meaning": False}


def study(name, data, folder):
    command = [sys.executable, "-m", "phrasemill.cli", "run", name, "--data", data, "--out", folder / name, "--json"]
    report = json.loads(subprocess.check_output(command))
    print((folder / name / "tables.md").read_text(encoding="utf-8"))
    print(f"{sum(stage['seconds'] for stage in report['stages']):.0f} s in updates")


def queries(data, folder):
    study("study-queries-small", data, folder)


def paraphrases(data, folder):
    study("study-paraphrase-small", data, folder)


def result(client, recipe, step, name):
    """One piece of a study, and what it needs."""
    (wanted,) = (work for work in plan_of(recipe).graph if (work.function.__name__, work.name) == (step, name))
    results = {}

    def run(work):
        for each in work.needs:
            if each not in results:
                run(each)
        results[work] = work.run(client, results)

    run(wanted)
    return results[wanted]


def shown(ours, first):
    gap = ours.difference
    return f"{ours.score:.1f} ({ours.score - first.score:+.1f}; {gap.low:+.1f} to {gap.high:+.1f})"


def best(data, folder):
    """The study's BART for QQP is the model of `paraphrase-best`, so this only decodes it as that recipe does."""
    recipe = load("study-paraphrase-small", {"data": str(data)})
    decoding = load("paraphrase-best", {"train": ["any"], "test": ["any"]}).generation
    print_header("Test set", "System", "BLEU", "TER", "METEOR", "Self-BLEU", "Copies, %")
    with Client() as client:
        tests = ["QQP", "QQP unseen"]
        model = result(client, recipe, "train", "BART base 3 for QQP").model
        corpora = [result(client, recipe, "clean", f"{test}, test").corpus for test in tests]
        made = client.rows(client.paraphrase_corpus(model, corpora[0], decoding).corpus)
        found = {row[0]: (texts or [""])[0] for row, texts in zip(client.rows(corpora[0]), made, strict=True)}
        for test, corpus in zip(tests, corpora, strict=True):  # The unseen pairs are among the test pairs.
            sources, references = zip(*((row[0], row[1:]) for row in client.rows(corpus)), strict=True)
            systems = {"copy": sources, "ours": [found[source] for source in sources]}
            copy, ours = client.compare(systems, references, sources=sources, options=SCORING).values()
            print_row(test, "Copying", *(f"{copy[name].score:.1f}" for name in METRICS), 100, 100)
            own = (f"{ours[name].score:.1f}" for name in ("self_bleu", "copy_rate"))
            print_row(test, "BART base", *(shown(ours[name], copy[name]) for name in METRICS), *own)


def main():
    parts = {part.__name__: part for part in (queries, paraphrases, best)}
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the studies' outputs")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.only:
            print(f"\n{name}\n")
            parts[name](given.data.absolute(), given.keep or Path(scratch))


if __name__ == "__main__":
    main()
