"""Checks the guessed columns against a file's first rows. A check never changes the guess: it raises and asks."""

import re
from collections.abc import Iterable, Mapping, Sequence

from phrasemill.core.readers import cells, known
from phrasemill.core.readers.cells import Rows
from phrasemill.core.readers.known import Export, NotText
from phrasemill.core.readers.source import SourceFile


def what_else(source: SourceFile, rows: Rows, position: int) -> NotText | None:
    """What most texts of a column look like, if that is ids, markup, a log's lines or the like."""
    if source.is_corpus or source.options.parameter:
        return None
    texts = [row[position][:2000].rstrip() for row in rows if len(row) > position and row[position].strip()]
    for each in known.NOT_TEXTS:
        if 2 * sum(map(bool, map(re.compile(each.pattern).search, texts))) > len(texts):
            return each
    return None


def check_texts(source: SourceFile, header: Sequence[str], rows: Rows, texts: Sequence[int] | None) -> None:
    """Raise if a guessed text column holds something else, such as ids or markup."""
    if source.options.columns or source.is_corpus:
        return
    width = max(map(len, rows), default=0)
    for i in range(min(width, 20)) if texts is None else texts:
        what = what_else(source, rows, i)
        if not (what and what.is_refused):
            continue
        if header or width > 1:
            fix = f"choose by name or number with --set read.columns={'A,B' if source.want == 'groups' else 'A'}"
            fix = f"{what.fix}, or {fix}" if "read.parameter" in what.fix and source.want != "groups" else fix
            raise source.error(f"column {i + 1} seems to hold {what.name}; {fix}", "AMBIGUOUS_FILE")
        fix = f"{what.fix}; or, if each whole line is a text, --set read.format=lines"
        raise source.error(f"its lines look like {what.name}; {fix}", "AMBIGUOUS_FILE")
    if texts is None and width > 1:
        _check_peers(source, rows, width)


def _check_peers(source: SourceFile, rows: Rows, width: int) -> None:
    """Raise if a column beside the texts holds ids or classes. Scripts without spaces are not judged."""
    every = [cells.filled(rows, i) for i in range(width)]
    is_word = re.compile(r"[!-~]+").fullmatch
    is_code = re.compile(r"[!-~]*\d[!-~]*").fullmatch
    codes = [i for i, each in enumerate(every) if len(each) == len(rows) and cells.mostly(each, is_code)]
    words = [i for i, each in enumerate(every) if len(each) == len(rows) > 2 and cells.mostly(each, is_word)]
    has_words = any(cells.mostly(each, lambda text: not is_code(text)) for each in every)
    has_sentences = any(cells.mostly(each, lambda text: text.count(" ") > 1) for each in every)
    if odd := (codes if has_words else []) or (words if has_sentences else []):
        rest = ",".join(str(i + 1) for i in range(min(width, 20)) if i not in odd)
        fix = f"choose the texts, as with --set read.columns={rest}"
        if "," not in rest and source.want == "groups":
            fix = "a pair needs two texts, so give another file or, if it is a text, --set read.columns=1,2"
        raise source.error(f"column {odd[0] + 1} looks like ids or classes, not text; {fix}", "AMBIGUOUS_FILE")


def check_user(source: SourceFile, header: Sequence[str], rows: Rows) -> None:
    """Raise if several columns could hold the user. The wrong ids would make one person's queries seem common."""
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
    """Raise if a column of counts may hold ids, which would make every query seem common."""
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
    is_count = cells.is_number(cell.rstrip("kKM")) or cell.lower() in ("null", "nan", "n/a")
    return not is_count and any(map(str.isalpha, cell))


def _are_within_counts(rows: Rows, extras: Mapping[str, int], is_aggregated: bool) -> bool:
    """Whether each query has one row, and no more users than searches. Numbers under 2 make nothing seem common."""
    if "count" not in extras:
        return False
    users, counts = (map(cells.whole_number, cells.column(rows, extras[role])) for role in ("users", "count"))
    return all((a or 0) <= ((b or 1) if is_aggregated else 1) for a, b in zip(users, counts, strict=True))


def check_labels(source: SourceFile, rows: Rows, others: Iterable[int], extras: Mapping[str, int]) -> None:
    """Raise on an unread yes-or-no column. It may be a label that marks some pairs as not paraphrases."""
    if "label" in extras or source.options.label_column or len(rows) <= 2:
        return
    for i in others:
        if i not in extras.values() and cells.are_labels(cells.column(rows, i)):
            fix = f"--set read.label_column={i + 1} if it says which pairs are paraphrases, or else =none"
            raise source.error(f"column {i + 1} holds only yes and no; {fix}", "AMBIGUOUS_FILE")
