"""A cleaning job from end to end: read and judge the rows, reject repeats, split, and publish."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from phrasemill.cleaning import pairs, periods, queries, splits, user_columns
from phrasemill.cleaning.leaks import HeldOut, flatten
from phrasemill.cleaning.parallel import in_order
from phrasemill.cleaning.publishing import publish
from phrasemill.cleaning.reasons import CODES, KEPT
from phrasemill.cleaning.row_table import RowTable
from phrasemill.cleaning.search_times import SearchTimes
from phrasemill.cleaning.searches import Searches, kept_searches
from phrasemill.cleaning.typed_searches import TypedSearches
from phrasemill.cleaning.user_columns import Part
from phrasemill.core import corpus
from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import resolve
from phrasemill.core.readers.frames import read_frames
from phrasemill.core.readers.parallel_files import joined
from phrasemill.core.readers.source import SourceFile, Want
from phrasemill.core.store import USERS_FILES, Store
from phrasemill.rpc.jobs import JobContext
from phrasemill.v1.cleaning_pb2 import CleanPairsRequest, CleanQueriesRequest, QueryCleaningOptions, ReadOptions
from phrasemill.v1.cleaning_result_pb2 import CleaningResult


def clean_queries(request: CleanQueriesRequest, store: Store, job: JobContext) -> CleaningResult:
    options = request.options
    uses_times = options.searches or periods.is_limited(options)
    sources = _sources(store, request.inputs, "queries", options.read, options.per_user, uses_times)
    typed, times = TypedSearches(options, job), SearchTimes(options, job)
    parts = user_columns.checked(_parts(sources))
    parts = typed.in_files(times.in_files(parts) if uses_times else parts)

    def judge(part: Part) -> tuple[SourceFile, pl.DataFrame, pl.DataFrame | None]:
        source, rows = part
        judged = queries.judge(typed.in_frame(source, rows), options)
        return source, judged, kept_searches(source, rows, judged) if options.searches else None

    def judged_parts() -> Iterator[Part]:
        for source, judged, found in in_order(judge, parts):
            if found is not None:
                searches.add(source, found)
            yield source, judged

    with tempfile.TemporaryDirectory(dir=job.folder) as folder:
        searches = Searches(Path(folder, "searches"), times)
        table = _row_table(Path(folder), job, judged_parts(), options.list_rejects)
        if options.min_users and not table.has("user", "users"):
            raise InvalidInput("min_users needs user ids; name their column with read.user_column", "NO_SUCH_COLUMN")
        if options.per_user and len({bool(source.reading.user) for source in sources}) > 1:
            fix = "leave out those that have none, or set read.user_column=none for all"
            raise InvalidInput(f"epsilon protects users, but only some of the files have user ids; {fix}", "NO_USERS")
        if len(typed.by_opening) > 1:
            raise InvalidInput("only some of the files are typed out; --set keystrokes=true", "AMBIGUOUS_FILE")
        table.close(job.check, repeats=False, totals=True)
        for name, least in (("count", options.min_count), ("users", options.min_users)):
            if least:
                kept = np.flatnonzero(table.verdicts == KEPT)
                table.verdicts[kept[table.values(name, kept) < least]] = CODES["rare"]
        splits.sample(table, options.split)
        (splits.split_units if table.has("unit") else splits.split_rows)(table, options.split)
        metadata = _metadata(sources, options, True in typed.by_opening)
        result = publish(table, corpus.QUERIES, request.inputs, options, store, job, metadata)
        if options.searches:
            metadata[corpus.LEAST_USERS] = str(max(options.min_count, options.min_users))
            result.searches.CopyFrom(searches.publish(request.inputs, options, metadata, store, job))
    for source in filter(times.problem, sources):
        source.reading.notes.append(times.problem(source))
        source.reading.time_fault = "" if times.has_times(source) else times.problem(source)
    result.readings.extend(source.reading for source in sources if not source.is_corpus)
    return result


def _metadata(sources: list[SourceFile], options: QueryCleaningOptions, by_opening: bool) -> dict[str, str]:
    """The corpus's metadata: what its users are and, with `per_user`, what its units are."""
    kinds = {corpus.user_kind(each.path) if each.is_corpus else each.reading.user_kind for each in sources} - {""}
    metadata = {corpus.USER_KIND: corpus.PERSON if kinds == {corpus.PERSON} else corpus.DEVICE} if kinds else {}
    if options.per_user and any(source.reading.user for source in sources):
        metadata[corpus.UNIT] = "user" if kinds == {corpus.PERSON} else corpus.DEVICE
    elif options.per_user:
        metadata[corpus.UNIT] = "opening" if by_opening else "query"
    return metadata


