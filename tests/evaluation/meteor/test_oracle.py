"""Every statistic and score equals the Meteor 1.5 jar's, on real and on generated text."""

import gzip
import json
import random
import re
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.evaluation.meteor import aggregate, statistics
from phrasemill.evaluation.meteor.formula import CHUNKS

pytestmark = pytest.mark.slow

# Few words, related in every way, so that matches overlap and paths tie.
WORDS = """the the a of in to is are was be , . run runs running ran big large larger great car cars automobile
not no don't cannot can able order so that as well also and lot many much"""
TANGLE = WORDS.split()


def confused(hypothesis, references):
    """Tell whether the texts hold two words that the jar takes for one, as their Java hashes are equal."""
    one, other = (set(re.findall(r"\w+", text.lower())) for text in (hypothesis, " ".join(references)))
    return any(a in one and b in other for pair in [("f1", "do"), ("v1", "to")] for a, b in (pair, pair[::-1]))


def assert_same(jar, hypotheses, references):
    theirs, ours = jar.statistics(hypotheses, references), statistics(hypotheses, references)
    expected = theirs[:, : CHUNKS + 1].copy()
    whole = (theirs[:, -2:] == theirs[:, :2]).all(axis=1) & (theirs[:, CHUNKS] == 1)
    expected[whole, CHUNKS] = 0
    same = (ours == expected).all(axis=1)
    assert [n for n in np.flatnonzero(~same) if not confused(hypotheses[n], references[n])] == []
    ours, theirs = ours[same], theirs[same]
    segments, corpus = jar.scores(theirs)
    np.testing.assert_allclose(aggregate(ours), segments, rtol=0, atol=1e-11)
    assert aggregate(ours.sum(0)) == pytest.approx(corpus, abs=1e-11)


def lines(path):
    return gzip.decompress(path.read_bytes()).decode().removesuffix("\n").split("\n")


def test_wmt22(jar, data):
    references = list(zip(*map(lines, sorted(data.glob("wmt22/*.ref.*"))), strict=True))
    systems = sorted(data.glob("wmt22/*.hyp.*"))
    assert len(systems) == 9
    for system in systems:
        assert_same(jar, lines(system), references)


@pytest.mark.parametrize(
    ("name", "column"),
    [("test_unseen", 0), ("train", 0), ("train_extra_lowercase", 0), ("bimpm_dev", 1), ("bimpm_test", 1)],
)
def test_qqp(jar, data, name, column):
    rows = [line.split("\t") for line in lines(data / f"qqp/{name}.tsv.gz")]
    assert_same(jar, [row[column] for row in rows], [[row[column + 1]] for row in rows])


@pytest.mark.parametrize("name", ["val2017", "train2017_subset_train", "train2017_subset_dev"])
def test_coco(jar, data, name):
    images = defaultdict(list)
    with gzip.open(data / f"coco/captions_{name}.json.gz") as file:
        for note in json.load(file)["annotations"]:
            images[note["image_id"]].append(note["caption"].replace("\n", " "))
    groups = list(images.values())
    assert_same(jar, [group[0] for group in groups], [group[1:] for group in groups])


sentences = st.lists(st.sampled_from(TANGLE), max_size=25).map(" ".join)


@given(st.lists(st.tuples(sentences, st.lists(sentences, min_size=1, max_size=3)), min_size=1))
def test_any_tangle_of_related_words(jar, segments):
    assert_same(jar, *zip(*segments, strict=True))


@pytest.mark.parametrize(("count", "longest"), [(3000, 12), (300, 70), (10, 300)])
def test_crowded_beams_and_tied_references(jar, count, longest):
    chance = random.Random(longest)

    def sentence():
        return " ".join(chance.choices(TANGLE, k=chance.randint(1, longest)))

    hypotheses = [sentence() for _ in range(count)]
    assert_same(jar, hypotheses, [[sentence(), sentence(), sentence()] for _ in hypotheses])


def test_any_tangle_of_punctuation(jar):
    marks = [*"aabsXA15..,,''--    `\u2018\u2019\u201c\u201d\u2013\u2014\"éÉ\xa0\t$Σİ\u2028😀"]
    marks += ["No", "Mr", "e.g", ". ", "pp", "a\x0ba", "a\x01a"]
    chance = random.Random(0)
    texts = ["".join(chance.choices(marks, k=chance.randint(0, 12))) for _ in range(20_000)]
    assert_same(jar, texts, [[" ".join(text)] for text in texts])
