"""Calls to the synthesis service."""

from phrasemill.client.artifacts import Source
from phrasemill.client.jobs import JobCalls
from phrasemill.core.options import Options, build
from phrasemill.v1 import synthesis_pb2 as pb
from phrasemill.v1.synthesis_pb2_grpc import SynthesisServiceStub
from phrasemill.v1.synthesis_result_pb2 import SynthesisResult


class SynthesisCalls(JobCalls):
    def synthesize(self, sources: Source, options: Options[pb.SynthesisOptions] = None) -> SynthesisResult:
        """Have an LLM rewrite each source."""
        request = pb.SynthesizeRequest(
            options=build(pb.SynthesisOptions, options), sources=self.provide("synthesis", sources)
        )
        return self.wait("synthesis", self.stub("synthesis", SynthesisServiceStub).Synthesize(request).job).synthesis
