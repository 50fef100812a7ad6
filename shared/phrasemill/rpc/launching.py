"""Follows a job whose work runs in another process, here or on a cluster, through the workspace that they share."""

import time
from typing import Protocol

from google.protobuf.message import Message

from phrasemill.core import errors
from phrasemill.core.store import Store
from phrasemill.core.workspace import Workspace
from phrasemill.rpc.jobs import JobContext
from phrasemill.v1.jobs_pb2 import Job, Progress

_POLL_SECONDS = 0.2


class Launch(Protocol):
    def check(self) -> None:
        """Raise if the entry point has ended for good."""

    def stop(self, finished: bool) -> None: ...


def workspace_for(request: Message, store: Store, job: JobContext) -> Workspace:
    """The job's workspace, which holds the request, and no failure of an earlier try."""
    workspace = Workspace(store.uri, job.folder.name)
    workspace.write("request", request)
    if (outcome := workspace.read("outcome", Job)) and outcome.HasField("failure"):
        workspace.remove("outcome")
    return workspace


def follow(launch: Launch, workspace: Workspace, job: JobContext) -> Job:
    """Pass on the progress until there is an outcome, and stop the launch. A failure is raised."""
    outcome = None
    try:
        while (outcome := workspace.read("outcome", Job)) is None:
            progress = workspace.read("progress", Progress) or Progress(note="starting")
            job.progress(progress.done, progress.total, progress.unit, progress.note)
            try:
                launch.check()
            except errors.PhrasemillError:
                if not workspace.has("outcome"):
                    raise
            time.sleep(_POLL_SECONDS)
    finally:
        launch.stop(finished=outcome is not None and not outcome.HasField("failure"))
    if outcome.HasField("failure"):
        raise errors.from_code(outcome.failure.code, outcome.failure.message, outcome.failure.reason)
    return outcome
