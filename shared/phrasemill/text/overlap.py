"""When two texts count as the same sentence: whatever their case, spacing, punctuation and tokenisation."""

import re
import unicodedata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

_SPELLED_MARKS = "-[lr][rsc]b-|&(?:apos|quot|amp|lt|gt);"
_ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum() and chr(code) != "\n")
_LOWER = bytes(range(256)).lower()


def skeleton(text: str) -> str:
    """The text's letters, digits and pictographs, in lower case."""
    text = re.sub(_SPELLED_MARKS, "", unicodedata.normalize("NFKC", text).lower())
    kept = (c for c in text if (kind := unicodedata.category(c))[0] in "LMN" or kind == "So")
    return "".join(kept).replace("ς", "σ").replace("ß", "ss")


def skeletons(texts: "pl.Series") -> "pl.Series":
    """`skeleton` of each text in a column that has no nulls."""
    import polars as pl

    if texts.is_empty():
        return texts
    where = ((texts.str.len_bytes() != texts.str.len_chars()) | texts.str.contains(r"[bB]-|[&\n]")).arg_true()
    if len(where):
        some = texts.gather(where).str.normalize("NFKC").str.to_lowercase()
        some = some.str.replace_all(rf"{_SPELLED_MARKS}|[^\p{{L}}\p{{M}}\p{{N}}\p{{So}} ]", "")
        texts = texts.clone().scatter(where, some.str.replace_many(["ς", "ß"], ["σ", "ss"]))
    # One pass over all the bytes is several times faster than a regex that matches every space.
    joined = texts.str.join("\n").cast(pl.Binary).item().translate(_LOWER, _ASCII_MARKS)
    return pl.read_lines(b"".join([b"-\n", joined, b"\n"])).to_series()[1:]  # Or `x^` would be taken for zlib.
