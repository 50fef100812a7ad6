"""The packaged public word lists, which are pyspellchecker's."""

import functools


@functools.cache
def listed_words(language: str = "en") -> list[str]:
    """In lower case, the commonest first."""
    from spellchecker import SpellChecker

    return [word for word, _ in SpellChecker(language=language).word_frequency.dictionary.most_common()]
