"""Writing a closed ledger's rows to the store: the corpus, its splits and the list of rejects."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import numpy as np
import polars as pl

from phrasemill.cleaning import users
from phrasemill.cleaning.ledger import Ledger
from phrasemill.cleaning.parallel import in_order
from phrasemill.cleaning.reasons import CODES, REASONS, SPLITS, VERDICTS
from phrasemill.core import corpus
from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import Store
from phrasemill.rpc.jobs import JobContext
from phrasemill.v1.cleaning_pb2 import PairCleaningOptions, QueryCleaningOptions
from phrasemill.v1.cleaning_result_pb2 import CleaningResult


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
        schemas["rejects"], counts["rejects"] = corpus.schema(corpus.REJECTS), sum(rejected.values())

    with ExitStack() as stack:
        drafts = {name: stack.enter_context(store.draft()) for name in schemas}
        writers = {
            name: stack.enter_context(corpus.writer(drafts[name] / corpus.FILE, schemas[name])) for name in schemas
        }

        def convert(part: tuple[slice, pl.DataFrame]) -> tuple[int, dict[str, Any]]:
            return part[0].start, {
                name: _rows(ledger, *part, name).select(schemas[name].names).to_arrow() for name in schemas
            }

        for done, tables in in_order(convert, ledger.take()):
            job.progress(done, ledger.rows, "rows", "writing")
            for name, table in tables.items():
                if len(table):
                    writers[name].write_table(table)
        for name, writer in writers.items():
            writer.close()
            artifact = store.publish(
                drafts[name],
                corpus.REJECTS if name == "rejects" else kind,
                inputs=inputs,
                options=options,
                counts={"rows": counts[name]},
            )
            getattr(result, name).CopyFrom(artifact)
    return result


def _rows(ledger: Ledger, at: slice, frame: pl.DataFrame, name: str) -> pl.DataFrame:
    """The rows of a frame that belong in a split, or in the list of rejects."""
    verdicts = ledger.verdicts[at]
    if name in SPLITS:
        chosen = np.flatnonzero(verdicts == CODES[name])
        totals = [pl.Series(column, total[at][chosen]) for column, total in ledger.totals.items()]
        totals = [users.nullable(each) if each.name == "user" else each for each in totals]
        return frame.filter(verdicts == CODES[name]).hstack(totals)
    frame = frame.with_columns(reason=pl.Series(VERDICTS).gather(verdicts)).filter(verdicts >= len(SPLITS))
    return frame.with_columns(text=pl.col("texts").list.join(" ||| ")) if "texts" in frame else frame


def _nothing_left(rejected: dict[str, int]) -> InvalidInput:
    if not rejected:
        return InvalidInput("the input has no rows; name a file that has some", "NO_ROWS")
    ranked = sorted(rejected, key=lambda reason: -rejected[reason])
    counts = ", ".join(f"{reason} {rejected[reason]:,}" for reason in ranked)
    return InvalidInput(f"no row is left ({counts}). Most went as {ranked[0]}: {REASONS[ranked[0]]}", "NO_ROWS")
