"""Starting recipes as Prefect flows. Whatever can be checked is checked before Prefect starts."""

import pkgutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.core import options
from phrasemill.core.errors import Cancelled
from phrasemill.flows.recipes.loading import complete
from phrasemill.flows.recipes.plan import Plan
from phrasemill.flows.reports.report import Report
from phrasemill.flows.running.orchestrator import orchestrated
from phrasemill.flows.running.runner import Runner

_PREFECT_FLOWS = {
    "queries": "queries:query_flow",
    "paraphrase": "paraphrase:paraphrase_flow",
    "study": "study:study_flow",
}


def run_recipes(client: Client, runs: Sequence[tuple[Plan[Any], Path]]) -> list[Report]:
    """Run each recipe into its folder, and return the reports."""
    runs = [(plan.expanded(out), out) for plan, out in runs]
    for plan, out in runs:
        plan.check(client, out)
    with orchestrated():
        from prefect.exceptions import CancelledRun

        from phrasemill.flows.running.prefect_runner import Withheld, given_client

        flows = {plan.flow: pkgutil.resolve_name(f"phrasemill.flows.{_PREFECT_FLOWS[plan.flow]}") for plan, _ in runs}
        token = given_client.set(client)
        try:
            return [flows[plan.flow](options.to_settings(plan.recipe), str(out.absolute())) for plan, out in runs]
        except Withheld as error:
            raise error.original from None
        except CancelledRun:
            raise Cancelled("the run was cancelled in Prefect; the same command continues it") from None
        finally:
            given_client.reset(token)


def run_recipe(runner: Runner, flow: str, recipe: Mapping[str, Any], out: Path) -> Report:
    """What each flow does with the recipe that it is given: complete it, match its patterns, check it and run it."""
    plan = complete(flow, recipe).expanded(out)
    plan.check(runner.client, out)
    return plan.run(runner, out)
