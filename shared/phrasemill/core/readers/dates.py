"""Parses a date as people write it, such as `2024-01-31`, `31/Jan/2024`, `Wed Jan 31 2024` or `1/31/24`."""

import re
import unicodedata
from datetime import date

FIRST_YEAR, LAST_YEAR = 1990, 2099
"""A date outside these years is a placeholder, as 1970-01-01 and 9999-12-31 are."""
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "dmy", "mdy", "ymd"

_MONTHS = [
    "jan|ene|gen",
    "feb|fev",
    "mar|mrz|mrt|maa",
    "apr|avr|abr",
    "may|mai|mag|mei|maj",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|aou|ago",
    "sep|set",
    "oct|okt|ott|out",
    "nov",
    "dec|dez|dic",
]
"""How each month's name starts, in the main western European languages."""
_MONTH = re.compile("|".join(f"({starts})" for starts in _MONTHS))
_MAX_CHARS = 60


def read_date(text: str, order: str) -> date | None:
    """The date, or None. `order` settles only one that `is_open`, or that has dots."""
    plain = unicodedata.normalize("NFKD", text[:_MAX_CHARS]).encode("ascii", "replace").decode().lower()
    numbers = re.findall(r"\d+", plain)
    if len(numbers) == 1 and len(whole := numbers[0]) == 8:
        numbers = [whole[:4], whole[4:6], whole[6:]]
    # The last name is the month's, since a weekday's, which comes first, may start like one: `mardi`.
    months = [found.lastindex for word in re.findall("[a-z]+", plain.replace("?", "")) if (found := _MONTH.match(word))]
    if months and len(numbers) == 2:
        day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
        return _date(year, str(months[-1]), day)
    if months or len(numbers) != 3:
        return None
    parts = dict(zip(YEAR_FIRST if len(numbers[0]) == 4 else order, numbers, strict=True))
    return _date(parts["y"], parts["m"], parts["d"])


def is_open(text: str) -> bool:
    """Whether the spelling leaves the order of day and month open. With dots, the day comes first everywhere."""
    return re.match(r"\D*\d\d?[/-]\d\d?[/-]\d\d", text) is not None


def _date(year: str, month: str, day: str) -> date | None:
    full_year = FIRST_YEAR + (int(year) - FIRST_YEAR) % 100 if len(year) == 2 else int(year)
    try:
        return date(full_year, int(month), int(day)) if FIRST_YEAR <= full_year <= LAST_YEAR else None
    except (ValueError, OverflowError):
        return None
