"""The LSA figures of 100,000 queries against 10,000, with the fit, beside gensim; then all of `assess`."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1", RAYON_NUM_THREADS="1")

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from gensim import corpora, matutils, models, similarities, utils
from gensim.parsing.preprocessing import STOPWORDS
from timing import arguments, best_of, print_header, print_row

from phrasemill.client import Client
from phrasemill.client.wiring import serving
from phrasemill.core.lines import read_lines
from phrasemill.evaluation.assessment import lsa
from phrasemill.evaluation.assessment.queries import Queries, normal_form
from phrasemill.rpc.serving import Listening

WORD = re.compile(r"\w+(?:'\w+)*")
BATCH = 512


def ours(generated, real):
    generated, real = (Queries.split(normal_form(pl.Series(texts))) for texts in (generated, real))
    return [values.mean() for values in lsa.Index.fit(real, 200, seed=0).compare(generated)[:3]]


def gensim(generated, real, cosines):
    documents = [[word for word in WORD.findall(text.lower()) if word not in STOPWORDS] for text in real]
    counts = Counter(word for document in documents for word in document)
    dictionary = corpora.Dictionary([word for word in document if counts[word] > 1] for document in documents)
    bags = [dictionary.doc2bow(document) for document in documents]
    tfidf = models.TfidfModel(bags)
    weighted = list(tfidf[bags])
    lsi = models.LsiModel(weighted, id2word=dictionary, num_topics=200, random_seed=0)
    index = similarities.MatrixSimilarity(lsi[weighted], num_features=200, corpus_len=len(real))

    queries = [dictionary.doc2bow(WORD.findall(text.lower())) for text in generated]
    totals = np.zeros(3)
    for each in cosines(queries, tfidf, lsi, index):
        totals += each.sum() / len(real), np.count_nonzero(each > 0.7), np.count_nonzero(each > 0)
    return totals / len(generated)


def one_by_one(queries, tfidf, lsi, index):
    return (index[lsi[tfidf[query]]] for query in queries)


def batched(queries, tfidf, lsi, index):
    return (index[list(lsi[part])] for part in utils.grouper(tfidf[queries], BATCH))


def by_matrices(queries, tfidf, lsi, index):
    """gensim's models, without its conversions to lists of tuples."""
    for part in utils.grouper(tfidf[queries], BATCH):
        vectors = matutils.corpus2csc(part, lsi.num_terms).T @ lsi.projection.u
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        vectors[np.linalg.norm(vectors, axis=1) < 0.5] = 0
        yield vectors.astype(np.float32) @ index.index.T


def time_lsa(generated, real):
    ours(generated[:100], real[:100])
    print_header("LSA", "Seconds", "Times Phrasemill's", "Mean cosine", "Above 0.7", "Above 0")
    results = {
        "Phrasemill": best_of(3, lambda: ours(generated, real)),
        "gensim's models, with NumPy products": best_of(1, lambda: gensim(generated, real, by_matrices)),
        f"gensim, in batches of {BATCH}": best_of(1, lambda: gensim(generated, real, batched)),
        "gensim, query by query": best_of(1, lambda: gensim(generated, real, one_by_one)),
    }
    for name, (seconds, (cosine, close, positive)) in results.items():
        ratio = f"{seconds / results['Phrasemill'][0]:.1f}"
        print_row(name, f"{seconds:.2f}", ratio, f"{cosine:.6f}", f"{close:.3f}", f"{positive:,.1f}")


def time_assess(folder, address, generated, real, train):
    for name, texts in {"generated": generated, "real": real, "train": train}.items():
        (folder / f"{name}.txt").write_text("\n".join(texts), encoding="utf-8")
    command = [
        sys.executable,
        "-m",
        "phrasemill.cli",
        "assess",
        "generated.txt",
        "--real=real.txt",
        "--train=train.txt",
    ]
    with Client() as embedded, Client(address) as remote:
        embedded.assess(generated[:50], real[:50])
        for size in (0, 1000):
            options, setting = {"classifier_size": size}, f"--set=classifier_size={size}"
            ways = [
                lambda options=options: embedded.assess(generated, real, train=train, options=options),
                lambda options=options: remote.assess(generated, real, train=train, options=options),
                lambda setting=setting: subprocess.run(
                    [*command, setting], cwd=folder, check=True, capture_output=True
                ),
            ]
            sizes = " / ".join(f"{len(texts):,}" for texts in (generated, real, train))
            print_row(sizes, "yes" if size else "no", *(f"{best_of(1, way)[0]:.2f}" for way in ways))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["lsa", "assess"])
    given = parser.parse_args()
    train, test = (list(read_lines(given.data / f"queries/trec_{name}.txt.gz")) for name in ("train", "test"))
    if given.only != "assess":
        time_lsa(train[:100_000], test)
        print()
    if given.only != "lsa":
        print_header("Generated / real / train", "Classifier", "Client, s", "gRPC, s", "Command, s")
        with tempfile.TemporaryDirectory() as folder:
            os.environ["PHRASEMILL_HOME"] = folder
            with serving("evaluation", Listening(), warm=False) as (address, *_):
                time_assess(Path(folder), address, train[:200], test[:100], train[-600:])
                time_assess(Path(folder), address, train[:100_000], test, train[100_000:])


if __name__ == "__main__":
    main()
