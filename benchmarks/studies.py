"""The small studies, the test of staged pre-training, and the best paraphrase recipe.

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


def study(name, data, folder, *flags):
    command = [sys.executable, "-m", "phrasemill.cli", "run", name, "--data", data, "--out", folder / name, "--json"]
    report = json.loads(subprocess.check_output([*command, *flags]))
    print((folder / name / "tables.md").read_text(encoding="utf-8"))
    print(f"{sum(stage['seconds'] for stage in report['stages']):.0f} s in updates")


def queries(data, folder):
    study("study-queries-small", data, folder)


def paraphrases(data, folder):
    study("study-paraphrase-small", data, folder)


def stages(data, folder):
    study("study-stages", data, folder, "--steps", "1200")


def train_on_qqp(client, data, settings):
    """The result of `paraphrase-best`'s training, and its recipe. Only the steps that the training needs are run."""
    files = {"train": "train", "dev": "bimpm_dev", "test": "bimpm_test"}
    plan = load("paraphrase-best", {key: [f"{data}/qqp/{name}.tsv.gz"] for key, name in files.items()} | settings)
    (training,) = (step for step in plan.graph if step.action == "train")
    needed = {training}
    for step in reversed(list(plan.graph)):
        needed.update(step.needs if step in needed else [])
    with closing(Runner(client)) as runner:
        runner.run(needed)
        return runner.results[training], plan.recipe


def shown(ours, first):
    gap = ours.difference
    return f"{ours.score:.1f} ({ours.score - first.score:+.1f}; {gap.low:+.1f} to {gap.high:+.1f})"


def best(data, folder):
    """`paraphrase-best` against copying, on QQP's test pairs and on those with neither question in training."""
    print_header("Test set", "System", "BLEU", "TER", "METEOR", "Self-BLEU", "Copies, %")
    with Client() as client:
        tests = ["bimpm_test", "test_unseen"]
        trained, recipe = train_on_qqp(client, data, {})
        corpora = [client.clean_pairs([data / f"qqp/{test}.tsv.gz"], {"test_set": True}).corpus for test in tests]
        made = client.rows(client.paraphrase_corpus(trained.model, corpora[0], recipe.generation).corpus)
        found = {row[0]: (texts or [""])[0] for row, texts in zip(client.rows(corpora[0]), made, strict=True)}
        for test, corpus in zip(tests, corpora, strict=True):  # The unseen pairs are among the test pairs.
            sources, references = zip(*((row[0], row[1:]) for row in client.rows(corpus)), strict=True)
            systems = {"copy": sources, "ours": [found[source] for source in sources]}
            copy, ours = client.compare(systems, references, sources=sources, options=SCORING).values()
            print_row(test, "Copying", *(f"{copy[name].score:.1f}" for name in METRICS), 100, 100)
            own = (f"{ours[name].score:.1f}" for name in ("self_bleu", "copy_rate"))
            print_row(test, "BART base", *(shown(ours[name], copy[name]) for name in METRICS), *own)


def main():
    parts = {part.__name__: part for part in (queries, paraphrases, stages, best)}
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
