"""Runs this home's schedules, each run in a process of its own. Import this inside `orchestrated()`.

Prefect's own runner cancels its runs when it stops, leaves them "running" when it is killed, and works through every
run that it missed. This one continues an interrupted run, and makes up for missed ones with a single run.
"""

import hashlib
import logging
import time
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

import httpx
from filelock import BaseFileLock, FileLock, Timeout
from prefect import states
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun, State, StateType
from prefect.client.schemas.responses import FlowRunResponse, SetStateStatus
from prefect.exceptions import ObjectNotFound

from phrasemill.core import processes, settings
from phrasemill.core.errors import CannotProceed
from phrasemill.flows.scheduled import scheduled_flow
from phrasemill.flows.schedules import deployments

MAX_STARTS = 5
_POLL_SECONDS = 2
_BACKOFF_SECONDS = 15
_CANCEL_SECONDS = 30
_log = logging.getLogger("phrasemill.flows")


@dataclass
class _Execution:
    run: UUID
    child: processes.Child
    cancelling_since: float | None = None


class Worker:
    def __init__(self, api: SyncPrefectClient) -> None:
        self._api = api
        self._busy: dict[UUID, _Execution] = {}  # By deployment, which is what keeps its runs apart.
        self._starts: Counter[UUID] = Counter()

    def work(self) -> None:
        """Poll Prefect and start the runs that are due, until this is interrupted."""
        server = hashlib.sha256(str(self._api.api_url).encode()).hexdigest()[:16]
        try:
            with FileLock(settings.home("schedules") / f"worker-{server}.lock", blocking=False):
                _log.info("waiting for scheduled runs")
                self._poll_for_ever()
        except Timeout:
            raise CannotProceed("this home's schedules are being run already; stop the other worker") from None
        finally:
            for each in self._busy.values():
                each.child.process.terminate()
            for each in self._busy.values():
                each.child.stop(ask=False)

    def _poll_for_ever(self) -> None:
        while True:
            try:
                self.poll()
            except (httpx.HTTPError, ObjectNotFound) as error:
                _log.warning(f"cannot use Prefect ({type(error).__name__}); trying again")
            time.sleep(_POLL_SECONDS)

    def poll(self) -> None:
        for deployment, each in list(self._busy.items()):
            if each.child.process.poll() is not None:
                self._busy.pop(deployment).child.stop(ask=False)
        if not (names := {each.id: each.name for each in deployments.owned(self._api)}):
            return
        idle = {each for each in names if each not in self._busy and _is_free(each)}
        for run in deployments.runs_of(self._api, names, [*deployments.UNDER_WAY, StateType.CRASHED]):
            if run.deployment_id in idle:
                self._recover(run)
            elif run.state_type == StateType.CANCELLING:
                self._force_cancel(run)
        # Asking is also what tells Prefect's pages that the deployments are ready.
        due = self._api.get_scheduled_flow_runs_for_deployments(list(names), datetime.now(UTC))
        for deployment in idle:
            if runs := [run for run in due if run.deployment_id == deployment]:
                self._start(deployment, names[deployment], self._choose(runs))

    def _recover(self, run: FlowRun) -> None:
        """Retry, fail or cancel a run that has lost its process."""
        if run.state_type == StateType.CANCELLING:
            state: State[None] = states.Cancelled()
        elif (starts := self._starts[run.id]) >= MAX_STARTS:
            state = states.Failed(message=f"Its process died {starts} times; it may need more memory.")
        else:
            later = datetime.now(UTC) + timedelta(seconds=_BACKOFF_SECONDS * max(starts - 1, 0))
            state = states.AwaitingRetry(scheduled_time=later, message="It was interrupted, and will continue.")
        self._api.set_flow_run_state(run.id, state, force=True)

    def _force_cancel(self, run: FlowRun) -> None:
        """Stop a cancelled run's process if it has not ended by itself in time, as when it is stuck in a long call."""
        for each in (each for each in self._busy.values() if each.run == run.id):
            each.cancelling_since = each.cancelling_since or time.monotonic()
            if time.monotonic() - each.cancelling_since > _CANCEL_SECONDS:
                each.child.stop()
                self._api.set_flow_run_state(run.id, states.Cancelled(), force=True)

    def _choose(self, due: list[FlowRunResponse]) -> FlowRunResponse:
        """Skip all missed runs but the last, and return the remaining run that has waited longest."""
        due = sorted(due, key=lambda run: run.expected_start_time or datetime.now(UTC))
        missed = [run for run in due if run.auto_scheduled and not run.run_count and not self._starts[run.id]][:-1]
        for run in missed:
            why = "A later run was due before this one could start."
            self._api.set_flow_run_state(run.id, states.Cancelled(name="Skipped", message=why), force=True)
        return next(run for run in due if run not in missed)

    def _start(self, deployment: UUID, name: str, run: FlowRunResponse) -> None:
        if self._api.set_flow_run_state(run.id, states.Pending()).status != SetStateStatus.ACCEPT:
            return
        self._starts[run.id] += 1
        _log.info(f"{name}: starting the run {run.name}")
        log = settings.home("logs") / "scheduled-runs.log"
        child = processes.Child("phrasemill.cli", ["schedule", "execute", str(run.id)], log, {})
        self._busy[deployment] = _Execution(run.id, child)


def execute(api: SyncPrefectClient, run_id: UUID) -> None:
    """Carry out one run in this process. Its state in Prefect says how it ended."""
    from prefect.flow_engine import run_flow

    run = api.read_flow_run(run_id)
    with _lock(run.deployment_id):
        run_flow(scheduled_flow, flow_run=run, parameters=run.parameters, return_type="state")


def _lock(deployment: UUID | None) -> BaseFileLock:
    return FileLock(settings.home("schedules") / f"{deployment}.lock")


def _is_free(deployment: UUID) -> bool:
    """Whether no process is running this schedule. A killed worker's run takes a moment to stop."""
    try:
        with _lock(deployment).acquire(blocking=False):
            return True
    except Timeout:
        return False
