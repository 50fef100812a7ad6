"""A client that finds out what is done already, and starts nothing."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from google.protobuf.message import Message

from phrasemill.client import Client
from phrasemill.client.stubs import JobServiceStub
from phrasemill.core import store
from phrasemill.rpc.channels import Channel
from phrasemill.rpc.job_service import starts_a_job
from phrasemill.rpc.jobs import UNFINISHED
from phrasemill.v1 import jobs_pb2 as pb
from phrasemill.v1.artifacts_pb2 import Artifact


class NotDone(Exception):
    def __init__(self, job: pb.Job) -> None:
        begun = job.state != pb.JOB_STATE_UNSPECIFIED
        self.state = "running" if job.state in UNFINISHED else "stopped" if begun else "to do"


class Lookout(Client):
    """A call that would start a job returns the finished job's result, or raises `NotDone`. No file is uploaded."""

    def __init__(self, client: Client) -> None:
        super().__init__({name: address for name, address in client.addresses.items() if address})
        self._client = client

    def wait(self, service: str, job: pb.Job, *, cancel_on_interrupt: bool = True) -> pb.Job:
        if job.state != pb.JOB_STATE_SUCCEEDED:
            raise NotDone(job)
        return job

    def upload(self, service: str, kind: str, files: list[Path]) -> Artifact:
        return store.describe(kind, files)

    def _open(self, service: str) -> Channel:
        return self._client.stub(service, _Looking)


class _Looking(Channel):
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def call(self, kind: str, path: str, request: Any, **codecs: Any) -> Iterator[Message]:
        if not starts_a_job(path):
            return self._channel.call(kind, path, request, **codecs)
        # Like the response that it stands for, this one has the field `job`.
        found = JobServiceStub(cast(Any, self._channel)).FindJob(
            pb.FindJobRequest(method=path, request=request.SerializeToString())
        )
        return iter([found])

    def close(self) -> None:
        """The channel belongs to the other client."""
