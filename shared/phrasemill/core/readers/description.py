"""Describes to the user how each file was read. It imports little, since the commands import it."""

from collections.abc import Iterable, Iterator, Sequence

from phrasemill.v1.cleaning_result_pb2 import Reading

LINES = "lines"
"""The layout of a plain list of texts."""
MAX_SHOWN = 12
_ROLES = ("user", "date", "time", "count", "users", "results", "label", "score")


def describe(readings: Iterable[Reading]) -> Iterator[str]:
    """Lines for the owner of the files. Files that were read alike share theirs, and a plain list needs none."""
    alike: dict[tuple[str, ...], list[Reading]] = {}
    for each in readings:
        alike.setdefault((each.layout, _columns(each), *each.notes), []).append(each)
    for (layout, columns, *notes), files in alike.items():
        skipped = sum(each.skipped_lines for each in files)
        if layout != LINES:
            yield f"{names(files)} ({layout}): {columns}" + (f"; other lines, skipped: {skipped:,}" if skipped else "")
        yield from (f"note: {names(files)}: {note}" for note in notes)


def names(files: Sequence[Reading]) -> str:
    if len(files) <= 2:
        return " and ".join(each.file for each in files)
    return f"{files[0].file} and {len(files) - 1:,} more files"


def _columns(reading: Reading) -> str:
    parts = [f"text: {', '.join(reading.text) or 'every cell'}"]
    for role in _ROLES:
        kind = f" ({'people' if reading.user_kind == 'person' else 'devices'})" if role in ("user", "users") else ""
        parts += [f"{role}: {name}{kind}"] if (name := getattr(reading, role)) else []
    more = f" and {len(reading.ignored) - MAX_SHOWN:,} more" if len(reading.ignored) > MAX_SHOWN else ""
    parts += [f"ignored: {', '.join(reading.ignored[:MAX_SHOWN])}{more}"] if reading.ignored else []
    return "; ".join(parts)