def clean_pairs(request: CleanPairsRequest, store: Store, job: JobContext) -> CleaningResult:
    options = request.options
    of_pairs, of_texts = (
        _sources(store, ids, "groups", resolve(ReadOptions())) for ids in (request.exclude_pairs, request.exclude_texts)
    )
    held_pairs, held_texts = HeldOut(_held_out(of_pairs, least=2)), HeldOut(_held_out(of_texts, least=1))
    sources = joined(_sources(store, request.inputs, "groups", options.read))

    def judge(part: Part) -> Part:
        source, rows = part
        return source, pairs.judge(rows, options, held_pairs, held_texts)

    with tempfile.TemporaryDirectory(dir=job.folder) as folder:
        table = _row_table(Path(folder), job, in_order(judge, _parts(sources)), options.list_rejects)
        table.close(job.check, repeats=options.test_set, totals=False)
        splits.sample(table, options.split)
        (splits.split_components if options.split_by_component else splits.split_rows)(table, options.split)
        held = [each for each in (held_pairs, _protect_splits(table, job)) if each]
        dropped = 0
        for at, frame in table.frames(["dropped", "sentences"] if held else ["dropped"]):
            dropped += int(frame["dropped"].filter(table.verdicts[at] <= CODES["test"]).sum())
            for each in held:
                each.mark_trained_on(frame["sentences"].filter(table.verdicts[at] == KEPT).explode())
        inputs = [*request.inputs, *request.exclude_pairs, *request.exclude_texts]
        result = publish(table, corpus.GROUPS, inputs, options, store, job)
    result.readings.extend(source.reading for source in (*sources, *of_pairs, *of_texts) if not source.is_corpus)
    result.dropped_texts = dropped
    result.held_out, result.held_out_seen = sum(map(len, held)), sum(each.groups_trained_on() for each in held)
    return result


def _protect_splits(table: RowTable, job: JobContext) -> HeldOut:
    """Reject the training groups that hold a pair of `dev` or `test`, as overlapping groups can."""
    is_held = (table.verdicts == CODES["dev"]) | (table.verdicts == CODES["test"])
    if not is_held.any():
        return HeldOut()
    held = HeldOut(frame["sentences"].filter(is_held[at]) for at, frame in table.frames(["sentences"]))
    for at, frame in table.frames(["sentences"]):
        job.check()
        rows = np.flatnonzero(table.verdicts[at] == KEPT)
        leaks = held.rows_with_a_pair(flatten(frame["sentences"].gather(rows)))
        table.verdicts[at][rows[leaks.to_numpy()]] = CODES["test_pair"]
    return held


def _held_out(sources: list[SourceFile], least: int) -> Iterator[pl.Series]:
    """The sentences of each group. A file with none raises, as it was probably misread and would protect nothing."""
    for source in sources:
        fix = "clean it first with `clean pairs --test-set`, and exclude the result"
        try:
            groups = [pairs.held_sentences(rows) for rows in read_frames(source)]
        except InvalidInput as error:
            raise InvalidInput(f"{error}. A file to exclude takes no options, so {fix}", error.reason) from None
        if not any((each.list.len() >= least).any() for each in groups):
            raise source.error(f"it has no {'pair' if least > 1 else 'text'} to exclude; {fix}", "NO_ROWS")
        yield from groups


def _sources(
    store: Store, ids: Iterable[str], want: Want, options: ReadOptions, per_user: bool = False, in_detail: bool = False
) -> list[SourceFile]:
    """The files of the artifacts. The options are for users' files, not for corpora."""
    how = {
        **dict.fromkeys(USERS_FILES, options),
        corpus.QUERIES: resolve(ReadOptions(columns=["text"])),
        corpus.GROUPS: resolve(ReadOptions()),
    }
    return [
        SourceFile(path, want, how[kind], is_corpus=kind not in USERS_FILES, per_user=per_user, in_detail=in_detail)
        for each, kind in ((each, store.get(each).kind) for each in ids)
        for path in sorted(store.folder(each).iterdir())
    ]


def _parts(sources: list[SourceFile]) -> Iterator[Part]:
    for source in sources:
        for rows in read_frames(source):
            if source.per_user and "user" not in rows and source.options.user_column != "none":
                fix = "name it with --set read.user_column=NAME, or =none to protect single queries and not people"
                raise source.error(f"epsilon protects users, but no column of user ids was found; {fix}", "NO_USERS")
            yield source, rows


def _row_table(folder: Path, job: JobContext, parts: Iterable[Part], places: bool) -> RowTable:
    """A table of the judged rows. With `places`, each keeps its file and line."""
    table = RowTable(folder)
    for source, judged in parts:
        table.add(judged.with_columns(file=pl.lit(source.path.name)) if places else judged.drop("line"))
        job.progress(table.rows, unit="rows", note="reading")
    return table
