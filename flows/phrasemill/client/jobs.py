"""Waiting for jobs, listing them and cancelling them."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

from google.protobuf.message import Message

from phrasemill.client import stubs
from phrasemill.client.artifacts import ArtifactCalls
from phrasemill.client.stubs import JobServiceStub
from phrasemill.core import errors
from phrasemill.v1 import jobs_pb2 as pb

_UNFINISHED = (pb.JOB_STATE_QUEUED, pb.JOB_STATE_RUNNING)


class JobCalls(ArtifactCalls):
    def start_job(self, service: str, request: Message) -> pb.Job:
        """Send a request to the method that takes it, and return its job without waiting. It may be done already."""
        method = _method_for(request)
        stub = self.stub(service, getattr(stubs, f"{method.containing_service.name}Stub"))
        return cast(pb.Job, getattr(stub, method.name)(request).job)

    def find_job(self, service: str, request: Message) -> pb.Job:
        """A request's job, without starting it. Its state is unspecified if it has never been started."""
        path = "/{0.containing_service.full_name}/{0.name}".format(_method_for(request))
        asked = pb.FindJobRequest(method=path, request=request.SerializeToString())
        return self.stub(service, JobServiceStub).FindJob(asked).job

    def wait(self, service: str, job: pb.Job, *, cancel_on_interrupt: bool = True) -> pb.Job:
        """Follow a job until it succeeds, or raise its error. It is followed through a restart of its server."""
        try:
            job = self._follow(service, job)
        except KeyboardInterrupt:
            if cancel_on_interrupt:
                with suppress(errors.PhrasemillError):
                    self.cancel(service, job.id)
            raise
        if job.state == pb.JOB_STATE_INTERRUPTED:
            raise errors.Unavailable(f"job {job.id} was interrupted; run this again to resume it", "JOB_INTERRUPTED")
        if job.state != pb.JOB_STATE_SUCCEEDED:
            raise errors.from_code(job.failure.code, job.failure.message, job.failure.reason)
        return job

    def job_services(self) -> Iterator[str]:
        """The services that run jobs for this client: all five, unless evaluation offers it no store."""
        return filter(self.offers_store, self.addresses)

    def jobs(self, service: str, limit: int | None = None) -> list[pb.Job]:
        """The service's jobs, newest first."""
        return list(self.stub(service, JobServiceStub).ListJobs(pb.ListJobsRequest(limit=limit)).jobs)

    def job(self, service: str, job_id: str) -> pb.Job:
        return self.stub(service, JobServiceStub).GetJob(pb.GetJobRequest(id=job_id)).job

    def cancel(self, service: str, job_id: str) -> pb.Job:
        return self.stub(service, JobServiceStub).CancelJob(pb.CancelJobRequest(id=job_id)).job

    def prune(self, service: str, days: float | None = None, *, dry_run: bool = False) -> pb.PruneJobsResponse:
        """Remove the work that the service's stopped jobs saved over `days` ago, and what killed processes left."""
        return self.stub(service, JobServiceStub).PruneJobs(pb.PruneJobsRequest(days=days, dry_run=dry_run))

    def _follow(self, service: str, job: pb.Job) -> pb.Job:
        alive = -math.inf  # When the job was last seen to be under way.
        while True:
            heard = False
            try:
                for update in self.stub(service, JobServiceStub).WatchJob(pb.WatchJobRequest(id=job.id)):
                    if job.state in _UNFINISHED:
                        alive = time.monotonic()
                    job, heard = update.job, True
                    self.on_progress(job)
            except (errors.Unavailable, errors.DeadlineExceeded):
                if not heard:  # The channel has tried for long enough.
                    raise
                continue
            # A server that is stopping says that the job is interrupted, and resumes it when it is back.
            may_resume = self.addresses.get(service) and time.monotonic() - alive < self._retry_seconds
            if job.state != pb.JOB_STATE_INTERRUPTED or not may_resume:
                return job
            time.sleep(0.5)


def outcome_of(job: pb.Job) -> Any:
    """The result of a job that has succeeded."""
    return getattr(job, job.WhichOneof("outcome") or "")


def _method_for(request: Message) -> Any:
    services = request.DESCRIPTOR.file.services_by_name.values()
    return next(each for service in services for each in service.methods if each.input_type is request.DESCRIPTOR)
