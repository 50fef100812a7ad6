"""The Jobs RPCs (get, find, list, watch, cancel and prune), which every server with a store offers."""

from collections.abc import Iterator, Sequence

from google.protobuf import descriptor_pool
from google.protobuf.message import DecodeError

from phrasemill.core import pruning
from phrasemill.core.errors import InvalidInput
from phrasemill.rpc.dispatch import Call, Dispatcher, Service
from phrasemill.rpc.host import Host
from phrasemill.v1 import jobs_pb2 as pb


def starts_a_job(path: str) -> bool:
    method = descriptor_pool.Default().FindMethodByName(path[1:].replace("/", "."))
    return "job" in method.output_type.fields_by_name and method.containing_service.name != "JobService"


class JobService(Service):
    descriptor = pb.DESCRIPTOR.services_by_name["JobService"]

    def __init__(self, host: Host, services: Sequence[Service] = ()) -> None:
        """`services` are those whose jobs the host runs."""
        self._host, self._methods = host, Dispatcher(services).methods

    def get_job(self, request: pb.GetJobRequest, call: Call) -> pb.GetJobResponse:
        return pb.GetJobResponse(job=self._host.jobs.get(request.id))

    def find_job(self, request: pb.FindJobRequest, call: Call) -> pb.FindJobResponse:
        from phrasemill.rpc.jobs import only_looking

        if (method := self._methods.get(request.method)) is None or not starts_a_job(method.path):
            known = ", ".join(filter(starts_a_job, self._methods)) or "none"
            raise InvalidInput(f"method must be one that starts a job; this server has {known}")
        try:
            inner = method.request_type.FromString(request.request)
        except DecodeError:
            raise InvalidInput(f"request is not a {method.request_type.__name__} in protobuf's binary form") from None
        with only_looking():
            (response,) = method([inner], call)
        return pb.FindJobResponse(job=response.job)  # type: ignore[attr-defined]

    def list_jobs(self, request: pb.ListJobsRequest, call: Call) -> pb.ListJobsResponse:
        return pb.ListJobsResponse(jobs=self._host.jobs.newest(request.limit))

    def watch_job(self, request: pb.WatchJobRequest, call: Call) -> Iterator[pb.WatchJobResponse]:
        return (pb.WatchJobResponse(job=job) for job in self._host.jobs.watch(request.id, call.check))

    def cancel_job(self, request: pb.CancelJobRequest, call: Call) -> pb.CancelJobResponse:
        return pb.CancelJobResponse(job=self._host.jobs.cancel(request.id))

    def prune_jobs(self, request: pb.PruneJobsRequest, call: Call) -> pb.PruneJobsResponse:
        # The sweep comes first, since on a full disk the job table cannot be written until there is space.
        swept = pruning.sweep(self._host.store, request.days, request.dry_run)
        return pb.PruneJobsResponse(store_bytes=swept, job_bytes=self._host.jobs.prune(request.days, request.dry_run))
