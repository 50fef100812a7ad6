"""What one run has done so far: its steps, their times, and the jobs that it waits for."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from phrasemill.client import Client, jobs
from phrasemill.core.errors import Cancelled, PhrasemillError
from phrasemill.core.leases import Lease
from phrasemill.core.store import ids_in
from phrasemill.v1.jobs_pb2 import JOB_STATE_SUCCEEDED, Job

current: ContextVar["Ledger"] = ContextVar("ledger")


class Ledger:
    """Steps may run in several threads."""

    def __init__(self, client: Client, lease: Lease) -> None:
        self.began = time.monotonic()
        self.timings: list[dict[str, Any]] = []
        self.cancelled = threading.Event()
        self._client, self._lease = client, lease
        self._unfinished: dict[str, str] = {}

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        self._check()
        began = time.monotonic()
        was_done: dict[str, bool] = {}
        job_seconds: dict[str, float] = {}

        def observe(service: str, job: Job) -> None:
            self._lease.add(ids_in(job))  # A later step may need what this one made.
            was_done.setdefault(job.id, job.state == JOB_STATE_SUCCEEDED)
            if job.HasField("end_time"):
                self._unfinished.pop(job.id, None)
                job_seconds[job.id] = (job.end_time.ToNanoseconds() - job.start_time.ToNanoseconds()) / 1e9
            else:
                self._unfinished[job.id] = service
                self._check()

        token = jobs.observer.set(observe)
        try:
            yield
        finally:
            jobs.observer.reset(token)
        seconds, reused = time.monotonic() - began, bool(was_done) and all(was_done.values())
        first = sum(job_seconds.values()) if job_seconds else seconds  # Without the time that they waited in a queue.
        self.timings.append(
            {
                "step": name,
                "seconds": round(seconds, 2),
                "reused": reused,
                "first_seconds": round(first, 2),
                "jobs": list(was_done),
            }
        )

    def cancel(self) -> None:
        """Stop the run's jobs, wherever they are, and let it start no more."""
        self.cancelled.set()
        for job_id, service in list(self._unfinished.items()):
            with suppress(PhrasemillError):
                self._client.cancel(service, job_id)

    def _check(self) -> None:
        if self.cancelled.is_set():
            self.cancel()  # For a job that was accepted since.
            raise Cancelled("the run was cancelled")
