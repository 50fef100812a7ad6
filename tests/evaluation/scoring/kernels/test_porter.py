import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.stem.porter import PorterStemmer

from phrasemill.core.lines import read_lines
from phrasemill.evaluation.scoring.kernels import porter
from phrasemill.evaluation.scoring.kernels.boundaries import Split
from phrasemill.evaluation.scoring.kernels.symbols import code_points, find_words

PIECES = [*"aeyybltswxz19", *re.findall("[a-z]+", " ".join(porter._STEPS).replace("|", "")), "ed", "eed", "ied", "ing"]


def stems(words):
    codes, starts, ends, _ = porter.stemmed(find_words(code_points(words), Split.SPACES))
    text = codes.tobytes().decode("utf-32-le")
    return [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def check(words):
    stem = PorterStemmer().stem
    assert stems(words) == [stem(word) if len(word) > 3 else word for word in words]


@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join), min_size=1, max_size=40))
def test_equals_nltk(words):
    check(words)


def test_every_pair_of_suffixes():
    check([start + one + two for start in ("", "tab") for one in PIECES for two in PIECES[::3]])


@pytest.mark.slow
def test_real_words(data):
    check(re.findall("[a-z0-9]+", " ".join(read_lines(data / "words/words.txt.gz")).lower())[::10])


def test_words_beyond_ascii_stay_whole():
    assert stems(["cafés", "кошки", "cats"]) == ["cafés", "кошки", "cat"]
