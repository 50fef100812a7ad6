"""The small studies, and the best paraphrase recipe.

The parts share their jobs through PHRASEMILL_HOME, so a second call only prints the tables.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from timing import arguments, print_header, print_row

from phrasemill.client import Client
from phrasemill.flows.recipes.loading import load
from phrasemill.flows.running.runner import Runner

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


def result(client, plan, action, name):
    """Run one step of a study, and those that it needs."""
    (wanted,) = (step for step in plan.graph if (step.action, step.name) == (action, name))
    needed = {wanted}
    for step in reversed(list(plan.graph)):
        needed.update(step.needs if step in needed else [])
    with closing(Runner(client)) as runner:
        runner.run(needed)
        return runner.results[wanted]


def shown(ours, first):
    gap = ours.difference
    return f"{ours.score:.1f} ({ours.score - first.score:+.1f}; {gap.low:+.1f} to {gap.high:+.1f})"


def best(data, folder):
    """The study's BART for QQP is the model of `paraphrase-best`, so this only decodes it as that recipe does."""
    plan = load("study-paraphrase-small", {"data": str(data)})
    decoding = load("paraphrase-best", {"train": ["any"], "test": ["any"]}).recipe.generation
    print_header("Test set", "System", "BLEU", "TER", "METEOR", "Self-BLEU", "Copies, %")
    with Client() as client:
        tests = ["QQP", "QQP unseen"]
        model = result(client, plan, "train", "BART base 3 for QQP").model
        corpora = [result(client, plan, "clean", f"{test}, test").corpus for test in tests]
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
