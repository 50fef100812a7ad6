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
from itertools import chain, cycle, islice
from urllib.parse import urlsplit

import sacrebleu
import scoring_data
from timing import arguments, best_of, print_header, print_row

ORIGINALS = {"bleu": sacrebleu.BLEU, "chrf": sacrebleu.CHRF, "ter": sacrebleu.TER}
SEGMENTS = 20_000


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
    parts = {"json": partial(time_json, corpora), "start": time_first_answer}
    for name in given.parts:
        parts[name]()
        print()


if __name__ == "__main__":
    main()
