"""Times METEOR against the warm Meteor 1.5 jar, on one thread, from strings to the corpus score.

python benchmarks/meteor.py DATA
"""

import gzip
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from timing import arguments, best_of, print_header, print_row

from phrasemill.client import Client
from phrasemill.evaluation.meteor import aggregate, resources, scorer, statistics

Job = tuple[list[str], list[list[str]]]

START = "from phrasemill.evaluation.meteor import *; aggregate(statistics(['a cat'], [['the cats']]))"
MILLION = """
import time
from phrasemill.evaluation.meteor import statistics
from meteor import Path, lines
pairs = [line.split("\\t") for line in lines(Path({data!r}) / "qqp/train.tsv.gz")[:10_000]]
began = time.perf_counter()
for batch in range(100):
    statistics([f"{{a}} w{{batch}}x{{n}}" for n, (a, _) in enumerate(pairs)], [[b] for _, b in pairs])
peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
print(f"A million segments, each with a new word: {{time.perf_counter() - began:.0f}} s, peak {{peak:.0f}} MB")
"""


def lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().removesuffix("\n").split("\n")


def jobs(data: Path) -> Iterator[tuple[str, Job]]:
    pairs = [line.split("\t") for line in lines(data / "qqp/train.tsv.gz")[:20_000]]
    yield "QQP, 1 reference", ([pair[0] for pair in pairs], [pair[1:] for pair in pairs])

    images = defaultdict(list)
    for note in json.loads(gzip.decompress((data / "coco/captions_val2017.json.gz").read_bytes()))["annotations"]:
        images[note["image_id"]].append(note["caption"].replace("\n", " "))
    yield "COCO, 4 references", ([group[0] for group in images.values()], [group[1:5] for group in images.values()])

    # WMT22 has two references, so two other systems' outputs make up the four.
    hypotheses, *others = (
        lines(data / f"wmt22/generaltest2022.de-en.{name}.en.gz")
        for name in ("hyp.Online-B", "ref.A", "ref.B", "hyp.Online-W", "hyp.PROMT")
    )
    yield "WMT22, 1 reference", (hypotheses, [[text] for text in others[0]])
    yield "WMT22, 4 references", (hypotheses, [list(group) for group in zip(*others, strict=True)])


def ours(job: Job) -> float:
    return float(aggregate(statistics(*job).sum(0)))


def ask(jar: subprocess.Popen[bytes], request: str, replies: int) -> list[str]:
    """Use the jar's line-by-line mode, pipelined so that it never waits for us."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(jar.stdin.write, request.encode())
        pool.submit(jar.stdin.flush)
        return [jar.stdout.readline().decode().strip() for _ in range(replies)]


def theirs(jar: subprocess.Popen[bytes], job: Job) -> list[str]:
    """Return the jar's statistics. It is not charged for parsing them again to give a score."""
    request = "".join(" ||| ".join(["SCORE", *group, text]) + "\n" for text, group in zip(*job, strict=True))
    return ask(jar, request, len(job[0]))


def on_new_words(job: Job) -> float:
    scorer._shared_scorer.cache_clear()
    ours((["a"], [["b"]]))
    return best_of(1, partial(ours, job))[0]


def compare(data: Path, client: Client) -> None:
    command = ["java", "-Xms2G", "-Xmx2G", "-XX:+UseParallelGC", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-jar"]
    command += [str(resources.locate(resources.JAR)), "-", "-", "-stdio", "-l", "en", "-norm"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as jar:
        print(f"The jar starts in {best_of(1, lambda: theirs(jar, (['a'], [['b']])))[0]:.1f} s\n")
        print_header("Text", "Segments", "Warm jar, ms", "Phrasemill, ms", "On new words, ms", "Client, ms")
        for name, job in jobs(data):
            peer, rows = best_of(3, partial(theirs, jar, job))
            expected = 100 * float(ask(jar, " ||| ".join(["EVAL", *rows]) + "\n", len(rows) + 1)[-1])
            cold = min(on_new_words(job) for _ in range(3))
            warm, score = best_of(3, partial(ours, job))
            called, _ = best_of(3, partial(client.score, *job, metrics=["meteor"]))
            assert abs(score - expected) < 1e-3  # not 0: in one QQP pair the jar takes "f1" for "do"
            cells = (f"{1000 * seconds:,.0f} ({peer / seconds:.1f}×)" for seconds in (warm, cold, called))
            print_row(name, f"{len(job[0]):,}", f"{1000 * peer:,.0f}", *cells)


def main() -> None:
    data = arguments(__doc__).parse_args().data.absolute()
    seconds, _ = best_of(200, partial(ours, (["a cat sat"], [["the cats sit"]])))
    print(f"One short pair takes {1000 * seconds:.2f} ms")
    seconds, _ = best_of(3, partial(subprocess.run, [sys.executable, "-c", START], check=True))
    print(f"A new process has its first score in {seconds:.2f} s")
    with Client() as client:
        compare(data, client)
    subprocess.run([sys.executable, "-c", MILLION.format(data=str(data))], check=True, cwd=Path(__file__).parent)


if __name__ == "__main__":
    main()
