"""Patterns of personal data in short text: contact details and identifying numbers. Names are not detected.

The patterns are matched against text in NFKC and lower case, with single spaces. They use only syntax that Python
and Rust's regex share, and no repeat in them can run past a word, so matching takes linear time in both.
"""

import functools
import re
import unicodedata

INVISIBLE = "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
"""Characters that show nothing and change no word. The joiners that Persian and emoji need are not among them."""

_START, _END = r"(?:^|[^a-z0-9])", r"(?:$|[^a-z0-9])"
_NO_DIGIT_BEFORE, _NO_DIGIT_AFTER = r"(?:^|[^0-9])", r"(?:$|[^0-9])"
_DASHES = "\u2010-\u2015\u2212-"
_GAP = f"(?: ?[./_+{_DASHES}] ?| )"
_MAILBOXES = "gmail|googlemail|hotmail|yahoo|outlook|aol|icloud|protonmail|comcast"
_STREETS = (
    "street|st|avenue|ave|road|rd|boulevard|blvd|lane|ln|drive|dr|court|ct|circle|cir|terrace|parkway|pkwy|crescent"
)
_WEAK_STREETS = "way|place|pl|highway|hwy|trail|square|close"
_HOUSE = r"(?:[0-9]{1,3}|(?:[03-9][0-9]|1[0-8]|2[1-9])[0-9]{2}|[0-9]{5})[a-z]?"  # Not a year.
_NAME = r"(?:[a-z][a-z'.-]+|[0-9]{1,3}(?:st|nd|rd|th))"
_COMPASS = r"(?:[nsew]|[ns][ew]|north|south|east|west)\.?"


def _number(*shapes: str) -> str:
    return f"{_NO_DIGIT_BEFORE}(?:{'|'.join(shapes)}){_NO_DIGIT_AFTER}"


