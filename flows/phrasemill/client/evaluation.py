"""Evaluating stored corpora, as jobs, so that a repeat costs nothing.

The evaluation service keeps no jobs: it has replicas, and other teams call it. So these jobs are the caller's own.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar, cast

from google.protobuf.message import Message

from phrasemill.client.artifacts import Source
from phrasemill.client.assessment import AssessmentCalls
from phrasemill.client.jobs import JobCalls
from phrasemill.client.scoring import SEVERAL_OUTPUTS, ScoringCalls, in_order
from phrasemill.client.stubs import JobServiceStub
from phrasemill.core import installation
from phrasemill.core.errors import explained_imports
from phrasemill.core.lines import read_lines
from phrasemill.core.options import Options, build, resolve
from phrasemill.rpc.channels import Channel, LocalChannel
from phrasemill.rpc.dispatch import Dispatcher
from phrasemill.rpc.host import Host
from phrasemill.rpc.job_service import JobService
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.assessment_pb2 import AssessOptions, AssessResponse
from phrasemill.v1.audit_pb2 import AuditOptions, AuditResponse
from phrasemill.v1.privacy_pb2 import PrivacyOptions
from phrasemill.v1.scoring_pb2 import RivalScores, Score, ScoreOptions, ScoreResponse
from phrasemill.v1.training_result_pb2 import TrainingResult

if TYPE_CHECKING:
    from phrasemill.rpc.jobs import JobContext

M = TypeVar("M", bound=Message)
VERSION = 3
OWN_JOBS = "own"


class EvaluationCalls(JobCalls, ScoringCalls, AssessmentCalls):
    def score_corpus(
        self, paraphrases: Artifact, test: Artifact, options: Options[ScoreOptions] = None
    ) -> dict[str, Score]:
        """Score the best paraphrase of each row. In `test`, a row is the source and then its references."""
        chosen = resolve(build(ScoreOptions, options))

        def work(job: "JobContext") -> ScoreResponse:
            best, sources = self._hypotheses(paraphrases, test, chosen, job), self._best(test, job)
            references = (row[1:] for row in self.rows(test))
            return ScoreResponse(scores=self.score(best, references, sources=sources, options=chosen))

        return in_order(self.remembered("score", [paraphrases, test], chosen, work).scores, chosen)

    def compare_corpora(
        self, baseline: Artifact, rival: Artifact, test: Artifact, options: Options[ScoreOptions] = None
    ) -> ScoreResponse:
        """`score_corpus` for two systems, the second tested against the first. `test` itself is one that copies."""
        chosen = resolve(build(ScoreOptions, options))

        def work(job: "JobContext") -> ScoreResponse:
            corpora = {"baseline": baseline, "rival": rival}
            systems = {name: self._hypotheses(each, test, chosen, job) for name, each in corpora.items()}
            references = (row[1:] for row in self.rows(test))
            first, second = self.compare(systems, references, sources=self._best(test, job), options=chosen).values()
            return ScoreResponse(scores=first, rivals=[RivalScores(scores=second)])

        return self.remembered("compare", [baseline, rival, test], chosen, work)

    def assess_corpus(
        self,
        generated: Artifact,
        real: Artifact,
        train: Artifact,
        options: Options[AssessOptions] = None,
        *,
        words: Sequence[Source] = (),
    ) -> AssessResponse:
        """`assess`, for corpora of queries, and any files of `words`."""
        chosen, corpora = resolve(build(AssessOptions, options)), [generated, real, train]
        lists = [Artifact(id=self.provide("cleaning", each)) for each in words]

        def work(job: "JobContext") -> AssessResponse:
            made, held_out, known = ((row[0] for row in self.rows(each, job.check)) for each in corpora)
            return self.assess(made, held_out, train=known, words=self._lines(lists) if lists else None, options=chosen)

        return self.remembered("assess", [*corpora, *lists], chosen, work)

    def audit_corpus(
        self,
        released: Artifact,
        members: Artifact,
        held_out: Artifact,
        trained: TrainingResult,
        privacy: Options[PrivacyOptions] = None,
        options: Options[AuditOptions] = None,
    ) -> AuditResponse:
        """`audit` for stored corpora, as a job. It tests the queries that are rare under `privacy`."""
        chosen, rules = resolve(build(AuditOptions, options)), resolve(build(PrivacyOptions, privacy))

        def rare(queries: Artifact) -> Iterator[str]:
            from phrasemill.core import corpus

            with self.opened(queries) as folder:
                yield from corpus.read_rare(file := folder / corpus.FILE, corpus.min_users(file, rules))

        def work(job: "JobContext") -> AuditResponse:
            texts = (text for (text,) in self.rows(released, job.check))
            return self.audit(texts, rare(members), rare(held_out), canaries=trained.privacy.canaries, options=chosen)

        key = f"{rules.min_users} {rules.min_devices}"
        return self.remembered("audit", [released, members, held_out, trained.model], chosen, work, key=key)

    def remembered(
        self, step: str, inputs: Sequence[Artifact], options: Message, work: Callable[["JobContext"], M], key: str = ""
    ) -> M:
        """Run `work` as a job of this process, unless it is done. It returns one of `Job.outcome`'s messages."""
        self.stub(OWN_JOBS, JobServiceStub)
        key = " ".join([installation.version(), key, *(each.id for each in inputs)])
        job = self.wait(OWN_JOBS, self._own.jobs.submit(step, VERSION, options, work, key=key))
        return cast(M, getattr(job, job.WhichOneof("outcome") or ""))

    def rows(self, artifact: Artifact, check: Callable[[], None] = lambda: None) -> Iterator[list[str]]:
        """The rows of a corpus. A query is a row of one text. `check` is called now and then."""
        with explained_imports():
            from phrasemill.core import corpus

        with self.opened(artifact) as folder:
            for batch in corpus.read_groups(folder / corpus.FILE):
                check()
                yield from batch

    def _hypotheses(self, corpus: Artifact, test: Artifact, options: ScoreOptions, job: "JobContext") -> Iterator[str]:
        """Each row's best text or, for diversity, all. A row of `test` has one output, its source."""
        if corpus.id == test.id or SEVERAL_OUTPUTS.isdisjoint(map(str.lower, options.metrics)):
            return self._best(corpus, job)
        return map("\t".join, self.rows(corpus, job.check))

    def _best(self, corpus: Artifact, job: "JobContext") -> Iterator[str]:
        return (texts[0] if texts else "" for texts in self.rows(corpus, job.check))

    def _lines(self, files: Sequence[Artifact]) -> Iterator[str]:
        for file in files:
            with self.opened(file) as folder:
                for path in sorted(folder.iterdir()):
                    yield from read_lines(path)

    def _open(self, service: str) -> Channel:
        if service != OWN_JOBS:
            return super()._open(service)
        self._own = Host(OWN_JOBS)
        return LocalChannel(Dispatcher([JobService(self._own)]), self._own.close)
