"""Defines when two texts count as the same: whatever their case, spacing, punctuation and tokenisation.

Stored fingerprints, and the keys that decide splits, are hashes of these forms, so they must not change.
"""

from typing import TYPE_CHECKING

import regex

from phrasemill.text.words import lower_case

if TYPE_CHECKING:
    import polars as pl

_KEPT = r"\p{L}\p{M}\p{N}\p{So}"
_SPELLED_MARKS = "-[lr][rsc]b-|&(?:apos|quot|amp|lt|gt);"
_IGNORED = regex.compile(f"{_SPELLED_MARKS}|[^{_KEPT}]")
_ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum() and chr(code) != "\n")
_LOWER = bytes(range(256)).lower()


def skeleton(text: str) -> str:
    """The text's letters, digits and pictographs, in lower case."""
    kept: str = _IGNORED.sub("", lower_case(text))
    return kept.replace("ς", "σ").replace("ß", "ss")


def skeletons(texts: "pl.Series") -> "pl.Series":
    """`skeleton` of each text in a column that has no nulls."""
    import polars as pl

    if texts.is_empty():
        return texts
    where = ((texts.str.len_bytes() != texts.str.len_chars()) | texts.str.contains(r"[bB]-|[&\n]")).arg_true()
    if len(where):
        some = texts.gather(where).str.normalize("NFKC").str.to_lowercase()
        some = some.str.replace_all(f"{_SPELLED_MARKS}|[^{_KEPT} ]", "")
        texts = texts.clone().scatter(where, some.str.replace_many(["ς", "ß"], ["σ", "ss"]))
    # One pass over all the bytes is several times faster than a regex that matches every space.
    joined = texts.str.join("\n").cast(pl.Binary).item().translate(_LOWER, _ASCII_MARKS)
    return pl.read_lines(b"".join([b"-\n", joined, b"\n"])).to_series()[1:]  # Or `x^` would be taken for zlib.


def unordered(texts: "pl.Series") -> "pl.Series":
    """A form of each text that also ignores word order: its runs of letters, digits and pictographs, sorted."""
    return texts.str.to_lowercase().str.extract_all(f"[{_KEPT}]+").list.sort().list.join(" ")
