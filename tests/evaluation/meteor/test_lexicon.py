"""Stems and synonyms."""

import gzip
import subprocess

import pytest

from phrasemill.evaluation.meteor.lexicon import Lexicon


@pytest.fixture(scope="module")
def lexicon(english):
    return Lexicon(english, ["the", "cat"])


@pytest.mark.parametrize(("word", "base"), [("geese", "goose"), ("cars", "car"), ("wider", "wide")])
def test_a_word_has_the_synsets_of_its_base(lexicon, word, base):
    assert set() < set(lexicon.synsets(base)) <= set(lexicon.synsets(word))


@pytest.mark.parametrize(("word", "other"), [("as", "a"), ("boss", "bos")])
def test_short_words_and_a_double_s_are_not_plurals(lexicon, word, other):
    assert not set(lexicon.synsets(other)) <= set(lexicon.synsets(word))


def test_a_vocabulary(lexicon):
    vocabulary = lexicon.vocabulary(["cat", "the", "cats", "x" * 100])
    assert vocabulary.stem.tolist() == [0, 1, 0, 2]
    assert vocabulary.is_function.tolist() == [False, True, False, False]
    assert vocabulary.table_word.tolist() == [1, 0, -1, -1]


def test_the_stemmer_is_the_old_snowball(lexicon):
    assert lexicon.vocabulary(["university", "universe"]).stem.tolist() == [0, 0]


@pytest.mark.slow
def test_half_a_million_words_share_stems_as_in_the_jar(lexicon, java, data):
    text = gzip.decompress((data / "words/words.txt.gz").read_bytes()).lower()
    words = list(dict.fromkeys(text.decode().split()))
    stems = subprocess.check_output([*java, "Stemmer", "english"], input="\n".join(words).encode())
    known = {}
    expected = [known.setdefault(stem, len(known)) for stem in stems.split()]
    assert lexicon.vocabulary(words).stem.tolist() == expected
