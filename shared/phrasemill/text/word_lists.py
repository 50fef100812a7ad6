"""Loads public word lists for several languages, which come with pyspellchecker."""

import functools

LANGUAGES = ("ar", "de", "en", "es", "eu", "fa", "fr", "it", "lv", "nl", "pt", "ru")


@functools.cache
def listed_words(language: str = "en") -> list[str]:
    """In lower case, the commonest first."""
    from spellchecker import SpellChecker

    counts = SpellChecker(language=language).word_frequency.dictionary
    return sorted(counts, key=counts.__getitem__, reverse=True)


@functools.cache
def ranks() -> dict[str, int]:
    """The place of each English word in that list."""
    return {word: rank for rank, word in enumerate(listed_words())}
