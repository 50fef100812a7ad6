"""The file formats that a corpus can be saved in, and the guard against spreadsheet formulas. It imports little."""

import re
from pathlib import Path

from phrasemill.core.errors import InvalidInput
from phrasemill.core.outputs import check_destination

EXTENSIONS = (".txt", ".tsv", ".csv", ".jsonl", ".parquet")
FORMULA = r"""'*"?[=+\-@\t\r]"""
"""The start of a cell that a spreadsheet would run as a formula. In a .tsv, it drops a leading quote first."""


def guarded(cell: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run it as a formula."""
    return "'" + cell if re.match(FORMULA, cell) else cell


def unguarded(cell: str) -> str:
    return re.sub(f"^'(?={FORMULA})", "", cell)


def check_output(path: str | Path) -> str:
    """Refuse a path that a corpus cannot be saved to, or return its format's extension. Call it before long work."""
    path = Path(path)
    extension = Path(path.name.lower().removesuffix(".gz")).suffix
    if extension not in EXTENSIONS or path.name.lower().endswith(".parquet.gz"):
        raise InvalidInput(f"{path} names no known format; end it in one of {', '.join(EXTENSIONS)}", "BAD_OUTPUT")
    check_destination(path)
    return extension
