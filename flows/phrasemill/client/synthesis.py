"""Client calls that have an LLM write paraphrases, or estimate what that would cost."""

from pathlib import Path

from phrasemill.client.artifacts import Source
from phrasemill.client.jobs import JobCalls
from phrasemill.client.stubs import SynthesisServiceStub
from phrasemill.core.lines import read_lines
from phrasemill.core.options import Options, build
from phrasemill.v1 import synthesis_pb2 as pb
from phrasemill.v1.synthesis_result_pb2 import SynthesisResult


def read_prompt(path: str | Path) -> str:
    """A prompt file as the text that the options `prompt` and `source_prompt` take."""
    return "\n".join(read_lines(path))


class SynthesisCalls(JobCalls):
    def synthesize(self, sources: Source | None, options: Options[pb.SynthesisOptions] = None) -> SynthesisResult:
        """Have an LLM rewrite each source of a file or corpus. With `write_sources`, `sources` is None."""
        request = pb.SynthesizeRequest(options=build(pb.SynthesisOptions, options), sources=self._sources_id(sources))
        return self.wait("synthesis", self.stub("synthesis", SynthesisServiceStub).Synthesize(request).job).synthesis

    def estimate_synthesis(
        self, sources: Source | None, options: Options[pb.SynthesisOptions] = None
    ) -> pb.EstimateSynthesisResponse:
        """What `synthesize` would still have to buy."""
        built = build(pb.SynthesisOptions, options)
        request = pb.EstimateSynthesisRequest(options=built, sources=self._sources_id(sources))
        return self.stub("synthesis", SynthesisServiceStub).EstimateSynthesis(request)

    def check_teacher_address(self, base_url: str) -> None:
        """Refuse an address that is malformed or may hold a key. Call it before the address is stored anywhere."""
        request = pb.CheckTeacherAddressRequest(base_url=base_url)
        self.stub("synthesis", SynthesisServiceStub).CheckTeacherAddress(request)

    def _sources_id(self, sources: Source | None) -> str:
        return "" if sources is None else self.provide("synthesis", sources)
