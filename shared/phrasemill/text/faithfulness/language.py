"""Tells English from other languages, which most rules and the entailment model do not know."""

import regex

from phrasemill.text.faithfulness import verbatim
from phrasemill.text.faithfulness.wording import FUNCTION_WORDS, Wording, word_set
from phrasemill.text.word_lists import ranks

_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.VERSION1)
_FOREIGN = word_set(
    """de la el los las del en un una uno que es por para con su mi le les des du et est une je ne pas pour au il
    der das den und ist ich ein eine nicht mit von zu wie di che non da um uma het een ik och att jag na nie yang dan
    mon mes ma sur avec bitte mein meine für auf hoe mijn van meu minha"""
)
"""Common words of other languages in the Latin script."""
_COMMON_WORDS = 40_000


def is_english(text: Wording) -> bool:
    """Whether the words that are common in English outnumber those of another language.

    One or two unlisted words are more often names or typos than a sign of another language.
    """
    english = foreign = unlisted = 0
    slots = Wording(" ".join(verbatim.slots(text.spoken))).vocabulary
    for position, (word, cased) in enumerate(zip(text.tokens, text.cased, strict=True)):
        if word in slots or not word.isalpha() or (len(word) == 1 and word.isascii() and word != "i"):
            continue
        if _OTHER_SCRIPT.search(word) or word in _FOREIGN:
            foreign += 1
        elif word in FUNCTION_WORDS or ranks().get(word, _COMMON_WORDS) < _COMMON_WORDS:
            english += 1
        elif cased == word or not position:
            foreign, unlisted = foreign + (not word.isascii()), unlisted + word.isascii()
    return not (foreign or unlisted > 2) or english > foreign + unlisted


def changed_language(source: Wording, rewrite: Wording) -> str:
    """For a source that is not English. Multilingual embeddings would take its translation for a paraphrase."""
    added = (rewrite.vocabulary - source.vocabulary) & FUNCTION_WORDS
    return "it is in English, and the source is not" if len(added) > 1 and rewrite.read(is_english) else ""
