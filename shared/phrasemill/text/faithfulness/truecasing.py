"""Tells names from common words in lower-case text."""

import functools

from phrasemill.text import entailment, int8_encoder

_SPACE = "Ġ"
_RARER = 3
_COMMON_TOKENS = 12_000


@functools.lru_cache(2**16)
def is_proper(word: str) -> bool:
    """Whether English mostly writes the word with a capital.

    The entailment model's vocabulary is cased and sorted by frequency, so it serves as a gazetteer.
    """
    lower, capital = (
        int8_encoder.load(entailment.MODEL).tokenizer.token_to_id(_SPACE + form) for form in (word, word.capitalize())
    )
    if capital is None or len(word) < 3:
        return False
    return lower is None or (
        lower > max(_RARER * capital, _COMMON_TOKENS) and not word.endswith(("ly", "while", "over"))
    )
