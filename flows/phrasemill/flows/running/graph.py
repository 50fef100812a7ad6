"""A run as a graph of jobs. A step is a job's request, whose inputs are files and the outputs of earlier steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from google.protobuf.message import Message

from phrasemill.client import Client
from phrasemill.core import options
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.cleaning_pb2 import CleanQueriesRequest
from phrasemill.v1.training_pb2 import TrainRequest

_SERVICE_AND_ACTION = {
    "CleanQueriesRequest": ("cleaning", "clean"),
    "CleanPairsRequest": ("cleaning", "clean"),
    "SynthesizeRequest": ("synthesis", "synthesize"),
    "TrainRequest": ("training", "train"),
    "GenerateCorpusRequest": ("generation", "generate"),
    "GenerateTrafficCorpusRequest": ("generation", "generate"),
    "ParaphraseCorpusRequest": ("generation", "generate"),
    "ExportModelRequest": ("generation", "export"),
    "AuditCorpusRequest": ("evaluation", "audit"),
    "AssessCorpusRequest": ("evaluation", "evaluate"),
    "AssessTrafficRequest": ("evaluation", "evaluate"),
    "ScoreCorpusRequest": ("evaluation", "evaluate"),
}


class Output(NamedTuple):
    """A field of a step's result, such as its `corpus` or its `model`."""

    step: "Step"
    field: str


Input = Output | str
"""An earlier step's output, or the name of a file."""


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    service: str
    action: str
    template: Any
    """The job's request, without its inputs."""
    inputs: Mapping[str, tuple[Input, ...]]
    """By the request's field."""

    def __getitem__(self, field: str) -> Output:
        return Output(self, field)

    @property
    def needs(self) -> list["Step"]:
        return [each.step for inputs in self.inputs.values() for each in inputs if isinstance(each, Output)]

    @property
    def files(self) -> list[str]:
        return [each for inputs in self.inputs.values() for each in inputs if isinstance(each, str)]

    @property
    def reads_logs(self) -> bool:
        """Whether its files are query logs, of which the store gets only working copies."""
        return isinstance(self.template, CleanQueriesRequest)

    def request(self, client: Client, known: Mapping[Any, Any]) -> Message:
        """The whole request, whose inputs are put in the service's store. An output that a step lacks is left out.

        `known` has the results of earlier steps, and may have an artifact to use in place of a file.
        """
        request: Message = options.build(type(self.template), self.template)
        for field, inputs in self.inputs.items():
            for each in inputs:
                value = known.get(each, each) if isinstance(each, str) else attrgetter(each.field)(known[each.step])
                if not isinstance(value, str | Artifact):  # A list of messages, such as the canaries.
                    getattr(request, field).extend(value)
                elif value != Artifact():
                    _put(request, field, client.provide(self.service, value))
        if isinstance(request, TrainRequest):  # Its `model` may name a folder.
            chosen, request.initial = client.starting_point(request.options, request.initial or None)
            request.options.CopyFrom(chosen)
        return request


Results = Mapping[Step, Any]


class Graph:
    def __init__(self) -> None:
        self._steps: dict[tuple[Any, ...], Step] = {}

    def add(self, name: str, template: Message, **inputs: Input | Sequence[Input] | None) -> Step:
        """Add a step, or return an equal one that is there already."""
        given = {field: (each,) if isinstance(each, Input) else tuple(each or ()) for field, each in inputs.items()}
        key = (type(template), template.SerializeToString(deterministic=True), *given.items())
        return self._steps.setdefault(key, Step(name, *_SERVICE_AND_ACTION[template.DESCRIPTOR.name], template, given))

    def __iter__(self) -> Iterator[Step]:
        """Each step comes after those that it needs."""
        return iter(self._steps.values())

    def __len__(self) -> int:
        return len(self._steps)


def _put(request: Message, field: str, artifact_id: str) -> None:
    if request.DESCRIPTOR.fields_by_name[field].is_repeated:
        getattr(request, field).append(artifact_id)
    else:
        setattr(request, field, artifact_id)
