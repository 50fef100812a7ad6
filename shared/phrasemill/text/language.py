"""Names the main language of a log, so that models and word lists can be chosen to suit it."""

import functools

import polars as pl

from phrasemill.text import ngrams
from phrasemill.text.word_lists import listed_words

ENGLISH = "en"

_SAMPLE = 5_000
_KANA = r"[\p{Hiragana}\p{Katakana}]"
_SCRIPTS = {
    "zh": r"\p{Han}",
    "ko": r"\p{Hangul}",
    "th": r"\p{Thai}",
    "ru": r"\p{Cyrillic}",
    "ar": r"\p{Arabic}",
    "el": r"\p{Greek}",
    "he": r"\p{Hebrew}",
    "hi": r"\p{Devanagari}",
}
_IN_LATIN_SCRIPT = ("de", "es", "eu", "fr", "it", "lv", "nl", "pt")
_EVERYDAY = 30_000
"""Only so many of the commonest English words count as English, since the whole list holds many foreign ones."""
_LEAST_GAIN = 0.15
"""The share of a log's words that are not English and are in another language's list, for it to be that language."""


def main_language(texts: pl.Series) -> str:
    """An ISO 639-1 code, from the texts' script or else from word lists. It is English if nothing says otherwise.

    A script stands for its commonest language, so Ukrainian gives `ru`.
    """
    sample = texts.gather_every(1 + len(texts) // _SAMPLE)
    if sample.str.contains(_KANA).sum() > len(sample) / 5:  # Japanese has many queries in Han characters alone.
        return "ja"
    for language, script in _SCRIPTS.items():
        if sample.str.contains(script).sum() > len(sample) / 2:
            return language
    words = ngrams.words(sample.to_frame("text"))["ngram"]
    words = words.filter(words.str.contains(r"^\p{Alphabetic}+$"))
    foreign = words.filter(~words.is_in(_listed(ENGLISH, _EVERYDAY)))
    if len(foreign) <= len(words) / 4:  # English has about as many names and typos. This spares loading the lists.
        return ENGLISH
    gain, language = max((foreign.is_in(_listed(each)).sum(), each) for each in _IN_LATIN_SCRIPT)
    return language if gain > _LEAST_GAIN * len(words) else ENGLISH


@functools.cache
def _listed(language: str, most: int | None = None) -> pl.Series:
    return pl.Series(listed_words(language)[:most]).implode()
