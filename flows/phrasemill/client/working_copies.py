"""Keeps copies of users' logs from piling up in the store.

A query log that is named by its path is copied in as an artifact of kind `log`, which is deleted when the command ends.
What a run derives from it stays for the latest few runs, so that a repeat of those does no work. Cleaning an older log
again gives the same corpora, so its trainings are still reused, and spend no more privacy.

Each working copy has a mark in the home, whose time says when the last run that used it began. Nothing without a mark
is deleted, so whatever a user uploaded, fetched or cleaned on purpose stays.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock
from google.protobuf.message import Message

from phrasemill.client.artifacts import Source, check_source, is_local
from phrasemill.client.jobs import JobCalls, outcome_of
from phrasemill.client.stubs import ArtifactServiceStub
from phrasemill.core import corpus, leases, pruning, settings
from phrasemill.core.errors import NotFound, PhrasemillError, Unavailable
from phrasemill.core.store import LOG, HashedFiles, Store, ids_in, is_artifact_id
from phrasemill.v1 import artifacts_pb2 as pb
from phrasemill.v1.cleaning_pb2 import CleanQueriesRequest
from phrasemill.v1.jobs_pb2 import JOB_STATE_SUCCEEDED, Job

KEPT_RUNS = 3
_HOLDERS = ("cleaning", "training", "generation", "evaluation")


class WorkingCopies:
    """Those of one command or run. Until it is closed, a lease keeps them and its jobs' results in the store."""

    def __init__(self, client: JobCalls) -> None:
        self._client, self._began = client, time.time_ns()
        self._lease = leases.Lease(Store())
        self._logs: dict[str, HashedFiles] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close(error)

    def log(self, source: Source) -> Source:
        """The artifact that a file will be, once `start_job` has had to copy it. Any other source is left as it is."""
        if isinstance(source, pb.Artifact) or not is_local(source):
            return source
        check_source(source)
        hashed = HashedFiles(LOG, [Path(source)])
        self._logs[hashed.artifact.id] = hashed
        self._mark([hashed.artifact.id])
        return hashed.artifact

    def start_job(self, service: str, request: Message) -> Job:
        """Start a job, after copying in its logs. One that is done already needs none."""
        if logs := [self._logs[each] for each in ids_in(request) if each in self._logs]:
            if (job := self._client.find_job(service, request)).state == JOB_STATE_SUCCEEDED:
                return job
            for log in logs:
                self._client.upload_hashed(service, log)
        return self._client.start_job(service, request)

    def add_result(self, request: Message, job: Job, is_reused: bool) -> None:
        """Lease what a job made, and mark its corpora if they are a log's, or traffic.

        A corpus that was in the store before the job, and has no mark, is someone's own.
        """
        self._lease.add(ids_in(job))
        kinds = (corpus.SEARCHES, corpus.QUERIES) if isinstance(request, CleanQueriesRequest) else (corpus.SEARCHES,)
        made = [each for each in _made_by(job) if each.kind in kinds]
        began = job.start_time.ToNanoseconds()
        new = {each.id for each in made if not is_reused and each.create_time.ToNanoseconds() >= began}
        self._mark([each.id for each in made if each.id in new or (_marks() / each.id).exists()])

    def close(self, error: BaseException | None = None) -> None:
        """Delete the logs, and the corpora of older runs. If `error` says a server is away, the next run does."""
        self._lease.close()
        if isinstance(error, Unavailable):
            return
        with suppress(Unavailable, OSError):  # The marks stay, so nothing is forgotten.
            used = _last_used()
            logs = [name for name in used if name.startswith(f"{LOG}-")]
            latest_runs = sorted({used[name] for name in used.keys() - logs})[-KEPT_RUNS:]
            _delete(self._client, [name for name in used if name in logs or used[name] not in latest_runs])

    def _mark(self, ids: list[str]) -> None:
        with _lock():
            self._lease.add(ids)
            for each in ids:
                (_marks() / each).touch()
                os.utime(_marks() / each, ns=(self._began, self._began))


def keep(job: Job) -> None:
    """Take the marks off a job's results, since the user has now asked for them."""
    with _lock():
        for each in _made_by(job):
            (_marks() / each.id).unlink(missing_ok=True)


def prune(client: JobCalls, days: float, dry_run: bool) -> list[pb.Artifact]:
    """Delete the working copies that no run has used for `days`, and return them."""
    cutoff = time.time_ns() - days * pruning.DAY * 10**9
    return _delete(client, [name for name, when in _last_used().items() if when <= cutoff], dry_run)


def _delete(client: JobCalls, ids: list[str], dry_run: bool = False) -> list[pb.Artifact]:
    """From each store that has them. One that is in use, or that a server refuses to delete, keeps its mark."""
    services = {client.addresses[name]: name for name in reversed(_HOLDERS)}.values()
    deleted: dict[str, pb.Artifact] = {}
    for each in ids:
        with _lock():  # No other run of this home may take it up between the look at the leases and the deletion.
            if each in leases.leased(Store()) or not (_marks() / each).exists():
                continue
            try:
                for service in ["cleaning"] if each.startswith(f"{LOG}-") else filter(client.offers_store, services):
                    stub = client.stub(service, ArtifactServiceStub)
                    with suppress(NotFound):
                        artifact = stub.GetArtifact(pb.GetArtifactRequest(id=each)).artifact
                        if not dry_run:
                            stub.DeleteArtifact(pb.DeleteArtifactRequest(id=each))
                        deleted[each] = artifact
            except Unavailable:
                raise
            except PhrasemillError:
                continue
            if not dry_run:
                (_marks() / each).unlink(missing_ok=True)
    return list(deleted.values())


def _made_by(job: Job) -> list[pb.Artifact]:
    return [value for _, value in outcome_of(job).ListFields() if isinstance(value, pb.Artifact)]


def _last_used() -> dict[str, int]:
    with _lock():
        return {mark.name: mark.stat().st_mtime_ns for mark in _marks().iterdir() if is_artifact_id(mark.name)}


def _marks() -> Path:
    return settings.home("working-copies")


def _lock() -> FileLock:
    return FileLock(_marks() / "lock", poll_interval=0.002)
