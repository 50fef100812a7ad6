"""Client calls that compare generated queries with real ones: `assess` for realism, and `audit` for leaks."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from phrasemill.client.connection import Connection
from phrasemill.client.stubs import EvaluationServiceStub
from phrasemill.client.texts import checked
from phrasemill.core.options import Options, build
from phrasemill.v1.assessment_pb2 import AssessOptions, AssessRequest, AssessResponse
from phrasemill.v1.audit_pb2 import AuditOptions, AuditRequest, AuditResponse
from phrasemill.v1.privacy_pb2 import Canary

R = TypeVar("R", AssessRequest, AuditRequest)
_PART_CHARACTERS = 500_000


class AssessmentCalls(Connection):
    def assess(
        self,
        generated: Iterable[str],
        real: Iterable[str],
        *,
        train: Iterable[str] | None = None,
        words: Iterable[str] | None = None,
        head: Iterable[str] | None = None,
        options: Options[AssessOptions] = None,
    ) -> AssessResponse:
        """Measure generated queries beside real ones. The answer holds figures, and no query or word of one.

        Args:
            generated: The queries to judge.
            real: Real queries that the generator never saw.
            train: The queries that it learned from. Without them, half of `real` takes their place.
            words: The words that count as words. The default is a packaged list for the language.
            head: The queries that many users typed. The default is those that come 15 times in the reference.
        """
        lists = {"generated": generated, "real": real, "train": train, "words": words, "head": head}
        given = {name: texts for name, texts in lists.items() if texts is not None}
        requests = _requests(AssessRequest(options=build(AssessOptions, options)), given)
        return self.stub("evaluation", EvaluationServiceStub).Assess(requests)

    def audit(
        self,
        released: Iterable[str],
        members: Iterable[str],
        held_out: Iterable[str],
        *,
        canaries: Iterable[Canary] = (),
        options: Options[AuditOptions] = None,
    ) -> AuditResponse:
        """Test whether generated queries give away their log. The answer holds figures, and no query.

        Args:
            released: The queries that are to be shared.
            members: Rare queries that the model was trained on.
            held_out: Rare queries of the same log, split off at random, that neither the model nor its filters saw.
            canaries: Those of the training result.
        """
        first = AuditRequest(options=build(AuditOptions, options), canaries=canaries)
        lists = {"members": members, "held_out": held_out, "released": released}
        return self.stub("evaluation", EvaluationServiceStub).Audit(_requests(first, lists, may_be_empty=True))


def _requests(first: R, lists: dict[str, Iterable[str]], may_be_empty: bool = False) -> Iterator[R]:
    yield first
    for name, texts in lists.items():
        for part in _parts(checked(name, texts, may_be_empty)):
            request = type(first)()
            getattr(request, name).extend(part)
            yield request


def _parts(texts: Iterable[str]) -> Iterator[list[str]]:
    part: list[str] = []
    size = 0
    for text in texts:
        part.append(text)
        size += len(text) + 4
        if size >= _PART_CHARACTERS:
            yield part
            part, size = [], 0
    yield part
