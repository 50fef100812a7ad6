import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import CHRF
from sacrebleu.tokenizers.tokenizer_re import TokenizerRegexp

from phrasemill.evaluation.scoring.kernels.symbols import Split, characters, code_points, words

ORIGINALS = {
    Split.SPACES: str.split,
    Split.MTEVAL: lambda text: TokenizerRegexp()(f" {text} ").split(),
    Split.CHRF: CHRF()._remove_punctuation,
}
EVERY_CHARACTER = [chr(code) for code in range(sys.maxunicode + 1)]


def runs(symbols):
    return [run.tolist() for run in np.split(symbols.values, symbols.bounds[1:-1])]


def check(hypothesis, reference, split):
    ours, theirs = ORIGINALS[split](hypothesis), ORIGINALS[split](reference)
    expected = [[ours.index(word) + 1 if word in ours else 0 for word in text] for text in (ours, theirs)]
    assert runs(words(code_points([hypothesis, reference]), np.arange(2), split)) == expected


@pytest.mark.parametrize("split", Split)
@given(data=st.data())
def test_words_are_numbered_by_their_first_place_in_the_hypothesis(texts, split, data):
    check(data.draw(texts), data.draw(texts), split)


@given(st.text("a5.,- ", max_size=14))
def test_13a_on_runs_of_digits_and_stops(text):
    check(text, " ".join(ORIGINALS[Split.MTEVAL](text)), Split.MTEVAL)


def test_words_that_differ_only_where_the_hash_does_not_look_stay_apart():
    similar = [f"x{a}xxxxxxxx{b}x" for a in "abcdefgh" for b in "abcdefgh"]
    check(" ".join(similar[:40]), " ".join(similar), Split.SPACES)


def test_white_space_is_pythons():
    text = "".join(EVERY_CHARACTER)
    assert characters(code_points([text]), keep_spaces=False).values.tolist() == list(map(ord, "".join(text.split())))


def test_each_text_is_lowered_by_itself():
    texts = ["ΟΔΟΣ", "Αİ", "X"]
    assert runs(code_points(texts, lowercase=True)) == [list(map(ord, text.lower())) for text in texts]


def test_lowering_twice_changes_nothing():
    """sacreBLEU lowers TER's references twice, and we do it once."""
    lowered = " ".join(EVERY_CHARACTER).lower()
    assert lowered.lower() == lowered
