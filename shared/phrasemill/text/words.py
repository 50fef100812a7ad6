"""What a word is, for privacy, assessment, synthesis and generation. Reference metrics keep their own tokenizers."""

import unicodedata

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""The scripts that put no spaces between words."""
INVISIBLE = "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
"""Characters that show nothing and change no word. The joiners that Persian and emoji need are not among them."""
_RUN = rf"[\w--[{UNSPACED}]]+"
WORD = rf"[{UNSPACED}]|{_RUN}(?:'{_RUN})*"
"""A run of letters and digits with any apostrophes inside it, or one character of an unspaced script.

polars and the `regex` module read it alike. Stored fingerprints are hashes of these words, so it must not change.
"""
_WORD = regex.compile(WORD, regex.VERSION1)


def lower_case(text: str) -> str:
    """The text in NFKC and lower case, with straight apostrophes."""
    return unicodedata.normalize("NFKC", text).lower().replace("’", "'")


def words(text: str) -> list[str]:
    """The words of a text, in lower case."""
    found: list[str] = _WORD.findall(lower_case(text))
    return found
