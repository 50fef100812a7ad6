"""Running long work as jobs that are keyed by content, so that a repeat returns the result or resumes.

The process that runs a job holds a file lock for it. The system frees the lock when the process dies, which is how
any other process knows that a job marked as running was interrupted.
"""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from google.protobuf.message import Message

from phrasemill.core import options, settings
from phrasemill.core.errors import Cancelled, Exhausted, NotFound, PhrasemillError, explain
from phrasemill.core.store import Store
from phrasemill.rpc.job_table import JobTable
from phrasemill.v1 import jobs_pb2
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.jobs_pb2 import Failure, Job, Progress

MAX_UNFINISHED = 100
UNFINISHED = (jobs_pb2.JOB_STATE_QUEUED, jobs_pb2.JOB_STATE_RUNNING)
_REPORT_SECONDS = 0.25


class JobContext:
    """What a job's work is given."""

    def __init__(self, job: Job, folder: Path, table: JobTable, stopping: threading.Event) -> None:
        self.id = job.id
        self.folder = folder
        """Private scratch space. It survives a failure or a kill, for the next try, and goes when the job succeeds."""
        self._job, self._table, self._stopping = job, table, stopping
        self._reported = 0.0

    def progress(self, done: int, total: int = 0, unit: str = "", note: str = "") -> None:
        """Tell watchers how far the work is, and `check`. It is cheap enough to call for every item."""
        if done == total or time.monotonic() - self._reported > _REPORT_SECONDS:
            self._job.progress.CopyFrom(Progress(done=done, total=total, unit=unit, note=note))
            self._table.update(self._job)
            self._reported = time.monotonic()
            self.check()

    def check(self) -> None:
        """Raise `Cancelled` if the work should stop."""
        if self._stopping.is_set() or self._table.should_cancel(self.id):
            raise Cancelled(f"job {self.id} was cancelled; the same request resumes it")


Work = Callable[[JobContext], Message]


class Jobs:
    def __init__(self, service: str, store: Store, *, at_once: int = 2, served: bool = False) -> None:
        self._folder = settings.private_folder(settings.home("jobs") / service)
        self._table = JobTable(self._folder / "jobs.sqlite")
        self._store, self._served = store, served
        self._pool = ThreadPoolExecutor(at_once, thread_name_prefix="job")
        self._stopping = threading.Event()
        self._mine: set[str] = set()
        self._changed = threading.Condition()
        # Held while a job's lock is tried, so that looking at a job is never mistaken for running it.
        self._claiming = FileLock(self._folder / "claiming.lock")

    def submit(self, step: str, version: int, request: Message, work: Work, *, key: str = "") -> Job:
        """Start `work`, unless the same job is finished or under way. It returns one of `Job.outcome`'s messages.

        Raise `version` when the step would make something else of the same request. `key` holds whatever else
        decides the result, such as a base model's revision.
        """
        content = options.essential(request).SerializeToString(deterministic=True)
        digest = hashlib.sha256(f"{version}\0{key}\0".encode() + content).hexdigest()
        job = Job(id=f"{step}-{digest[:16]}", step=step, state=jobs_pb2.JOB_STATE_QUEUED)
        with self._claiming:
            lock = self._try_lock(job.id)
            known = self._table.get(job.id)
            if lock is None:
                return known or job
            try:
                if known and self._is_whole(known):
                    return known
                if len(self._mine) >= MAX_UNFINISHED:
                    raise Exhausted(f"{MAX_UNFINISHED} jobs are waiting; try again later", "QUEUE_FULL")
                self._table.add(job, request, self._served)
                self._mine.add(job.id)
                self._pool.submit(self._run, options.build(Job, job), work, lock)
                lock = None
            finally:
                if lock:
                    lock.release()
        return job

    def get(self, job_id: str) -> Job:
        job = self._table.get(job_id)
        if job is None:
            raise NotFound(f"there is no job {job_id[:80]!r}; see `phrasemill jobs`", "NO_SUCH_JOB")
        if job.state in UNFINISHED and job.id not in self._mine:
            with self._claiming:
                if lock := self._try_lock(job.id):
                    job = self._table.get(job_id) or job
                    lock.release()
                    if job.state in UNFINISHED:
                        job.state = jobs_pb2.JOB_STATE_INTERRUPTED
        return job

    def newest(self, limit: int) -> list[Job]:
        return [self.get(job_id) for job_id in self._table.newest(limit)]

    def watch(self, job_id: str, check: Callable[[], None]) -> Iterator[Job]:
        last = None
        while True:
            with self._changed:
                if (job := self.get(job_id)) == last:
                    self._changed.wait(_REPORT_SECONDS)
            if job != last:
                yield (last := job)
            if job.state not in UNFINISHED:
                return
            check()

    def cancel(self, job_id: str) -> Job:
        self._table.ask_to_cancel(job_id)
        return self.get(job_id)

    def interrupted_requests(self) -> list[tuple[str, bytes]]:
        """The type and bytes of each request that a server accepted and did not live to finish."""
        return [
            (request_type, request)
            for job_id, request_type, request in self._table.served_requests()
            if self.get(job_id).state == jobs_pb2.JOB_STATE_INTERRUPTED
        ]

    def close(self) -> None:
        """Interrupt this process's jobs, and wait until they have stopped."""
        self._stopping.set()
        self._pool.shutdown()

    def _try_lock(self, job_id: str) -> BaseFileLock | None:
        lock = FileLock(self._folder / f"{job_id}.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def _is_whole(self, job: Job) -> bool:
        """Whether the job succeeded, and nobody has removed what it made."""
        if job.state != jobs_pb2.JOB_STATE_SUCCEEDED:
            return False
        made = [value for _, value in getattr(job, job.WhichOneof("outcome") or "").ListFields()]
        return all(value.id in self._store for value in made if isinstance(value, Artifact))

    def _run(self, job: Job, work: Work, lock: BaseFileLock) -> None:
        try:
            try:
                self._work(job, work)
            except Exception as raised:
                error = explain(raised)
                job.failure.CopyFrom(Failure(code=error.code, reason=error.reason, message=str(error)))
                job.state = jobs_pb2.JOB_STATE_FAILED
                if self._table.should_cancel(job.id):
                    job.state = jobs_pb2.JOB_STATE_CANCELLED
                elif self._stopping.is_set():
                    job.state = jobs_pb2.JOB_STATE_INTERRUPTED
            job.end_time.GetCurrentTime()
            with self._claiming:  # Whoever sees that the job has ended can start it again at once.
                self._table.update(job)
                self._release(job, lock)
        except BaseException:
            self._release(job, lock)
            raise
        finally:
            with self._changed:
                self._changed.notify_all()

    def _release(self, job: Job, lock: BaseFileLock) -> None:
        self._mine.discard(job.id)
        lock.release()

    def _work(self, job: Job, work: Work) -> None:
        context = JobContext(job, self._store.workspace(job.id), self._table, self._stopping)
        context.check()
        job.state = jobs_pb2.JOB_STATE_RUNNING
        job.start_time.GetCurrentTime()
        self._table.update(job)
        result = work(context)
        (field,) = (field for field in Job.DESCRIPTOR.fields if field.message_type is result.DESCRIPTOR)
        getattr(job, field.name).CopyFrom(result)
        job.state = jobs_pb2.JOB_STATE_SUCCEEDED
        with suppress(PhrasemillError):  # The result stands; what is left can be pruned.
            self._store.drop(context.folder)
