"""Comparing generated queries with real ones."""

from collections.abc import Iterable, Iterator
from typing import Any

from phrasemill.client.connection import Connection
from phrasemill.core.errors import InvalidInput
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
        for name, texts in given.items():
            if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
                raise InvalidInput(f"{name} must be a list of strings, not a {type(texts).__name__}", "NOT_TEXT")
        requests = _requests(build(AssessOptions, options), given)
        return self.stub("evaluation", EvaluationServiceStub).Assess(requests)


def _requests(options: AssessOptions, lists: dict[str, Iterable[str]]) -> Iterator[AssessRequest]:
    yield AssessRequest(options=options)
    for name, texts in lists.items():
        part: list[str] = []
        size = number = 0
        for number, text in enumerate(texts, 1):
            if not isinstance(text, str):
                raise InvalidInput(f"{name}, item {number}: a {type(text).__name__}, not a string", "NOT_TEXT")
            part.append(text)
            size += len(text) + 4
            if size >= _PART_CHARACTERS:
                yield _request(name, part)
                part, size = [], 0
        if not number:
            raise InvalidInput(f"{name} is empty; give a list that has items", "EMPTY_INPUT")
        yield _request(name, part)


def _request(name: str, texts: list[str]) -> AssessRequest:
    fields: dict[str, Any] = {name: texts}
    try:
        return AssessRequest(**fields)
    except UnicodeError:
        raise InvalidInput(f"{name} holds a lone surrogate; decode its source as UTF-8", "BAD_ENCODING") from None
