"""The services' stubs, built from their descriptors and typed as the generated ones.

The generated stubs import gRPC, which an embedded client never uses. Avoiding that saves about a sixth of a short
`phrasemill score`, which needs it to be five times as fast as the `sacrebleu` command.
"""

from functools import partial
from typing import TYPE_CHECKING

from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass

from phrasemill.rpc.channels import Channel
from phrasemill.v1 import (
    artifacts_pb2,
    cleaning_pb2,
    corpus_evaluation_pb2,
    evaluation_pb2,
    generation_pb2,
    jobs_pb2,
    synthesis_pb2,
    traffic_generation_pb2,
    training_pb2,
)

__all__ = [
    "ArtifactServiceStub",
    "CleaningServiceStub",
    "CorpusEvaluationServiceStub",
    "EvaluationServiceStub",
    "GenerationServiceStub",
    "JobServiceStub",
    "SynthesisServiceStub",
    "TrafficServiceStub",
    "TrainingServiceStub",
]


class _Stub:
    def __init__(self, service: ServiceDescriptor, channel: Channel) -> None:
        for rpc in service.methods:
            kind = "_".join("stream" if each else "unary" for each in (rpc.client_streaming, rpc.server_streaming))
            method = getattr(channel, kind)(
                f"/{service.full_name}/{rpc.name}",
                request_serializer=GetMessageClass(rpc.input_type).SerializeToString,
                response_deserializer=GetMessageClass(rpc.output_type).FromString,
                _registered_method=True,
            )
            setattr(self, rpc.name, method)


if TYPE_CHECKING:
    from phrasemill.v1.artifacts_pb2_grpc import ArtifactServiceStub
    from phrasemill.v1.cleaning_pb2_grpc import CleaningServiceStub
    from phrasemill.v1.corpus_evaluation_pb2_grpc import CorpusEvaluationServiceStub
    from phrasemill.v1.evaluation_pb2_grpc import EvaluationServiceStub
    from phrasemill.v1.generation_pb2_grpc import GenerationServiceStub
    from phrasemill.v1.jobs_pb2_grpc import JobServiceStub
    from phrasemill.v1.synthesis_pb2_grpc import SynthesisServiceStub
    from phrasemill.v1.traffic_generation_pb2_grpc import TrafficServiceStub
    from phrasemill.v1.training_pb2_grpc import TrainingServiceStub
else:
    ArtifactServiceStub = partial(_Stub, artifacts_pb2.DESCRIPTOR.services_by_name["ArtifactService"])
    CleaningServiceStub = partial(_Stub, cleaning_pb2.DESCRIPTOR.services_by_name["CleaningService"])
    CorpusEvaluationServiceStub = partial(
        _Stub, corpus_evaluation_pb2.DESCRIPTOR.services_by_name["CorpusEvaluationService"]
    )
    EvaluationServiceStub = partial(_Stub, evaluation_pb2.DESCRIPTOR.services_by_name["EvaluationService"])
    GenerationServiceStub = partial(_Stub, generation_pb2.DESCRIPTOR.services_by_name["GenerationService"])
    JobServiceStub = partial(_Stub, jobs_pb2.DESCRIPTOR.services_by_name["JobService"])
    SynthesisServiceStub = partial(_Stub, synthesis_pb2.DESCRIPTOR.services_by_name["SynthesisService"])
    TrafficServiceStub = partial(_Stub, traffic_generation_pb2.DESCRIPTOR.services_by_name["TrafficService"])
    TrainingServiceStub = partial(_Stub, training_pb2.DESCRIPTOR.services_by_name["TrainingService"])
