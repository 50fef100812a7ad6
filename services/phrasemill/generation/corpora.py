"""The generation service's jobs: sample a corpus of queries, paraphrase a corpus, and export a model."""

from collections import Counter
from collections.abc import Iterator

from phrasemill.core import corpus
from phrasemill.core.errors import CannotProceed
from phrasemill.core.store import Store
from phrasemill.generation import batcher, paraphrases
from phrasemill.generation.model_cache import LoadedModel
from phrasemill.nn import card as cards
from phrasemill.rpc.jobs import JobContext
from phrasemill.v1 import generation_pb2 as pb
from phrasemill.v1.generation_result_pb2 import ExportResult, GenerationResult

_PART_ROWS = 2 * batcher.MAX_ITEMS


def generate(model: LoadedModel, request: pb.GenerateCorpusRequest, store: Store, job: JobContext) -> GenerationResult:
    from phrasemill.generation import queries

    dropped: Counter[str] = Counter()

    def rows() -> Iterator[str]:
        done = 0
        for batch in queries.generate(model, request.options, dropped, job.check):
            job.progress(done := done + len(batch), request.options.count, "queries")
            yield from batch

    with store.draft() as draft:
        counts = {"rows": corpus.write_queries(draft / corpus.FILE, rows())}
        made = store.publish(draft, corpus.QUERIES, inputs=[request.model], options=request.options, counts=counts)
    return GenerationResult(corpus=made, dropped=dropped)


def paraphrase(
    model: LoadedModel, request: pb.ParaphraseCorpusRequest, store: Store, job: JobContext
) -> GenerationResult:
    dropped: Counter[str] = Counter()
    total = store.get(request.corpus).counts["rows"]

    def rows() -> Iterator[list[str]]:
        done = 0
        for batch in corpus.read_groups(store.folder(request.corpus) / corpus.FILE):
            for first in range(0, len(batch), _PART_ROWS):
                sources = [group[0] for group in batch[first : first + _PART_ROWS]]
                # A source that the model cannot read is counted and gets no paraphrase, so that the job goes on.
                faults = [paraphrases.unreadable(model, text, request.options) for text in sources]
                sources = ["" if reason else text for text, reason in zip(sources, faults, strict=True)]
                results = paraphrases.paraphrase(model, sources, request.options, done + 1, job.check)
                dropped.update(
                    fault or each.reason or "none"
                    for fault, each in zip(faults, results, strict=True)
                    if not each.texts
                )
                job.progress(done := done + len(sources), total, "texts")
                yield from (list(each.texts) for each in results)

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
