"""The evaluation jobs: score, compare, assess and audit stored corpora, by the code that evaluates inline text."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from phrasemill.core import corpus
from phrasemill.core.errors import InvalidInput
from phrasemill.core.lines import read_lines
from phrasemill.core.store import Store
from phrasemill.rpc.dispatch import Call
from phrasemill.rpc.host import Host
from phrasemill.v1 import corpus_evaluation_pb2 as pb
from phrasemill.v1.assessment_pb2 import AssessRequest, AssessResponse
from phrasemill.v1.audit_pb2 import AuditRequest, AuditResponse
from phrasemill.v1.scoring_pb2 import Rival, ScoreRequest, ScoreResponse, Segments
from phrasemill.v1.traffic_assessment_pb2 import TrafficAssessment

if TYPE_CHECKING:
    from phrasemill.rpc.jobs import JobContext

T = TypeVar("T")
_PART_ROWS = 4096


def score(request: pb.ScoreCorpusRequest, store: Store, job: "JobContext") -> ScoreResponse:
    from phrasemill.evaluation.scoring import calls, registry

    test, *systems = (_file(store, each) for each in (request.test, request.hypotheses, *request.rivals))
    total = corpus.count_rows(test)
    for rows in map(corpus.count_rows, systems):
        if rows != total:
            problem = f"a corpus has {rows:,} rows, but the test corpus has {total:,}"
            raise InvalidInput(f"{problem}; score the output that was made from this test corpus", "COUNT_MISMATCH")

    wants_all_outputs = registry.selection(request.options, has_sources=True).uses_outputs

    def outputs(file: Path) -> Iterator[str]:
        """Each row's best text or, for diversity, all with tabs between them. `test` has one output, its source."""
        return map("\t".join, _rows(file)) if wants_all_outputs and file != test else _first_texts(file)

    def requests() -> Iterator[ScoreRequest]:
        done, columns = 0, (_parts(outputs(each)) for each in (test, *systems))
        for rows, sources, hypotheses, *rivals in zip(_parts(_rows(test)), *columns, strict=True):
            segments = Segments(
                hypotheses=hypotheses,
                references=[text for row in rows for text in row[1:]],
                reference_counts=[len(row[1:]) for row in rows],
                sources=sources,
                rivals=[Rival(hypotheses=each) for each in rivals],
            )
            yield ScoreRequest(segments=segments, options=request.options)
            job.progress(done := done + len(rows), total, "rows")

    return calls.score_parts(requests(), _call_of(job))


def assess(request: pb.AssessCorpusRequest, host: Host, job: "JobContext") -> AssessResponse:
    from phrasemill.evaluation.assessment import calls, head

    word_files = (path for each in request.words for path in sorted(host.store.folder(each).iterdir()))
    requests = chain(
        [AssessRequest(options=request.options)],
        (AssessRequest(generated=part) for part in _parts(_first_texts(_file(host.store, request.generated)))),
        (AssessRequest(real=part) for part in _parts(_first_texts(_file(host.store, request.real)))),
        (AssessRequest(train=part) for part in _parts(_first_texts(_file(host.store, request.train)))),
        (
            AssessRequest(head=part)
            for part in _parts(head.of_corpus(_file(host.store, request.train), request.options))
        ),
        (AssessRequest(words=part) for path in word_files for part in _parts(read_lines(path))),
    )
    return calls.assess(requests, host, _call_of(job))


def assess_traffic(request: pb.AssessTrafficRequest, store: Store, job: "JobContext") -> TrafficAssessment:
    from phrasemill.evaluation.traffic import calls

    generated, real = (_file(store, each) for each in (request.generated, request.real))
    return calls.assess(generated, real, request.options, lambda done, total: job.progress(done, total, "parts"))


def audit(request: pb.AuditCorpusRequest, store: Store, job: "JobContext") -> AuditResponse:
    from phrasemill.evaluation.audit import calls

    def rare_queries(corpus_id: str) -> Iterator[str]:
        return corpus.read_rare(file := _file(store, corpus_id), corpus.min_users(file, request.privacy))

    released = filter(None, [request.released, request.traffic])
    requests = chain(
        [AuditRequest(options=request.options, canaries=request.canaries)],
        (AuditRequest(members=part) for part in _parts(rare_queries(request.members))),
        (AuditRequest(held_out=part) for part in _parts(rare_queries(request.held_out))),
        (AuditRequest(released=part) for each in released for part in _parts(_first_texts(_file(store, each)))),
    )
    return calls.audit(requests, _call_of(job))


def _file(store: Store, corpus_id: str) -> Path:
    return store.folder(corpus_id) / corpus.FILE


def _rows(file: Path) -> Iterator[list[str]]:
    return chain.from_iterable(corpus.read_groups(file))


def _first_texts(file: Path) -> Iterator[str]:
    return (row[0] if row else "" for row in _rows(file))


def _parts(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while part := list(islice(remaining, _PART_ROWS)):
        yield part


def _call_of(job: "JobContext") -> Call:
    """A call whose `check` raises when the job is cancelled or its server stops."""

    def is_active() -> bool:
        job.check()
        return True

    return Call(is_active)
