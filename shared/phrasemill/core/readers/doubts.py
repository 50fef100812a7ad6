"""Checks of a choice of columns against a file's first rows. Each can only stop the job and ask."""

from collections.abc import Iterable, Mapping, Sequence

from phrasemill.core.readers import cells, known
from phrasemill.core.readers.cells import Rows
from phrasemill.core.readers.known import Export
from phrasemill.core.readers.source import SourceFile


def check_user(source: SourceFile, header: Sequence[str], rows: Rows) -> None:
    """Ids of something else would make one person's queries seem common."""
    if source.options.user_column:
        return
    best, every = known.find(header, "person", "device"), known.find_all(header, "person", "device")
    is_sparse = len(every) > 1 and 2 * len(cells.filled(rows, best[0])) < len(rows)
    if len(best) > 1 or is_sparse:
        names = " and ".join(repr(header[i][:40]) for i in (every if is_sparse else best))
        fix = "choose the one that stays the same for a person with --set read.user_column=NAME"
        raise source.error(f"columns {names} could each hold the user; {fix}", "AMBIGUOUS_FILE")


def check_counts(
    source: SourceFile, header: Sequence[str], rows: Rows, text: int, extras: Mapping[str, int], export: Export
) -> None:
    """Ids that pass for counts would make every query seem common."""
    for role, what in (("users", "counts people"), ("count", "counts searches")):
        if role not in extras or getattr(source.options, f"{role}_column") or export.counts_users:
            continue
        name, values = header[extras[role]].strip(), cells.filled(rows, extras[role])
        is_aggregated = cells.are_distinct(cells.column(rows, text))
        is_doubtful = cells.are_serial_numbers(values) or 2 * sum(map(_has_a_letter, values)) > len(values)
        if role == "users" and known.tiers([name], "users")[-1] and source.options.user_column != "none":
            is_doubtful |= not _are_within_counts(rows, extras, is_aggregated)
        if is_doubtful or not (name or is_aggregated):
            number = extras[role] + 1
            fix = f"--set read.user_column={number} if it holds ids, read.{role}_column={number} if it {what}"
            problem = f"column {number}{f' ({name[:40]!r})' if name else ''} could be read in two ways"
            raise source.error(f"{problem}; {fix}, or read.{role}_column=none to ignore it", "AMBIGUOUS_FILE")


def _has_a_letter(cell: str) -> bool:
    return not cells.is_number(cell) and any(map(str.isalpha, cell)) and cell.lower() not in ("null", "nan", "n/a")


def _are_within_counts(rows: Rows, extras: Mapping[str, int], is_aggregated: bool) -> bool:
    """Whether each query has one row, and no more users than searches. Numbers under 2 make nothing seem common."""
    if "count" not in extras:
        return False
    users, counts = (map(cells.whole_number, cells.column(rows, extras[role])) for role in ("users", "count"))
    return all((a or 0) <= ((b or 1) if is_aggregated else 1) for a, b in zip(users, counts, strict=True))


def check_labels(source: SourceFile, rows: Rows, others: Iterable[int], extras: Mapping[str, int]) -> None:
    """A label under an unknown name would let pairs that differ in meaning pass for paraphrases."""
    if "label" in extras or source.options.label_column or len(rows) <= 2:
        return
    for i in others:
        if i not in extras.values() and cells.are_labels(cells.column(rows, i)):
            fix = f"--set read.label_column={i + 1} if it says which pairs are paraphrases, or else =none"
            raise source.error(f"column {i + 1} holds only yes and no; {fix}", "AMBIGUOUS_FILE")
