import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics.lib_ter import translation_edit_rate

from phrasemill.evaluation.scoring.kernels.edits import fewest_edits
from phrasemill.evaluation.scoring.kernels.symbols import Split, code_points, words


def check(hypothesis, *references):
    texts = [[str(word) for word in text] for text in (hypothesis, *references)]
    groups = np.array([0, len(references)])
    symbols = words(code_points([" ".join(text) for text in texts]), groups, Split.SPACES)
    assert fewest_edits(symbols, groups)[0] == min(translation_edit_rate(texts[0], each)[0] for each in texts[1:])


def disturbed(text, rng, changes):
    text = list(text)
    for _ in range(changes):
        start = rng.randrange(len(text))
        phrase = text[start : start + rng.randint(1, 12)]
        del text[start : start + len(phrase)]
        at = rng.randint(0, len(text))
        text[at:at] = rng.choice([phrase, phrase, phrase * 2, ["other"]])
    return text


@settings(max_examples=300)
@given(st.lists(st.lists(st.integers(0, 4), max_size=14), min_size=2, max_size=4))
def test_short_texts_with_many_ties(texts):
    check(*texts)


@pytest.mark.parametrize("size", [24, 25, 26, 40, 63, 64, 65, 90])
@pytest.mark.parametrize("vocabulary", [30, 1000])
def test_moved_phrases_on_both_sides_of_the_band_and_the_machine_word(size, vocabulary):
    rng = random.Random(size)
    reference = rng.choices(range(vocabulary), k=size)
    check(disturbed(reference, rng, 3), reference)


@pytest.mark.parametrize("extra", [23, 24, 25, 26, 27, 34])
def test_a_best_path_that_leaves_the_band(extra):
    shared, padding = list(range(30)), ["x"] * extra
    check(padding + shared, shared + ["y"] * extra)
    check(shared + padding, ["y"] * extra + shared)


@pytest.mark.parametrize(("n", "m"), [(1, 50), (1, 51), (1, 64), (2, 101), (3, 400), (400, 3), (120, 1), (5, 60)])
def test_very_unequal_lengths(n, m):
    rng = random.Random(n + m)
    check(rng.choices(range(12), k=n), rng.choices(range(12), k=m))
    check(["x"] * n, ["y"] * m)


@pytest.mark.parametrize("size", [22, 30, 70])
def test_the_search_stops_after_a_thousand_candidates(size):
    rng = random.Random(size)
    check(rng.choices("ab", k=size), rng.choices("ab", k=size))
    check("a" * (size // 2) + "b" * (size // 2), "b" * (size // 2) + "a" * (size // 2))
