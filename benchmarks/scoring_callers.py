"""Scoring where callers meet it, on one core: through JSON, one segment a call, and from a new server."""

import http.client
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from itertools import chain, cycle, islice, product
from urllib.parse import urlsplit

import sacrebleu
import scoring_data
from timing import arguments, best_of, print_header, print_row

from phrasemill.client import Client
from phrasemill.dropin import sacrebleu as dropin

ORIGINALS = {"bleu": sacrebleu.BLEU, "chrf": sacrebleu.CHRF, "ter": sacrebleu.TER}
SEGMENTS, SINGLE_SEGMENTS = 20_000, 1_000


def texts(data):
    """Hypotheses and references. News has too few lines, so each system's follow the last one's."""
    questions, (duplicates,) = scoring_data.qqp(data)
    systems, references = scoring_data.wmt22(data)
    news = chain(*systems.values(), references[1], references[0])
    return {
        "QQP": (questions[:SEGMENTS], duplicates[:SEGMENTS]),
        "WMT22": (list(islice(news, SEGMENTS)), list(islice(cycle(references[0]), SEGMENTS))),
    }


@contextmanager
def server(**variables):
    """Yields a function that scores through JSON, as a caller with only the standard library would."""
    command = [sys.executable, "-m", "phrasemill.cli", "serve", "evaluation", "--port", "0", "--http-port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, env=os.environ | variables, **pipes) as process:
        try:
            yield partial(post, urlsplit(process.stdout.readline().split()[-1]).netloc)
        finally:
            process.terminate()


def post(address, name, hypotheses, references):
    request = {"segments": {"hypotheses": hypotheses, "references": references}, "options": {"metrics": [name]}}
    connection, headers = http.client.HTTPConnection(address), {"Content-Type": "application/json"}
    connection.request("POST", "/phrasemill.v1.EvaluationService/Score", json.dumps(request).encode(), headers)
    return json.load(connection.getresponse())["scores"][name]["score"]


def time_json(corpora):
    print_header("Through JSON", "20,000 segments of", "sacreBLEU, ms", "Phrasemill, ms", "Speed-up")
    with server() as score:
        for name in ("bleu", "chrf"):
            for label, (hypotheses, references) in corpora.items():
                fast, ours = best_of(10, partial(score, name, hypotheses, references))
                slow, theirs = best_of(2, lambda: ORIGINALS[name]().corpus_score(hypotheses, [references]))  # noqa: B023
                assert abs(ours - theirs.score) < 1e-9
                print_row(name, label, f"{slow * 1e3:,.0f}", f"{fast * 1e3:.0f}", f"{slow / fast:.0f}×")


def single_scorers(name, client):
    """Ways to score one segment. Each is made anew for each run, so that sacreBLEU's tokenizer has an empty cache."""

    def function(module):
        return getattr(module, f"sentence_{name}")

    def method(module):
        return getattr(module, name.upper())(**{"effective_order": True} if name == "bleu" else {}).sentence_score

    return {
        "sacreBLEU's function": partial(function, sacrebleu),
        "Its class": partial(method, sacrebleu),
        "Drop-in function": partial(function, dropin),
        "Drop-in class": partial(method, dropin),
        "`Client.score`": lambda: lambda hypothesis, group: client.score([hypothesis], [group], [name])[name],
    }


def time_calls(corpora):
    """The scorers take turns, so that a change in the machine's speed touches them alike."""
    with Client() as client:
        print_header("One segment a call, µs", "Text", *single_scorers("bleu", client))
        for name, (label, (hypotheses, references)) in product(ORIGINALS, corpora.items()):
            pairs = list(zip(hypotheses[:SINGLE_SEGMENTS], references, strict=False))
            makers, runs = single_scorers(name, client).values(), []
            for _ in range(3 if name == "ter" else 9):
                runs.append([best_of(1, partial(score_each, make(), pairs)) for make in makers])
            assert runs[0][0][1] == runs[0][2][1] == runs[0][3][1]
            times = [min(seconds for seconds, _ in each) * 1e6 / len(pairs) for each in zip(*runs, strict=True)]
            peers = [times[0], times[1], times[0]]
            ours = (f"{taken:.0f} ({peer / taken:.2f}×)" for taken, peer in zip(times[2:], peers, strict=True))
            print_row(name, label, f"{times[0]:,.0f}", f"{times[1]:,.0f}", *ours)


def score_each(score, pairs):
    return [round(score(hypothesis, [reference]).score, 9) for hypothesis, reference in pairs]


def time_first_answer():
    print_header("A new server's first BLEU", "Seconds")
    with tempfile.TemporaryDirectory() as cache:
        for label in ("With no compiled kernel", "With the kernels of an earlier start"):
            start = time.perf_counter()
            with server(NUMBA_CACHE_DIR=cache, PHRASEMILL_CACHE=cache) as score:
                assert score("bleu", ["book a table for two"], ["book a table for two people"]) > 0
                print_row(label, f"{time.perf_counter() - start:.1f}")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--parts", nargs="+", choices=["json", "calls", "start"], default=["json", "calls", "start"])
    given = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):  # The servers inherit it, so they share the core with their caller.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    corpora = texts(given.data)
    parts = {"json": partial(time_json, corpora), "calls": partial(time_calls, corpora), "start": time_first_answer}
    for name in given.parts:
        parts[name]()
        print()


if __name__ == "__main__":
    main()
