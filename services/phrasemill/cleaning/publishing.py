"""Writing a closed ledger's rows to the store: the corpus, its splits and the list of rejects."""

from collections.abc import Iterable
from contextlib import ExitStack

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from phrasemill.cleaning.ledger import NO_USER, Ledger
from phrasemill.cleaning.reasons import CODES, REASONS, SPLITS, VERDICTS
from phrasemill.core import corpus
from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import Store
from phrasemill.rpc.jobs import JobContext
from phrasemill.v1.cleaning_pb2 import PairCleaningOptions, QueryCleaningOptions
from phrasemill.v1.cleaning_result_pb2 import CleaningResult

_REJECTS = pa.schema(
    {"file": pa.large_string(), "line": pa.uint32(), "reason": pa.large_string(), "text": pa.large_string()}
)


def publish(
    ledger: Ledger,
    kind: str,
    inputs: Iterable[str],
    options: QueryCleaningOptions | PairCleaningOptions,
    store: Store,
    job: JobContext,
) -> CleaningResult:
    counts = {name: int(np.count_nonzero(ledger.verdicts == code)) for name, code in CODES.items()}
    rejected = {reason: counts[reason] for reason in REASONS if counts[reason]}
    result = CleaningResult(read=ledger.rows, kept=ledger.rows - sum(rejected.values()), rejected=rejected)
    if result.kept and not counts["corpus"]:
        raise InvalidInput("every user fell to dev or test; lower their shares, or give more users", "NO_ROWS")
    if not counts["corpus"]:
        raise _nothing_left(rejected)
    schema = corpus.schema(kind, ledger.totals)
    schemas = {name: schema for name in SPLITS if counts[name]}
    if options.list_rejects:
        schemas["rejects"], counts["rejects"] = _REJECTS, sum(rejected.values())

    with ExitStack() as stack:
        drafts = {name: stack.enter_context(store.draft()) for name in schemas}
        writers = {
            name: stack.enter_context(corpus.writer(drafts[name] / corpus.FILE, schemas[name])) for name in schemas
        }
        for at, frame in ledger.frames():
            job.progress(at.start, ledger.rows, "rows", "writing")
            frame = frame.with_columns(pl.Series(name, total[at]) for name, total in ledger.totals.items())
            if "user" in frame:
                frame = frame.with_columns(pl.col("user").replace(NO_USER, None))
            for name, writer in writers.items():
                _write(writer, _rows(frame, pl.Series(ledger.verdicts[at]), name))
        for name, writer in writers.items():
            writer.close()
            artifact = store.publish(
                drafts[name],
                "rejects" if name == "rejects" else kind,
                inputs=inputs,
                options=options,
                counts={"rows": counts[name]},
            )
            getattr(result, name).CopyFrom(artifact)
    return result


def _rows(frame: pl.DataFrame, verdicts: pl.Series, name: str) -> pl.DataFrame:
    if name in SPLITS:
        return frame.filter(verdicts == CODES[name])
    frame = frame.with_columns(reason=pl.Series(VERDICTS).gather(verdicts)).filter(verdicts >= len(SPLITS))
    return frame.with_columns(text=pl.col("texts").list.join(" ||| ")) if "texts" in frame else frame


def _write(writer: pq.ParquetWriter, rows: pl.DataFrame) -> None:
    if len(rows):
        writer.write_table(rows.select(writer.schema.names).to_arrow())


def _nothing_left(rejected: dict[str, int]) -> InvalidInput:
    if not rejected:
        return InvalidInput("the input has no rows; name a file that has some", "NO_ROWS")
    ranked = sorted(rejected, key=lambda reason: -rejected[reason])
    counts = ", ".join(f"{reason} {rejected[reason]:,}" for reason in ranked)
    return InvalidInput(f"no row is left ({counts}). Most went as {ranked[0]}: {REASONS[ranked[0]]}", "NO_ROWS")
