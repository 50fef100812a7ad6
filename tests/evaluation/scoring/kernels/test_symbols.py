import sys
from itertools import product

import jiwer
import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import CHRF
from sacrebleu.tokenizers.tokenizer_intl import TokenizerV14International
from sacrebleu.tokenizers.tokenizer_re import TokenizerRegexp
from sacrebleu.tokenizers.tokenizer_zh import TokenizerZh

from phrasemill.evaluation.scoring.kernels.boundaries import Split
from phrasemill.evaluation.scoring.kernels.symbols import characters, code_points, find_words, words

ORIGINALS = {
    Split.SPACES: str.split,
    Split.MTEVAL: lambda text: TokenizerRegexp()(f" {text} ").split(),
    Split.CHRF: CHRF()._remove_punctuation,
    Split.CHINESE: lambda text: TokenizerZh()(text).split(),
    Split.INTERNATIONAL: lambda text: TokenizerV14International()(text.rstrip()).split(),
    Split.CHARACTERS: lambda text: list("".join(text.split())),
    Split.JIWER: lambda text: jiwer.wer_default([text])[0],
    Split.ASCII: regex.compile("[a-z0-9]+").findall,
}
EVERY_CHARACTER = [chr(code) for code in range(sys.maxunicode + 1)]


def runs(symbols):
    return [run.tolist() for run in np.split(symbols.values, symbols.bounds[1:-1])]


def check(hypothesis, reference, split):
    ours, theirs = ORIGINALS[split](hypothesis), ORIGINALS[split](reference)
    expected = [[ours.index(word) + 1 if word in ours else 0 for word in text] for text in (ours, theirs)]
    assert runs(words(code_points([hypothesis, reference]), np.arange(2), split)) == expected


@pytest.mark.parametrize("split", ORIGINALS)
@given(data=st.data())
def test_words_are_numbered_by_their_first_place_in_the_hypothesis(texts, split, data):
    check(data.draw(texts), data.draw(texts), split)


def found(text, split):
    spans = find_words(code_points([text]), split)
    return [text[start:end] for start, end in zip(spans.starts.tolist(), spans.ends.tolist(), strict=True)]


@pytest.mark.parametrize("split", [Split.MTEVAL, Split.CHINESE, Split.INTERNATIONAL, Split.JIWER])
def test_every_short_run_of_digits_stops_and_spaces(split):
    for text in ("".join(each) for size in range(5) for each in product("a5.-$猫 \t", repeat=size)):
        assert found(text, split) == ORIGINALS[split](text), repr(text)


@pytest.mark.slow
@pytest.mark.parametrize(("split", "last"), [(Split.CHINESE, 0x20100), (Split.INTERNATIONAL, sys.maxunicode)])
def test_every_character_is_of_sacrebleus_kind(split, last):
    text = "".join(f"5{each}.5{each}a" for each in EVERY_CHARACTER[: last + 1])
    assert found(text, split) == ORIGINALS[split](text)


def test_unicode_words_keep_their_marks_and_unspaced_characters_stand_alone():
    expected = ["für", "हिन्दी", "мир", "2", "猫", "ね", "こ", "a", "b"]
    assert found("für हिन्दी, мир-2猫ねこ。a_b ❤️", Split.UNICODE) == expected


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
