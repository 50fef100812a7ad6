"""Schedules, which are Prefect deployments. Import this inside `orchestrated()`.

A schedule names this machine's files, so it carries a tag of the home that made it, and only that home runs it.
The worker keeps its runs apart, since Prefect's own limit ends a healthy run when the server restarts.
"""

import asyncio
import hmac
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import states
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.objects import FlowRun, Log, StateType
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule
from prefect.client.schemas.sorting import DeploymentSort, FlowRunSort
from prefect.exceptions import ObjectNotFound

from phrasemill.core import options
from phrasemill.core.errors import CannotProceed, InvalidInput, NotFound
from phrasemill.flows.recipes.plan import Plan
from phrasemill.flows.running.prefect_runner import NARRATION
from phrasemill.flows.scheduled import FORMAT_VERSION, scheduled_flow
from phrasemill.rpc import auth

UNDER_WAY = (StateType.PENDING, StateType.RUNNING, StateType.CANCELLING)
WORKER_SECONDS = 30
"""How long a worker may go unheard, as while it starts again. It polls every two."""
_LOGS_READ_AGAIN = 100
Timetable = CronSchedule | IntervalSchedule


def timetable(when: str | timedelta, timezone: str) -> Timetable:
    """From a cron line or an interval."""
    if isinstance(when, timedelta):
        return IntervalSchedule(interval=when, timezone=timezone)
    try:
        if len(when.split()) not in (1, 5):  # One is such as @daily. A sixth field would be read as seconds.
            raise ValueError
        _next_time(cron := CronSchedule(cron=when, timezone=timezone))
    except ValueError:
        raise InvalidInput(f"--cron {when!r} names no time; give five fields, as in '0 3 * * *'") from None
    return cron


def create(
    api: SyncPrefectClient,
    name: str,
    plan: Plan[Any],
    out: Path,
    when: Timetable,
    *,
    replace: bool = False,
    keep: int | None = None,
) -> DeploymentResponse:
    ours = {each.name: each for each in owned(api)}
    for other in ours.values():
        if other.name != name and Path(other.parameters["out"]).resolve() == out.resolve():
            raise InvalidInput(f"the schedule {other.name} writes to {out}; choose another --out", "BAD_OUTPUT")
    if name in ours and not replace:
        raise CannotProceed(f"there is a schedule {name} already; add --replace, or choose another name", "EXISTS")
    if name not in ours and _exists(api, f"{scheduled_flow.name}/{name}"):
        raise CannotProceed(f"another machine or home has a schedule {name}; choose another name", "EXISTS")
    made = api.create_deployment(
        api.create_flow(scheduled_flow),
        name,
        schedules=[DeploymentScheduleCreate(schedule=when, active=True)],
        parameters={
            "recipe": {"flow": plan.flow, **options.to_settings(plan.recipe)},
            "out": str(out.absolute()),
            "timezone": when.timezone,
            "format_version": FORMAT_VERSION,
            **({"keep": keep} if keep else {}),
        },
        parameter_openapi_schema=scheduled_flow.parameters.model_dump_for_openapi(),
        description=f"A Phrasemill `{plan.flow}` recipe. `phrasemill up` or `phrasemill schedule work` runs it.",
        tags=["phrasemill", _home_tag()],
        entrypoint=f"{scheduled_flow.fn.__module__}.{scheduled_flow.fn.__name__}",
        paused=False,
    )
    return api.read_deployment(made)


def owned(api: SyncPrefectClient) -> list[DeploymentResponse]:
    tagged = filters.DeploymentFilter(tags=filters.DeploymentFilterTags(all_=[_home_tag()]))
    return api.read_deployments(deployment_filter=tagged, sort=DeploymentSort.NAME_ASC)


def find(api: SyncPrefectClient, name: str) -> DeploymentResponse:
    for each in owned(api):
        if each.name == name:
            return each
    raise NotFound(f"there is no schedule {name!r}; see `phrasemill schedule list`", "NO_SUCH_SCHEDULE")


def remove(api: SyncPrefectClient, name: str) -> None:
    """Its run under way, if any, is cancelled. Its outputs and its past runs stay."""
    deployment = find(api, name)
    for run in runs_of(api, [deployment.id], UNDER_WAY):
        api.set_flow_run_state(run.id, states.Cancelled(message="Its schedule was removed."), force=True)
    api.delete_deployment(deployment.id)


