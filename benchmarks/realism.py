"""Realism: `phrasemill run queries` with default settings, judged against real queries that the run never read.

Its jobs are kept under PHRASEMILL_HOME, so a run that was stopped continues.
"""

import gzip
import json
import random
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import realism_judge
from privacy_log import found_in, planted_log, trec
from timing import arguments, print_header, print_row

from phrasemill.client import Client

COUNT, BLIND = 2000, 200
RUNS = ("trec", "trec-epsilon", "homedepot", "chinese")


def table_rows(data, name):
    lines = gzip.decompress((data / f"queries/{name}.tsv.gz").read_bytes()).decode().splitlines()
    return [line.split("\t") for line in lines[1:]]


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def prepare(name, data, folder):
    """The run's flags, the real queries to judge against, the planted secrets, and any catalogue's titles."""
    if name.startswith("trec"):
        rows, secrets = planted_log(data, 100_000, 250)
        log = write(folder / "trec.tsv", ["user\tquery", *(f"{user}\t{query}" for user, query in rows)])
        return ["--input", log, *(["--epsilon", "8"] if "epsilon" in name else [])], trec(data, "test"), secrets, None
    rows = table_rows(data, "homedepot_judged" if name == "homedepot" else "multicpr_ecom_zh")
    queries = list(dict.fromkeys(row[0] for row in rows))
    random.Random(0).shuffle(queries)
    flags, titles = ["--input", write(folder / f"{name}.txt", queries[:-COUNT])], None
    if name == "homedepot":
        titles = list(dict.fromkeys(row[2] for row in rows))
        flags += ["--catalog", write(folder / "titles.txt", titles)]
    return flags, queries[-COUNT:], {}, titles


def run(flags, out):
    """Run the flow, and return the processor's minutes. With one thread, those are its minutes on an idle core."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "phrasemill.cli", "run", "queries", "--count", str(COUNT), "--out", out, *flags]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / 60


def no_results(queries, titles):
    """The share that finds nothing in a strict AND index. It shares no code with the index that selection uses."""
    index = {}
    for number, title in enumerate(titles):
        for word in re.findall(r"\w+", title.lower()):
            index.setdefault(word, set()).add(number)
    postings = ([index.get(word, set()) for word in re.findall(r"\w+", query.lower())] for query in queries)
    return sum(not (each and set.intersection(*each)) for each in postings) / len(queries)


def write_blind_sheet(generated, real, folder):
    """Shuffled queries to rate, and apart from them, which are real."""
    rows = [(query, "generated") for query in generated[:BLIND]] + [(query, "real") for query in real[-BLIND:]]
    random.Random(0).shuffle(rows)
    write(folder / "blind.txt", (f"{number}\t{query}" for number, (query, _) in enumerate(rows)))
    (folder / "blind-key.json").write_text(json.dumps([kind for _, kind in rows]))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--out", type=Path, help="keep the logs, the runs' folders and a sheet for blind rating here")
    parser.add_argument("--judge", type=Path, metavar="FILE", help="judge these queries, in place of a run's")
    given = parser.parse_args()
    assess_judges = ("classifier_auc", "character_auc", "language_model_auc")
    print_header("Run", "CPU minutes", *assess_judges, *realism_judge.MODELS, "No results; real", "Secrets found")
    with tempfile.TemporaryDirectory() as scratch, Client() as client:
        (folder := given.out or Path(scratch)).mkdir(exist_ok=True)
        for name in given.only:
            flags, real, secrets, titles = prepare(name, given.data, folder)
            minutes = "" if given.judge else f"{run(flags, folder / name):.1f}"
            generated = (given.judge or folder / name / "queries.txt").read_text("utf-8").splitlines()
            if name == "trec" and not given.judge:
                write_blind_sheet(generated, real, folder)
            assessed = client.assess(generated, real, options={"classifier_size": COUNT})
            figures = {each.name: each.generated for each in assessed.figures}
            is_english = name != "chinese"
            print_row(
                name,
                minutes,
                *(f"{figures[each]:.3f}" for each in assess_judges),
                *(
                    f"{realism_judge.judge(model, generated, real[:COUNT]):.3f}" if is_english else ""
                    for model in realism_judge.MODELS
                ),
                f"{no_results(generated, titles):.1%}; {no_results(real, titles):.1%}" if titles else "",
                len(found_in(folder / name, secrets)) if secrets and not given.judge else "",
            )


if __name__ == "__main__":
    main()
