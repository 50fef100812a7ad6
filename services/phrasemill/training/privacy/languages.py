"""Detects a log's languages, to choose the public word lists whose words are not treated as secret."""

from collections.abc import Sequence

import polars as pl

from phrasemill.text import chinese, listed, ngrams
from phrasemill.text.language import main_language
from phrasemill.text.word_lists import LANGUAGES, listed_words

AUTO, DEFAULT = "auto", "en"
_LEAST_GAIN = 0.04
"""The share of the log's words that a further list must cover, since each list also makes more names public."""
_EVERYDAY = 30_000
"""Only so many of a list's commonest words count towards its gain. The long lists hold much English, and many names."""
_SAMPLE = 100_000


def named(languages: Sequence[str]) -> list[str]:
    """The word lists that the user named, or else English. This does not look at the log, as epsilon requires."""
    return [each for each in languages if each in LANGUAGES] or [DEFAULT]


def main(texts: pl.Series | None, languages: Sequence[str]) -> str:
    """The first language that the user named, or else that of `texts`. Under epsilon, there are none to look at."""
    named_first = next((each for each in languages if each != AUTO), None)
    return named_first or (DEFAULT if texts is None else main_language(texts))


def of_log(texts: pl.Series, languages: Sequence[str]) -> list[str]:
    """The named lists and, with `auto`, those that cover enough more of the log's words. The main one comes first."""
    sample = texts.gather_every(1 + len(texts) // _SAMPLE).to_frame("text")
    words = ngrams.words(sample)["ngram"]
    chosen, left = named(languages), words
    for language in chosen:
        left = left.filter(~left.is_in(listed.of_language(language).implode()))
    while AUTO in languages and len(left) > _LEAST_GAIN * len(words):
        gain, language = max((_covered(left, each), each) for each in LANGUAGES if each not in chosen)
        if gain <= _LEAST_GAIN * len(words):
            break
        chosen.append(language)
        left = left.filter(~left.is_in(listed.of_language(language).implode()))
    is_chinese = chinese.LANGUAGE in languages or (AUTO in languages and main_language(texts) == chinese.LANGUAGE)
    return [chinese.LANGUAGE] * is_chinese + sorted(chosen, key=lambda language: -_covered(words, language))


def _covered(words: pl.Series, language: str) -> int:
    return int(words.is_in(listed_words(language)[:_EVERYDAY]).sum())