PATTERNS: dict[str, str] = {
    "email": "|".join(
        [
            r"[^ @] ?@ ?[^ @.]+(?: ?\. ?[a-z]{2}| dot [a-z]{2}| (?:com|net|org|edu|gov)(?:$| ))",
            rf"[^ @] ?@ ?(?:{_MAILBOXES})",
            r"[a-z0-9] ?[(\[]at[)\]] ?[a-z0-9]",
            r"[a-z0-9] at [a-z0-9-]+ dot (?:com|net|org|edu|gov|co)" + _END,
            rf"[a-z0-9] at (?:{_MAILBOXES})(?: ?\. ?| )com" + _END,
        ]
    ),
    "phone": "|".join(
        [
            _number(
                rf"1?\(?[0-9]{{3}}\)?{_GAP}?[0-9]{{3}}{_GAP}?[0-9]{{4}}",
                rf"[2-9][0-9][1-9] ?[{_DASHES}] ?[0-9]{{4}}",
                rf"[2-9][0-9]0 ?[{_DASHES}] ?[0-9]{{2}}(?:[0-9][1-9]|[1-9]0)",  # Not a range such as 500-1000.
                rf"0[1-9](?:\)?{_GAP}?[0-9]){{8,10}}",
                rf"(?:[0-9]{_GAP}){{8}}[0-9]",
                rf"1[3-9][0-9]{_GAP}[0-9]{{4}}{_GAP}[0-9]{{4}}",  # China
                rf"\(?[2-9][0-9]{{2}}\)?{_GAP}?[0-9]{{3}}(?:{_GAP}[0-9]{{2}}){{2}}",
                rf"[6-9][0-9]{{2}}(?:{_GAP}[0-9]{{2}}){{3}}",  # Spain
                r"[6-9][0-9]{4} [0-9]{5}",  # India
            ),
            f"(?:[\u0660-\u0669\u06f0-\u06f9\u0966-\u096f]{_GAP}?){{9}}",  # In Arabic, Persian or Devanagari digits
            rf"\+ ?[1-9](?:[ ().{_DASHES}]{{0,3}}[0-9]){{8}}",
            rf"{_START}(?:phone|tel|call|cell|mobile|fax|text)[a-z:#. ]{{0,9}}[0-9]{{3,5}}{_GAP}?[0-9]{{4,5}}{_END}",
        ]
    ),
    "card": "|".join(
        [
            _number(rf"[3-6][0-9]{{3}}(?:{_GAP}?[0-9]{{4}}){{3}}", rf"2[2-7][0-9]{{2}}(?:{_GAP}?[0-9]{{4}}){{3}}"),
            _number(rf"3[0-9]{{3}}{_GAP}?[0-9]{{6}}{_GAP}?[0-9]{{4,5}}"),
            rf"{_START}[a-z]{{2}}[0-9]{{2}} ?[a-z0-9]{{4}}(?: ?[0-9]{{4}}){{2}} ?[0-9]{{2}}",  # IBAN
        ]
    ),
    "identity": "|".join(
        [
            _number(
                rf"[0-9]{{3}}{_GAP}[0-9]{{2}}{_GAP}[0-9]{{4}}",
                r"[2-9][0-9]{3} [0-9]{4} [0-9]{4} ?(?:aadhaa?r|uid)|(?:aadhaa?r|uid) [0-9]{4} [0-9]{4}",
                r"[0-9]{3}\.[0-9]{3}\.[0-9]{3}-[0-9]{2}",
            ),
            r"\d{9}",
            rf"{_START}[a-z]{{2}} ?[0-9]{{2}} ?[0-9]{{2}} ?[0-9]{{2}} ?[a-d]{_END}",  # National Insurance
            rf"{_START}(?:ssn|passport|licen[cs]e|account|acct)(?: number| no)?[:#. ]{{0,3}}[a-z]{{0,2}}[0-9]{{6}}",
        ]
    ),
    "address": "|".join(
        [
            rf"(?:^|[ ,(]){_HOUSE},? (?:{_COMPASS} )?(?:{_NAME} ){{1,2}}(?:{_STREETS})(?:$|[ ,.)])",
            rf"(?:^|[ ,(])[0-9]{{1,5}} {_COMPASS} (?:{_NAME} ){{1,2}}(?:{_STREETS}|{_WEAK_STREETS})(?:$|[ ,.)])",
            rf"(?:^|[ ,(])[0-9]{{4}} (?:{_NAME} ){{1,2}}(?:avenue|ave|blvd|boulevard|rd|ln|pkwy)(?:$|[ ,.)])",
            rf"(?:^|[ ,(]){_HOUSE} (?:{_NAME} ){{3,5}}(?:avenue|ave|blvd|boulevard|rd|pkwy)(?:$|[ ,.)])",
            rf"(?:^|[ ,(]){_HOUSE} (?:[a-z] (?:street|st|avenue|ave)(?:$|[ ,.)])|{_NAME} (?:way|place|close)(?:$|,))",
            rf"{_START}p\.? ?o\.? ?box #?[0-9]",
            rf"{_START}[0-9]{{1,4}},? (?:rue|calle|avenida|rua) [a-z]",
            r"[a-z] ?(?:stra(?:ss|ß)e|straat|gasse) [0-9]{1,3}[a-z]?(?:$|[ ,])",
        ]
    ),
}

ANY = "|".join(PATTERNS.values())
"""Matches where any of the patterns does."""

HINT = r"[\d@]|[ (\[]at[ )\]]"
"""A cheap pattern that matches wherever `ANY` does."""

SIGN = "|".join(
    [
        r"@|[(\[]at[)\]]| at [a-z0-9-]+(?: dot | ?\. ?com| com)",
        r"(?:\d\D*){5}\d",
        rf"[0-9].* (?:{_STREETS}|{_WEAK_STREETS}|rue|calle|avenida|rua)(?:$|[ ,.)])",
        r"(?:box|stra(?:ss|ß)e|straat|gasse) #?[0-9]",
    ]
)
"""It also matches wherever `ANY` does, but in far fewer other texts than `HINT`. It is for polars only."""


def holds_personal_data(text: str) -> bool:
    """Whether the text seems to hold an e-mail or street address, or a phone, card or identity number."""
    invisible, hint, patterns = _compiled()
    text = " ".join(unicodedata.normalize("NFKC", invisible.sub("", text)).lower().split())
    return hint.search(text) is not None and patterns.search(text) is not None


@functools.cache
def _compiled() -> tuple[re.Pattern[str], ...]:
    return tuple(map(re.compile, (INVISIBLE, HINT, ANY)))
