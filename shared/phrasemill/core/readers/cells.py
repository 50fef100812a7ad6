"""Tests on a table's first rows, such as whether a column holds numbers, ids or labels, for guessing its layout."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
Rows = Sequence[Sequence[str]]

YES = ["1", "true", "yes", "y", "duplicate", "paraphrase"]
NO = ["0", "false", "no", "n", "not_duplicate", "not duplicate", "not_paraphrase"]
_NUMBER = re.compile(r"[-+]?(\d[\d,.]*|\.\d+|\d{1,3}([\s'’]\d{3})+)([eE][-+]?\d+)?%?")
_WHOLE_NUMBER = re.compile(r"(\d{1,18}|\d{1,3}(?:[,.'’\s]\d{3}){1,4})(?:[.,]00?)?")


def mostly(items: Sequence[T], test: Callable[[T], object]) -> bool:
    """Whether nine in ten pass, so that a stray line does not hide a layout."""
    return bool(items) and sum(bool(test(item)) for item in items) >= 0.9 * len(items)


def column(rows: Rows, position: int) -> list[str]:
    """One stripped cell for each row, blank where the row is too short."""
    return ["".join(row[position : position + 1]).strip() for row in rows]


def filled(rows: Rows, position: int) -> list[str]:
    return list(filter(None, column(rows, position)))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def whole_number(cell: str) -> int | None:
    return int(re.sub(r"\D", "", match[1])) if (match := _WHOLE_NUMBER.fullmatch(cell)) else None


def are_labels(cells: Sequence[str]) -> bool:
    values = {cell.lower() for cell in cells}
    return values <= {*YES, *NO} and not values.isdisjoint(NO)


def are_serial_numbers(cells: Sequence[str]) -> bool:
    """Whether numbers look like ids or times. Counts differ in length, and stay under a billion."""
    digits = [cell for cell in cells if cell.isdecimal()]
    is_even = len(digits) >= 10 and len(set(map(len, digits))) == 1 and len(digits[0]) > 4
    return is_even or mostly(digits, lambda cell: len(cell) > 9)


def are_distinct(cells: Sequence[str]) -> bool:
    return len(set(cells)) >= 0.9 * len(cells)
