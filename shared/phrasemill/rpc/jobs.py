"""Running long work as jobs that are keyed by content, so that a repeat returns the result or resumes.

The process that runs a job holds a file lock for it. The system frees the lock when the process dies, which is how
any other process knows that a job marked as running was interrupted.
"""

import hashlib
import logging
import sqlite3
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from filelock import BaseFileLock, FileLock, Timeout
from google.protobuf.message import Message

from phrasemill.core import options, pruning, settings
from phrasemill.core.errors import Cancelled, CannotProceed, Exhausted, NotFound, PhrasemillError, Unavailable, explain
from phrasemill.core.leases import Lease
from phrasemill.core.store import Store, ids_in
from phrasemill.rpc.job_table import JobTable
from phrasemill.v1 import jobs_pb2 as pb
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.jobs_pb2 import Failure, Job, Progress

MAX_UNFINISHED = 100
MAX_CRASHES = 5
UNFINISHED = (pb.JOB_STATE_QUEUED, pb.JOB_STATE_RUNNING)
_REPORT_SECONDS = 0.25
_log = logging.getLogger(__name__)
_looking = ContextVar("looking", default=False)


@contextmanager
def only_looking() -> Iterator[None]:
    """In this block, `Jobs.submit` returns the job as it stands, and starts nothing."""
    token = _looking.set(True)
    try:
        yield
    finally:
        _looking.reset(token)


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
        if done == total != self._job.progress.done or time.monotonic() - self._reported > _REPORT_SECONDS:
            if (progress := Progress(done=done, total=total, unit=unit, note=note)) != self._job.progress:
                self._job.progress.CopyFrom(progress)
                self._table.update(self._job)
            self._reported = time.monotonic()
            self.check()

    def check(self) -> None:
        """Raise `Cancelled` if the work should stop."""
        if self._stopping.is_set() or self._table.should_cancel(self.id):
            raise _cancelled(self.id)


Work = Callable[[JobContext], Message]


class _Claim(NamedTuple):
    job: Job
    lock: BaseFileLock
    lease: Lease
    turn: Future[None]


