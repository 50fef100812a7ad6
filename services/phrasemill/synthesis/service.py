"""The synthesis service's RPCs."""

import itertools

from phrasemill.rpc.dispatch import Call, Service
from phrasemill.rpc.host import Host
from phrasemill.synthesis.endpoint import Endpoint
from phrasemill.v1 import synthesis_pb2 as pb

VERSION = 4


class SynthesisService(Service):
    descriptor = pb.DESCRIPTOR.services_by_name["SynthesisService"]

    def __init__(self, host: Host) -> None:
        self._host = host

    def synthesize(self, request: pb.SynthesizeRequest, call: Call) -> pb.SynthesizeResponse:
        from phrasemill.synthesis.pipeline import Synthesis

        synthesis = Synthesis(self._host.store, request.sources, request.options, served=self._host.served)
        # If the finished job left requests unanswered, a repeat gets a new key and so a new job, which sends them.
        for repeat in itertools.count():
            key = f"{synthesis.key} {repeat}"
            job = self._host.jobs.submit(
                "synthesis", VERSION, request, lambda job: synthesis.run(job.id, job.progress), key=key
            )
            if not job.synthesis.unanswered:
                break
        return pb.SynthesizeResponse(job=job)

    def estimate_synthesis(self, request: pb.EstimateSynthesisRequest, call: Call) -> pb.EstimateSynthesisResponse:
        from phrasemill.synthesis.pipeline import Synthesis

        synthesis = Synthesis(self._host.store, request.sources, request.options, served=self._host.served)
        return synthesis.estimate(lambda *_: call.check())

    def check_teacher_address(
        self, request: pb.CheckTeacherAddressRequest, call: Call
    ) -> pb.CheckTeacherAddressResponse:
        Endpoint.parse(request.base_url)
        return pb.CheckTeacherAddressResponse()