def wait_for(api: SyncPrefectClient, deployment: UUID, run: UUID, say: Callable[[str], None]) -> None:
    """Relay a run's progress until it has ended, or no worker is there to end it. The worker continues a crashed one.

    Prefect notes each poll of a worker in the deployment's `last_polled`. Only its changes count, since clocks differ.
    """
    last_poll, heard, seen = None, time.monotonic(), set[UUID]()
    try:
        while True:
            state = api.read_flow_run(run).state
            for log in _unseen_logs(api, run, seen):
                if log.name.endswith(f".{NARRATION}"):
                    say(log.message)
            if state and state.is_final() and not state.is_crashed():
                break
            if (poll := api.read_deployment(deployment).last_polled) != last_poll:
                last_poll, heard = poll, time.monotonic()
            if time.monotonic() - heard > WORKER_SECONDS:
                raise CannotProceed(
                    "no worker is running this home's schedules; start `phrasemill up` or, with your own Prefect "
                    "server, `phrasemill schedule work`, which will take up the run",
                    "NO_WORKER",
                )
            time.sleep(0.5)
    except ObjectNotFound:
        raise CannotProceed("the schedule or its run was removed before the run ended", "RUN_FAILED") from None
    if not state.is_completed():
        raise CannotProceed(f"the run ended as {state.name}: {state.message}", "RUN_FAILED")


def _unseen_logs(api: SyncPrefectClient, run: UUID, seen: set[UUID]) -> Iterator[Log]:
    """Adds them to `seen`. Logs come in pages, sorted by time, so one that arrives late is among those already read."""
    of_run = filters.LogFilter(flow_run_id=filters.LogFilterFlowRunId(any_=[run]))
    offset = max(len(seen) - _LOGS_READ_AGAIN, 0)
    while page := api.read_logs(of_run, offset=offset):
        offset += len(page)
        yield from (log for log in page if log.id not in seen)
        seen.update(log.id for log in page)


def runs_of(api: SyncPrefectClient, deployments: Iterable[UUID], kinds: Iterable[StateType]) -> list[FlowRun]:
    """The runs in some states, the one that was due last first."""
    wanted = filters.FlowRunFilter(
        deployment_id=filters.FlowRunFilterDeploymentId(any_=list(deployments)),
        state=filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=list(kinds))),
    )
    return api.read_flow_runs(flow_run_filter=wanted, sort=FlowRunSort.EXPECTED_START_TIME_DESC)


def describe(api: SyncPrefectClient, deployment: DeploymentResponse) -> dict[str, Any]:
    """A schedule's state, as Prefect has it now. It may have been paused, or given other times, in Prefect's pages."""
    active = [each.schedule for each in deployment.schedules if each.active and not deployment.paused]
    started = (run for run in runs_of(api, [deployment.id], set(StateType) - {StateType.SCHEDULED}) if run.start_time)
    last = next(started, None)
    return {
        "name": deployment.name,
        "id": str(deployment.id),
        "flow": deployment.parameters["recipe"]["flow"],
        "when": "; ".join(map(_in_words, active)) or "paused",
        "timezone": deployment.parameters["timezone"],
        "next": min(map(_next_time, active)).isoformat(timespec="seconds") if active else None,
        "last": last and last.state_name,
        "out": deployment.parameters["out"],
        "keep": deployment.parameters.get("keep"),
    }


def _in_words(when: Any) -> str:
    if not isinstance(when, IntervalSchedule):
        return str(getattr(when, "cron", "by a rule"))
    seconds = when.interval.total_seconds()
    unit, size = next(each for each in [("d", 86_400), ("h", 3600), ("m", 60), ("s", 1)] if int(seconds) % each[1] == 0)
    return f"every {seconds / size:g}{unit}"


def _next_time(when: Any) -> Any:
    from prefect.server.schemas import schedules  # The client's classes cannot tell their dates.

    return asyncio.run(getattr(schedules, type(when).__name__)(**when.model_dump()).get_dates(n=1))[0]


def _exists(api: SyncPrefectClient, full_name: str) -> bool:
    try:
        return bool(api.read_deployment_by_name(full_name))
    except ObjectNotFound:
        return False


def _home_tag() -> str:
    return "home-" + hmac.new(auth.owner_token().encode(), b"schedules", "sha256").hexdigest()[:12]
