"""The entry point of the Prefect flow that a schedule runs. Stored schedules name this module, so it may not move."""

from pathlib import Path
from typing import Any

from prefect import flow, runtime

from phrasemill.core.errors import check_version
from phrasemill.flows.recipes.loading import complete
from phrasemill.flows.recipes.plan import Plan
from phrasemill.flows.running.orchestrator import flush_logs
from phrasemill.flows.running.prefect_runner import in_flow
from phrasemill.flows.running.runner import Runner
from phrasemill.flows.schedules import folders

FORMAT_VERSION = 1
"""Of a schedule's parameters in Prefect."""


@flow(name="phrasemill-scheduled", persist_result=False)
def scheduled_flow(
    recipe: dict[str, Any], out: str, timezone: str = "UTC", format_version: int = 1, keep: int = 0
) -> Any:
    """Run a recipe, on the files that its patterns match now, into a folder under `out` named for its due time.

    After a good run, only the last `keep` good ones stay. With 0, all do.
    """

    def work(runner: Runner) -> str:
        folder = folders.folder_for(Path(out), runtime.flow_run.scheduled_start_time, timezone)
        plan = stored_plan(recipe, format_version).expanded(Path(out))
        plan.check(runner.client, folder)
        plan.run(runner, folder)
        folders.mark_latest(folder)
        runner.say(f"wrote {folder}")
        for old in folders.remove_old(folder, keep) if keep else []:
            runner.say(f"removed the run {old.name}")
        return str(folder)

    try:
        return in_flow(work)
    finally:
        flush_logs()  # Logs go in batches, and `schedule trigger --wait` reads none after the final state.


def stored_plan(recipe: dict[str, Any], format_version: int) -> Plan[Any]:
    check_version("the schedule", format_version, FORMAT_VERSION)
    return complete(recipe["flow"], recipe)
