"""Comparing generated queries with real ones."""

from collections.abc import Iterable, Iterator

from phrasemill.client.connection import Connection
from phrasemill.client.texts import checked
from phrasemill.core.options import Options, build
from phrasemill.v1.assessment_pb2 import AssessOptions, AssessRequest, AssessResponse
from phrasemill.v1.evaluation_pb2_grpc import EvaluationServiceStub

_PART_CHARACTERS = 500_000


class AssessmentCalls(Connection):
    def assess(
        self,
        generated: Iterable[str],
        real: Iterable[str],
        *,
        train: Iterable[str] | None = None,
        words: Iterable[str] | None = None,
        options: Options[AssessOptions] = None,
    ) -> AssessResponse:
        """Measure generated queries beside real ones. The answer holds figures, and no query or word of one.

        Args:
            generated: The queries to judge.
            real: Real queries that the generator never saw.
            train: The queries that it learned from. Without them, half of `real` takes their place.
            words: The words that count as words. The default is a packaged English list.
        """
        lists = {"generated": generated, "real": real, "train": train, "words": words}
        given = {name: texts for name, texts in lists.items() if texts is not None}
        requests = _requests(build(AssessOptions, options), given)
        return self.stub("evaluation", EvaluationServiceStub).Assess(requests)


def _requests(options: AssessOptions, lists: dict[str, Iterable[str]]) -> Iterator[AssessRequest]:
    yield AssessRequest(options=options)
    for name, texts in lists.items():
        for part in _parts(checked(name, texts)):
            request = AssessRequest()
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
