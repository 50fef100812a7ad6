"""The Jobs service that every server offers."""

from collections.abc import Iterator

from phrasemill.rpc.dispatch import Call, Service
from phrasemill.rpc.host import Host
from phrasemill.v1 import jobs_pb2 as pb


class JobService(Service):
    descriptor = pb.DESCRIPTOR.services_by_name["JobService"]

    def __init__(self, host: Host) -> None:
        self._host = host

    def get_job(self, request: pb.GetJobRequest, call: Call) -> pb.GetJobResponse:
        return pb.GetJobResponse(job=self._host.jobs.get(request.id))

    def list_jobs(self, request: pb.ListJobsRequest, call: Call) -> pb.ListJobsResponse:
        return pb.ListJobsResponse(jobs=self._host.jobs.newest(request.limit))

    def watch_job(self, request: pb.WatchJobRequest, call: Call) -> Iterator[pb.WatchJobResponse]:
        return (pb.WatchJobResponse(job=job) for job in self._host.jobs.watch(request.id, call.check))

    def cancel_job(self, request: pb.CancelJobRequest, call: Call) -> pb.CancelJobResponse:
        return pb.CancelJobResponse(job=self._host.jobs.cancel(request.id))

    def prune_jobs(self, request: pb.PruneJobsRequest, call: Call) -> pb.PruneJobsResponse:
        from phrasemill.core import pruning

        litter = pruning.sweep(self._host.store, request.days, request.dry_run)  # First: a full disk may need it.
        return pb.PruneJobsResponse(store_bytes=litter, job_bytes=self._host.jobs.prune(request.days, request.dry_run))
