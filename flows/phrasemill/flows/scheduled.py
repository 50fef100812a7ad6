"""The flow that a schedule runs: any recipe, on the files that its patterns match now, into a dated folder."""

from pathlib import Path
from typing import Any

from prefect import flow, runtime
from prefect.client.schemas.objects import State

from phrasemill.core import options
from phrasemill.flows import recurring, runner, steps


@flow(name="phrasemill-scheduled", persist_result=False)
def scheduled_flow(recipe: dict[str, Any], out: str, timezone: str = "UTC", format_version: int = 1) -> Any:
    """Run a recipe into a folder under `out` that is named for the time when the run was due."""
    with steps.withholding():
        folder = recurring.folder_for(Path(out), runtime.flow_run.scheduled_start_time, timezone)
        plan = recurring.expanded(recurring.stored_recipe(recipe, format_version), Path(out))
        result = runner.flow_of(plan).fn(options.to_settings(plan), str(folder))
        if isinstance(result, State):  # It was cancelled.
            return result
        recurring.mark_latest(folder)
        steps.say(f"wrote {folder}")
        return str(folder)
