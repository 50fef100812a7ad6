"""The runner: it starts each step's job as soon as its inputs exist. The services decide how many run at once."""

import graphlib
import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent import futures
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from phrasemill.client import Client
from phrasemill.client.jobs import outcome_of
from phrasemill.client.working_copies import WorkingCopies
from phrasemill.core.errors import Cancelled, PhrasemillError
from phrasemill.flows.running.graph import Step
from phrasemill.v1.jobs_pb2 import JOB_STATE_SUCCEEDED

if TYPE_CHECKING:
    from phrasemill.flows.reports.report import Report, Timing

R = TypeVar("R")
_JOBS_AT_ONCE = 64  # Under a server's limit on unfinished jobs.
_STOP_SECONDS = 10

terminal = logging.getLogger("phrasemill.flows")
"""For messages that Prefect must not get."""


class Runner:
    """Runs steps and keeps their results. Until it is closed, nothing that they made can be deleted from the store."""

    def __init__(self, client: Client) -> None:
        self.client, self.began = client, time.monotonic()
        self.results: dict[Step, Any] = {}
        self.timings: list[Timing] = []
        self._copies, self._cancelled = WorkingCopies(client), threading.Event()
        self._failure: BaseException | None = None
        self._unfinished: dict[Step, str] = {}  # The ids of the jobs under way.

    def run(
        self, steps: Iterable[Step], on_result: Callable[[Step, Any], None] | None = None, *, keep_going: bool = False
    ) -> None:
        """Run the steps that have no result yet. A failure or an interrupt cancels the jobs that are under way.

        With `keep_going`, the steps that do not depend on a failed one are finished before its error is raised.
        """
        order = graphlib.TopologicalSorter({step: step.needs for step in steps})
        order.prepare()
        pool = futures.ThreadPoolExecutor(_JOBS_AT_ONCE, thread_name_prefix="step")
        running: dict[futures.Future[Any], Step] = {}
        failures: list[BaseException] = []
        try:
            while (ready := order.get_ready()) or running:
                for step in ready:
                    if step in self.results:
                        order.done(step)
                    else:
                        running[pool.submit(copy_context().run, self._run_step, step)] = step
                # The timeout lets Python act on a signal that went to another thread.
                for ended in futures.wait(running, 0.5, futures.FIRST_COMPLETED).done:
                    self._unfinished.pop(step := running.pop(ended), None)
                    if keep_going and (error := ended.exception()):
                        failures.append(error)
                        self.say(f"could not {step.action} {step.name}: {error}")
                        continue
                    self.results[step] = ended.result()
                    if on_result:
                        on_result(step, self.results[step])
                    order.done(step)
        except BaseException as failure:
            self._failure = failure
            self.cancel()
            futures.wait(running, _STOP_SECONDS)
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if failures:
            raise failures[0]

    def task(self, action: str, name: str, work: Callable[[], R], after: Iterable[Any] = ()) -> R:
        """Do one part of the run. `after` holds the results that it builds on."""
        self._stop_if_cancelled()
        return work()

    def say(self, message: str) -> None:
        """Log the run's progress. The message must hold none of the user's text, since Prefect may store it."""
        terminal.info(message)

    def summarise(self, report: "Report") -> None:
        """Show a report in short, wherever the run is shown. A plain run is shown nowhere."""

    def cancel(self) -> None:
        """Stop the run's jobs, wherever they are, and let it start no more."""
        self._cancelled.set()
        for step, job_id in list(self._unfinished.items()):
            with suppress(PhrasemillError):
                self.client.cancel(step.service, job_id)

    def close(self) -> None:
        self._copies.close(self._failure)

    def _run_step(self, step: Step) -> Any:
        return self.task(step.action, step.name, partial(self._run_job, step), map(self.results.get, step.needs))

    def _run_job(self, step: Step) -> Any:
        began = time.monotonic()
        logs = {name: self._copies.log(name) for name in step.files if step.reads_logs}
        request = step.request(self.client, {**self.results, **logs})
        accepted = self._copies.start_job(step.service, request)
        self._unfinished[step] = accepted.id
        self._stop_if_cancelled()
        job = self.client.wait(step.service, accepted)
        self._copies.add_result(request, job, is_reused := accepted.state == JOB_STATE_SUCCEEDED)
        self.timings.append(
            {
                "step": step.action,
                "seconds": round(time.monotonic() - began, 2),
                "reused": is_reused,
                "first_seconds": round((job.end_time.ToNanoseconds() - job.start_time.ToNanoseconds()) / 1e9, 2),
                "jobs": [job.id],
            }
        )
        return outcome_of(job)

    def _stop_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            self.cancel()  # For a job that was accepted since.
            raise Cancelled("the run was cancelled")
