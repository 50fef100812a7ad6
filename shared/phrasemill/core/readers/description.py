"""Describes to the user how each file was read. It imports little, since the commands import it."""

from collections.abc import Iterable, Iterator

from phrasemill.v1.cleaning_result_pb2 import Reading

LINES = "lines"
"""The layout of a plain list of texts."""
MAX_SHOWN = 12
_ROLES = ("user", "date", "time", "count", "users", "results", "label", "score")


def describe(readings: Iterable[Reading]) -> Iterator[str]:
    """Lines for the owner of the files. A plain list of texts needs none."""
    for each in readings:
        parts = [f"text: {', '.join(each.text) or 'every cell'}"]
        for role in _ROLES:
            kind = f" ({'people' if each.user_kind == 'person' else 'devices'})" if role in ("user", "users") else ""
            parts += [f"{role}: {name}{kind}"] if (name := getattr(each, role)) else []
        more = f" and {len(each.ignored) - MAX_SHOWN:,} more" if len(each.ignored) > MAX_SHOWN else ""
        parts += [f"ignored: {', '.join(each.ignored[:MAX_SHOWN])}{more}"] if each.ignored else []
        parts += [f"lines that are no rows: {each.skipped_lines:,}"] if each.skipped_lines else []
        if each.layout != LINES:
            yield f"{each.file} ({each.layout}): {'; '.join(parts)}"
        yield from (f"note: {each.file}: {note}" for note in each.notes)
