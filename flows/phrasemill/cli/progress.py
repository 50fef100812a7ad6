"""Progress on standard error: a bar in a terminal, and a line now and then anywhere else."""

import sys
import threading
import time
from importlib.util import find_spec
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress

    from phrasemill.v1.jobs_pb2 import Job

_LINE_SECONDS = 10
_SILENT_SECONDS = 3


def status(job: "Job") -> str:
    progress = job.progress
    amount = f"{progress.done:,}" + (f"/{progress.total:,}" if progress.total else "")
    return ", ".join(filter(None, [f"{amount} {progress.unit}" if progress.unit else "", progress.note]))


class ProgressDisplay:
    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._job_id = ""
        self._printed = self._heard = time.monotonic()
        self._lock = threading.Lock()

    def show(self, job: "Job") -> None:
        """Of jobs that run side by side, it follows one until that ends or falls silent."""
        with self._lock:
            if self._job_id in ("", job.id) or time.monotonic() - self._heard > _SILENT_SECONDS:
                self._show(job)

    def _show(self, job: "Job") -> None:
        progress, self._heard = job.progress, time.monotonic()
        ended = job.HasField("end_time")
        if ended or job.id != self._job_id:
            self._clear()
            self._job_id = "" if ended else job.id
        if ended:
            return
        if sys.stderr.isatty() and find_spec("rich"):  # phrasemill-client comes without it.
            bar = self._bar or self._start(job.step)
            bar.update(bar.task_ids[0], completed=progress.done, total=progress.total or None, status=status(job))
        elif time.monotonic() - self._printed > _LINE_SECONDS:
            print(f"{job.step}: {status(job) or 'working'}", file=sys.stderr, flush=True)
            self._printed = time.monotonic()

    def _start(self, step: str) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

        columns = (step, BarColumn(), TextColumn("{task.fields[status]}", markup=False), TimeRemainingColumn())
        self._bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._bar.add_task(step, status="")
        self._bar.start()
        return self._bar

    def _clear(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()