class Jobs:
    def __init__(self, service: str, store: Store, *, at_once: int = 2, served: bool = False) -> None:
        self._folder = settings.private_folder(settings.home("jobs") / service)
        self._table = JobTable(self._folder / "jobs.sqlite")
        self._store, self._served = store, served
        self._pool = ThreadPoolExecutor(at_once, thread_name_prefix="job")
        self._stopping = threading.Event()
        self._mine: dict[str, _Claim] = {}
        self._ended: Counter[int] = Counter()
        self._changed = threading.Condition()
        # Held while a job's lock is tried, so that looking at a job is never mistaken for running it.
        self._claiming = FileLock(self._folder / "claiming.lock", poll_interval=0.002)

    def submit(self, step: str, version: int, request: Message, work: Work, *, key: str = "") -> Job:
        """Start `work`, unless the same job is finished or under way. It returns one of `Job.outcome`'s messages.

        Raise `version` when the step would make something else of the same request. `key` holds whatever else
        decides the result, such as a base model's revision.
        """
        content = options.without_operational(request).SerializeToString(deterministic=True)
        digest = hashlib.sha256(f"{version}\0{key}\0".encode() + content).hexdigest()
        job = Job(id=f"{step}-{digest[:16]}", step=step, state=pb.JOB_STATE_QUEUED)
        if _looking.get():
            known = self._table.get(job.id) and self.get(job.id)
            is_there = known and (known.state != pb.JOB_STATE_SUCCEEDED or self._is_reusable(known))
            return known if known and is_there else Job(id=job.id, step=step)
        if (known := self._table.get(job.id)) and self._is_reusable(known):  # It reads files, so it holds no lock.
            return known
        for made in _made_by(known) if known else []:
            if made in self._store and not self._store.is_intact(made):
                _log.warning(f"{made} is damaged in the store, so the job {job.id} runs again")
        with ExitStack() as unless_started:
            lease = unless_started.enter_context(closing(Lease(self._store)))
            folder = self._workspace(job.id)
            lease.add([*ids_in(request), folder.name])
            with self._claiming:
                lock, known = self._try_lock(job.id), self._table.get(job.id)
                if lock is None:
                    if self._table.should_cancel(job.id):
                        raise Unavailable(f"job {job.id} is still stopping; try again in a moment", "JOB_STOPPING")
                    return known or job
                try:
                    if known and self._is_reusable(known):
                        return known
                    if self._stopping.is_set():
                        raise Unavailable("the service is stopping; try again when it is back", "NOT_READY")
                    if len(self._mine) >= MAX_UNFINISHED:
                        raise Exhausted(f"{MAX_UNFINISHED} jobs are waiting; try again later", "QUEUE_FULL")
                    self._table.add(job, request, self._served)
                    own = options.build(Job, job)
                    self._mine[job.id] = _Claim(own, lock, lease, self._pool.submit(self._run, own, work, folder))
                    unless_started.pop_all()
                finally:
                    if job.id not in self._mine:
                        _release(lock)
        return job

    def get(self, job_id: str) -> Job:
        job = self._table.get(job_id)
        if job is None:
            raise NotFound(f"there is no job {job_id[:80]!r}; see `phrasemill jobs`", "NO_SUCH_JOB")
        if job.state in UNFINISHED and job.id not in self._mine:
            with self._claiming:
                if lock := self._try_lock(job.id):
                    _release(lock)
                    if (job := self._table.get(job_id) or job).state in UNFINISHED:
                        job.state = pb.JOB_STATE_INTERRUPTED
        if job.state == pb.JOB_STATE_INTERRUPTED and self._table.should_cancel(job_id):
            _fail(job, pb.JOB_STATE_CANCELLED, _cancelled(job_id))
        return job

    def newest(self, limit: int) -> list[Job]:
        return [self.get(job_id) for job_id in self._table.newest(limit)]

    def count(self, state: int) -> int:
        """How many of this process's jobs are in a state."""
        return self._ended[state] + sum(claim.job.state == state for claim in list(self._mine.values()))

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
        with self._claiming:
            claim = self._mine.get(job_id)
            waiting = claim and not claim.turn.cancelled() and claim.turn.cancel()
        if claim and waiting:
            self._end(_fail(claim.job, pb.JOB_STATE_CANCELLED, _cancelled(job_id)))
        return self.get(job_id)

    def resume(self, submit: Callable[[str, bytes], None]) -> None:
        """Give `submit` the type and bytes of each request that a server accepted and did not live to finish."""
        for job_id, request_type, request in self._table.served_requests():
            if (job := self.get(job_id)).state != pb.JOB_STATE_INTERRUPTED:
                continue
            try:
                if self._table.count_crash(job_id) >= MAX_CRASHES:
                    message = f"the server died {MAX_CRASHES} times during this job; give it more memory, and retry"
                    raise CannotProceed(message, "JOB_KILLS_SERVER")
                submit(request_type, request)
                if self.get(job_id).state == pb.JOB_STATE_INTERRUPTED:
                    raise CannotProceed("after a restart this request is another job; send it again", "JOB_REPLACED")
            except (PhrasemillError, sqlite3.Error) as raised:
                error = explain(raised)
                _log.warning("job not resumed", extra={"fields": {"job": job_id, "reason": error.reason}})
                if not isinstance(error, Unavailable | Exhausted):  # Those pass, so the next start tries again.
                    self._table.finish(_fail(job, pb.JOB_STATE_FAILED, error))

    def prune(self, days: float, dry_run: bool) -> int:
        """Remove stopped jobs' saved work, records and locks. Returns the bytes of the work."""
        freed, locked = 0, {path.stem for path in self._folder.glob("*-*.lock")}
        for job_id in locked.union(self._table.newest(-1)):
            with self._claiming:
                if lock := self._try_lock(job_id):
                    try:
                        folder = self._workspace(job_id)
                        freed += pruning.drop_if_idle(self._store, folder, days, dry_run)
                        if not dry_run and not folder.exists() and self._is_obsolete(job_id, days):
                            self._table.remove(job_id)
                    finally:
                        _release(lock)
        return freed

    def _is_obsolete(self, job_id: str, days: float) -> bool:
        """Whether a stopped job's record is old, and of no use to a repeat or to its server's next start.

        A repeat of a job without its record would do the work again and, with `epsilon`, spend privacy again.
        """
        job = self._table.get(job_id)
        if job is None or max(job.start_time.seconds, job.end_time.seconds) > time.time() - days * pruning.DAY:
            return False
        if job.state in (*UNFINISHED, pb.JOB_STATE_INTERRUPTED):
            return job_id not in (row[0] for row in self._table.served_requests())
        return not (made := _made_by(job)) or not all(each in self._store for each in made)

    def close(self) -> None:
        """Interrupt this process's jobs, and wait until they have stopped."""
        with self._claiming:
            self._stopping.set()
        self._pool.shutdown()

    def _try_lock(self, job_id: str) -> BaseFileLock | None:
        lock = FileLock(self._folder / f"{job_id}.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def _is_reusable(self, job: Job) -> bool:
        """Whether the job succeeded, and what it made is neither removed nor damaged."""
        return job.state == pb.JOB_STATE_SUCCEEDED and all(map(self._store.is_intact, _made_by(job)))

    def _owner(self) -> str:
        """A random id for this home's jobs. Other homes may use the same store, and have jobs with the same ids."""
        with self._claiming:
            if not (mark := next(self._folder.glob("owner.*"), None)):
                (mark := self._folder / f"owner.{uuid.uuid4().hex[:8]}").touch()  # Empty, so it fits on a full disk.
        return mark.suffix[1:]

    def _workspace(self, job_id: str) -> Path:
        """The job's scratch folder. Version 0.1.0 named it for the job alone; such a one is resumed or pruned."""
        own, unowned = (self._store.root / "work" / name for name in (f"{job_id}.{self._owner()}", job_id))
        return unowned if unowned.exists() and not own.exists() and self._table.get(job_id) else own

    def _run(self, job: Job, work: Work, folder: Path) -> None:
        try:
            self._work(job, work, folder)
        except BaseException as raised:  # A panic in a Rust library is not an Exception.
            _fail(job, pb.JOB_STATE_FAILED, explain(raised))
            if self._table.should_cancel(job.id):
                job.state = pb.JOB_STATE_CANCELLED
            elif self._stopping.is_set():
                job.state = pb.JOB_STATE_INTERRUPTED
        finally:
            self._end(job)

    def _work(self, job: Job, work: Work, folder: Path) -> None:
        context = JobContext(job, self._store.workspace(folder.name), self._table, self._stopping)
        context.check()
        job.state = pb.JOB_STATE_RUNNING
        job.start_time.GetCurrentTime()
        self._table.update(job)
        result = work(context)
        (field,) = (field for field in Job.DESCRIPTOR.fields if field.message_type is result.DESCRIPTOR)
        getattr(job, field.name).CopyFrom(result)
        job.state = pb.JOB_STATE_SUCCEEDED
        with suppress(PhrasemillError):  # The result stands; what is left can be pruned.
            self._store.drop(context.folder)

    def _end(self, job: Job) -> None:
        job.end_time.GetCurrentTime()
        with self._claiming:  # `submit` holds it until the claim is recorded.
            lease = self._mine[job.id].lease
        lease.close()  # Whoever sees that the job has ended can delete its inputs.
        with self._claiming:  # Whoever sees that the job has ended can start it again at once.
            try:
                self._table.finish(job)
            finally:
                _release(self._mine.pop(job.id).lock)
                self._ended[job.state] += 1
        state = pb.JobState.Name(job.state).removeprefix("JOB_STATE_").lower()
        _log.info("job", extra={"fields": {"job": job.id, "state": state, "reason": job.failure.reason or None}})
        with self._changed:
            self._changed.notify_all()


def _release(lock: BaseFileLock) -> None:
    """Release a job's lock, and remove its file. That is safe since every try for it is made under `_claiming`."""
    Path(lock.lock_file).unlink(missing_ok=True)
    lock.release()


def _made_by(job: Job) -> list[str]:
    """The ids of the artifacts in a job's outcome."""
    fields = getattr(job, outcome).ListFields() if (outcome := job.WhichOneof("outcome")) else []
    return [value.id for _, value in fields if isinstance(value, Artifact)]


def _fail(job: Job, state: pb.JobState.ValueType, error: PhrasemillError) -> Job:
    job.state = state
    job.failure.CopyFrom(Failure(code=error.code, reason=error.reason, message=str(error)))
    return job


def _cancelled(job_id: str) -> Cancelled:
    return Cancelled(f"job {job_id} was cancelled; the same request resumes it")
