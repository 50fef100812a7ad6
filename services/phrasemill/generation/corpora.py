"""The generation service's jobs: sample a corpus of queries, paraphrase a corpus, and export a model."""

import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Protocol

from phrasemill.core import corpus
from phrasemill.core.errors import CannotProceed
from phrasemill.core.outputs import atomic_file
from phrasemill.core.store import Store
from phrasemill.generation import batcher, paraphrases
from phrasemill.generation.model_cache import LoadedModel
from phrasemill.nn import card as cards
from phrasemill.rpc.jobs import JobContext
from phrasemill.v1 import generation_pb2 as pb
from phrasemill.v1.generation_result_pb2 import ExportResult, GenerationResult

if TYPE_CHECKING:
    from phrasemill.generation.queries import Draw

Paraphrased = list[list[str] | str]
"""For each source, its paraphrases, or the reason why it has none."""
_PART_ROWS = 2 * batcher.MAX_ITEMS


class Reporter(Protocol):
    """A `JobContext`, or what stands in for one on a cluster."""

    def progress(self, done: int, total: int = 0, unit: str = "", note: str = "") -> None: ...

    def check(self) -> None: ...


def generate(
    model: LoadedModel, request: pb.GenerateCorpusRequest, store: Store, job: Reporter, draw: "Draw | None" = None
) -> GenerationResult:
    from phrasemill.generation import queries
    from phrasemill.text.profile import KINDS

    dropped: Counter[str] = Counter()
    no_results = 0

    def rows() -> Iterator[str]:
        nonlocal no_results
        done = 0
        for batch in queries.generate(model, request.options, dropped, job.check, draw):
            job.progress(done := done + len(batch), request.options.count, "queries")
            no_results += int(model.catalog.finds_nothing(batch).sum()) if model.catalog else 0
            yield from batch

    with store.draft() as draft:
        counts = {"rows": corpus.write_queries(draft / corpus.FILE, rows())}
        made = store.publish(draft, corpus.QUERIES, inputs=[request.model], options=request.options, counts=counts)
    result = GenerationResult(corpus=made, dropped=dropped)
    result.selected_by[:] = KINDS if queries.surplus_for(model, request.options) > 1 else []
    if model.profile and model.profile.no_results_share is not None:
        result.no_results_share = no_results / request.options.count
        result.log_no_results_share = model.profile.no_results_share
    return result


def paraphrase(
    model: LoadedModel, request: pb.ParaphraseCorpusRequest, store: Store, job: JobContext
) -> GenerationResult:
    """Each part is saved in the job's folder, so that a job that was stopped resumes."""

    def part(number: int, sources: list[str]) -> Paraphrased:
        if not (path := job.folder / f"{number}.json").exists():
            with atomic_file(path) as draft:
                draft.write_text(json.dumps(paraphrase_part(model, sources, request.options, job.check)))
        return list(json.loads(path.read_bytes()))

    parts = itertools.starmap(part, enumerate(source_parts(request, store, _PART_ROWS)))
    return publish_paraphrases(parts, request, store, job)


def source_count(request: pb.ParaphraseCorpusRequest, store: Store) -> int:
    """An uploaded corpus may have no count in its manifest."""
    counts = store.get(request.corpus, *cards.TASKS).counts
    return counts["rows"] or corpus.count_rows(store.folder(request.corpus) / corpus.FILE)


def source_parts(request: pb.ParaphraseCorpusRequest, store: Store, rows: int) -> Iterator[list[str]]:
    """The first text of each row, in lists of `rows`."""
    sources = (group[0] for batch in corpus.read_groups(store.folder(request.corpus) / corpus.FILE) for group in batch)
    while part := list(itertools.islice(sources, rows)):
        yield part


def paraphrase_part(
    model: LoadedModel, sources: list[str], options: pb.ParaphraseOptions, check: Callable[[], None]
) -> Paraphrased:
    """A source that the model cannot read gets no paraphrase, so that the job goes on."""
    faults = [paraphrases.unreadable(model, text, options) for text in sources]
    readable = ["" if fault else text for text, fault in zip(sources, faults, strict=True)]
    results = paraphrases.paraphrase(model, readable, options, 1, check)
    return [list(each.texts) or fault or each.reason or "none" for fault, each in zip(faults, results, strict=True)]


def publish_paraphrases(
    parts: Iterable[Paraphrased], request: pb.ParaphraseCorpusRequest, store: Store, job: Reporter
) -> GenerationResult:
    dropped: Counter[str] = Counter()
    total = source_count(request, store)

    def rows() -> Iterator[list[str]]:
        done = 0
        for part in parts:
            dropped.update(each for each in part if isinstance(each, str))
            job.progress(done := done + len(part), total, "texts")
            yield from ([] if isinstance(each, str) else each for each in part)

    with store.draft() as draft:
        counts = {"rows": corpus.write_groups(draft / corpus.FILE, rows())}
        inputs = [request.model, request.corpus]
        made = store.publish(draft, corpus.GROUPS, inputs=inputs, options=request.options, counts=counts)
    return GenerationResult(corpus=made, dropped=dropped)


def export(request: pb.ExportModelRequest, store: Store) -> ExportResult:
    folder, options = store.folder(request.model, "model"), request.options
    card = cards.read(folder)
    if card.task == cards.QUERIES and cards.privacy_of(card) == cards.RULES and not options.public:
        raise CannotProceed(
            "this model learnt a private log, and an export has none of the filters; train it with --epsilon, or add "
            "--public if the log may be shared",
            "PRIVATE_MODEL",
        )
    from phrasemill.nn import exporting, saved

    with store.draft() as draft:
        if options.format == "transformers":
            exporting.to_transformers(saved.SavedModel.load(folder), draft)
        else:
            exporting.to_ctranslate2(saved.SavedModel.load(folder), draft, options.precision)
        return ExportResult(files=store.publish(draft, "export", inputs=[request.model], options=options))
