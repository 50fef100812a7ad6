"""Writes a cleaning job's rows to the store: the corpus, its dev and test splits, and the list of rejects."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from phrasemill.cleaning import users
from phrasemill.cleaning.reasons import CODES, REASONS, SPLITS, VERDICTS
from phrasemill.cleaning.row_table import RowTable
from phrasemill.cleaning.spill import Spill
from phrasemill.core import corpus
from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import Store
from phrasemill.rpc.jobs import JobContext
from phrasemill.v1.cleaning_pb2 import PairCleaningOptions, QueryCleaningOptions
from phrasemill.v1.cleaning_result_pb2 import CleaningResult

_GROUP_BYTES = 2**25
GROUP_ROWS = 2**15
_FEW_ROWS = GROUP_ROWS // 8
"""A row group is written when it is full, so it holds on to at most eight frames that were not detached."""


def publish(
    table: RowTable,
    kind: str,
    inputs: Iterable[str],
    options: QueryCleaningOptions | PairCleaningOptions,
    store: Store,
    job: JobContext,
    metadata: dict[str, str] | None = None,
) -> CleaningResult:
    """Write and publish each output that has rows. `metadata` goes into each Parquet file."""
    counts = {name: int(np.count_nonzero(table.verdicts == code)) for name, code in CODES.items()}
    rejected = {reason: counts[reason] for reason in REASONS if counts[reason]}
    result = CleaningResult(read=table.rows, kept=table.rows - sum(rejected.values()), rejected=rejected)
    if result.kept and not counts["corpus"]:
        raise InvalidInput("every user fell to dev or test; lower their shares, or give more users", "NO_ROWS")
    if not counts["corpus"]:
        raise _nothing_left(rejected)
    names = [name for name in SPLITS if counts[name]] + ["rejects"] * options.list_rejects
    counts["rejects"] = sum(rejected.values())

    with ExitStack() as stack:
        drafts = {name: stack.enter_context(store.draft()) for name in names}
        later = Spill(Path(stack.enter_context(TemporaryDirectory(dir=job.folder)), "later"))

        def corpus_rows() -> Iterator[pl.DataFrame]:
            """The table is read once, so the rows of the other outputs are put aside."""
            for at, frame in table.take():
                job.progress(at.start, table.rows, "rows", "writing")
                for pile, name in enumerate(names[1:], 1):
                    later.add(_detached(_rows(table, at, frame, name)), pile)
                rows = _rows(table, at, frame, "corpus")
                yield _detached(rows) if len(rows) < _FEW_ROWS else rows

        group_rows = min(GROUP_ROWS, 1 + _GROUP_BYTES * table.rows // (1 + table.text_bytes))
        for pile, name in enumerate(names):
            frames = later.take(pile) if pile else corpus_rows()
            is_bulky = (
                kind == corpus.GROUPS or name == "rejects"
            )  # Queries, with users' hashes, shrink by only a fifth.
            write_rows(drafts[name] / corpus.FILE, frames, counts[name], group_rows, metadata, job, is_bulky)
        for name, draft in drafts.items():
            of_kind = corpus.REJECTS if name == "rejects" else kind
            artifact = store.publish(draft, of_kind, inputs=inputs, options=options, counts={"rows": counts[name]})
            getattr(result, name).CopyFrom(artifact)
    return result


def write_rows(
    path: Path,
    frames: Iterator[pl.DataFrame],
    rows: int,
    group_rows: int,
    metadata: dict[str, str] | None,
    job: JobContext,
    is_bulky: bool,
) -> None:
    """polars encodes on every core, and gives the same bytes however the rows are cut into frames."""

    def source(*_: object) -> Iterator[pl.DataFrame]:
        yield first
        for frame in frames:
            job.check()
            yield frame

    first = next(frames)
    with path.open("wb") as file:
        register_io_source(source, schema=first.schema).sink_parquet(
            file,
            compression="lz4" if is_bulky else "uncompressed",
            statistics=False,
            row_group_size=group_rows,
            metadata=metadata or None,
        )
    if (written := pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()) != rows:
        raise RuntimeError(f"polars wrote {written} of {rows} rows")


def _detached(rows: pl.DataFrame) -> pl.DataFrame:
    """A copy with only its own text. Rows that were picked from a frame keep all of that frame's text in memory."""
    return pl.read_ipc(rows.write_ipc(None).getvalue())


def _rows(table: RowTable, at: slice, frame: pl.DataFrame, name: str) -> pl.DataFrame:
    """The rows of a frame that belong in a split, or in the list of rejects."""
    verdicts = table.verdicts[at]
    if name in SPLITS:
        chosen = np.flatnonzero(verdicts == CODES[name])
        totals = [pl.Series(total, table.values(total, at.start + chosen)) for total in table.totals]
        totals = [users.nullable(each) if each.name == "user" else each for each in totals]
        return pl.DataFrame([frame["texts" if "texts" in frame else "text"].gather(chosen), *totals])
    frame = frame.with_columns(reason=pl.Series(VERDICTS).gather(verdicts)).filter(verdicts >= len(SPLITS))
    return frame.select(
        "file", "line", "reason", text=pl.col("texts").list.join(" ||| ") if "texts" in frame else "text"
    )


def _nothing_left(rejected: dict[str, int]) -> InvalidInput:
    if not rejected:
        return InvalidInput("the input has no rows; name a file that has some", "NO_ROWS")
    ranked = sorted(rejected, key=lambda reason: -rejected[reason])
    counts = ", ".join(f"{reason} {rejected[reason]:,}" for reason in ranked)
    return InvalidInput(f"no row is left ({counts}). Most went as {ranked[0]}: {REASONS[ranked[0]]}", "NO_ROWS")
