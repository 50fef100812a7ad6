"""Waiting for jobs, listing them and cancelling them."""

from contextlib import suppress

from phrasemill.client.artifacts import ArtifactCalls
from phrasemill.core import errors
from phrasemill.v1 import jobs_pb2 as pb
from phrasemill.v1.jobs_pb2_grpc import JobServiceStub


class JobCalls(ArtifactCalls):
    def wait(self, service: str, job: pb.Job, *, cancel_on_interrupt: bool = True) -> pb.Job:
        """Follow a job until it succeeds, or raise its error."""
        try:
            for update in self.stub(service, JobServiceStub).WatchJob(pb.WatchJobRequest(id=job.id)):
                job = update.job
                self.on_progress(job)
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

    def jobs(self, service: str, limit: int | None = None) -> list[pb.Job]:
        """The service's jobs, newest first."""
        return list(self.stub(service, JobServiceStub).ListJobs(pb.ListJobsRequest(limit=limit)).jobs)

    def job(self, service: str, job_id: str) -> pb.Job:
        return self.stub(service, JobServiceStub).GetJob(pb.GetJobRequest(id=job_id)).job

    def cancel(self, service: str, job_id: str) -> pb.Job:
        return self.stub(service, JobServiceStub).CancelJob(pb.CancelJobRequest(id=job_id)).job
