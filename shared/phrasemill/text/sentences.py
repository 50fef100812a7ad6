"""Splits a text into sentences, at full stops, question marks and exclamation marks. In doubt, it does not split."""

import regex

_ABBREVIATIONS = """mr mrs ms dr prof sr jr st mt gen gov sen rep lt col sgt capt rev hon inc ltd co corp dept univ no
    vs etc approx est fig vol ave blvd rd apt tel ext jan feb mar apr jun jul aug sep sept oct nov dec nr bzw ca usw"""
_SHORT_FORM = regex.compile(rf"(?<![\w'’])(?:\p{{L}}|\d\d?|{'|'.join(_ABBREVIATIONS.split())})$", regex.IGNORECASE)
_ENCLOSED = r"""\([^()]{0,500}\)|\[[^\[\]]{0,500}\]|\{[^{}]{0,500}\}|"[^"]{0,500}"|“[^“”]{0,500}”|「[^「」]{0,500}」"""
_END = r"""(?<![.!?])(?:\.|[!?]{1,9})\s+(?=[^\s.!?)\]])|[。！？।؟]{1,9}\s*(?=[^\s」』”）。！？])"""
_PART = regex.compile(rf"{_ENCLOSED}|(?P<end>{_END})")
_LONGEST_SHORT_FORM = 8


def sentences(text: str) -> list[str]:
    """The sentences, each with the space that follows it, so that they join to the text.

    Quotations and brackets stay whole. A sentence may start in lower case, as in chat.
    """
    found, start = [], 0
    for match in _PART.finditer(text):
        before = text[max(0, match.start() - _LONGEST_SHORT_FORM) : match.start()]
        if match["end"] and not (match["end"].startswith(".") and _is_short_form(before, text[match.end()])):
            found.append(text[start : match.end()])
            start = match.end()
    return [*found, text[start:]] if text else []


def _is_short_form(before: str, next_letter: str) -> bool:
    """Whether a full stop closes an initial, an abbreviation, or an ordinal such as the German `3.`."""
    match = _SHORT_FORM.search(before)
    if match and match[0].isdigit():
        return not next_letter.isupper() or len(before) == len(match[0])
    return bool(match) and (match[0].lower() != "no" or next_letter.isdigit())
