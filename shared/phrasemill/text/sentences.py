"""Splits a text into sentences, at full stops, question marks and exclamation marks. In doubt, it does not split."""

from collections.abc import Iterable

import regex

STOPS = ".!?。！？।؟"
_ABBREVIATIONS = """mr mrs ms dr prof sr jr st mt gen gov sen rep lt col sgt capt rev hon inc ltd co corp dept univ no
    vs etc approx est fig vol ave blvd rd apt tel ext jan feb mar apr jun jul aug sep sept oct nov dec nr bzw ca usw"""
_SHORT_FORM = regex.compile(rf"(?<![\w'’])(?:\p{{L}}|\d\d?|{'|'.join(_ABBREVIATIONS.split())})$", regex.IGNORECASE)
_ENCLOSED = r"""\([^()]{0,500}\)|\[[^\[\]]{0,500}\]|\{[^{}]{0,500}\}|"[^"]{0,500}"|“[^“”]{0,500}”|「[^「」]{0,500}」"""
_CODE = r"`[^`]{1,200}`|</?[^\W\d][^<>]{0,200}>"
_END = r"""(?<![.!?])(?:\.|[!?]{1,9})\s+(?=[^\s.!?)\]])|[。！？।؟]{1,9}\s*(?=[^\s」』”）。！？])"""
_PART = regex.compile(rf"{_ENCLOSED}|{_CODE}|(?P<end>{_END})")
_LONGEST_SHORT_FORM = 8


def sentences(text: str, terms: Iterable[str] = ()) -> list[str]:
    """The sentences, each with the space that follows it, so that they join to the text.

    Quotations, brackets, code and `terms`, such as `Yahoo! Mail`, stay whole. A sentence may start in lower case.
    """
    found, start, lower = [], 0, text.lower()
    held = [regex.escape(term) for term in terms if term.lower() in lower]
    in_terms = {at for term in held for match in regex.finditer(f"(?i){term}", text) for at in range(*match.span())}
    for match in _PART.finditer(text):
        if not match["end"] or match.start() in in_terms:
            continue
        before = text[max(0, match.start() - _LONGEST_SHORT_FORM) : match.start()]
        if not (match["end"].startswith(".") and _is_short_form(before, text[match.end()])):
            found.append(text[start : match.end()])
            start = match.end()
    return [*found, text[start:]] if text else []


def _is_short_form(before: str, next_letter: str) -> bool:
    """Whether a full stop closes an initial, an abbreviation, or an ordinal such as the German `3.`."""
    match = _SHORT_FORM.search(before)
    if match and match[0].isdigit():
        return not next_letter.isupper() or len(before) == len(match[0])
    return bool(match) and (match[0].lower() != "no" or next_letter.isdigit())
