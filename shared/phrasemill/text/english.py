"""The packaged list of English words, which is pyspellchecker's."""


def english_words() -> list[str]:
    from spellchecker import SpellChecker

    return list(SpellChecker(language="en").word_frequency.keys())
