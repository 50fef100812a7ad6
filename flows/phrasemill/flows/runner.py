"""Running recipes from this process. Whatever can be checked is checked before Prefect starts."""

import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.core import options
from phrasemill.core.errors import Cancelled
from phrasemill.flows import checks, recurring
from phrasemill.flows.orchestrator import orchestrated
from phrasemill.flows.recipe import Recipe
from phrasemill.v1.recipes_pb2 import ParaphraseRecipe, QueryRecipe
from phrasemill.v1.studies_pb2 import StudyRecipe

FLOWS: dict[type[Recipe], str] = {
    QueryRecipe: "phrasemill.flows.queries:query_flow",
    ParaphraseRecipe: "phrasemill.flows.paraphrase:paraphrase_flow",
    StudyRecipe: "phrasemill.flows.study.flow:study_flow",
}


def run_recipes(client: Client, runs: Sequence[tuple[Recipe, Path]]) -> list[dict[str, Any]]:
    """Run each recipe into its folder, and return the reports."""
    runs = [(recurring.expanded(recipe, out), out) for recipe, out in runs]
    for recipe, out in runs:
        checks.check(client, recipe, out)
    with orchestrated():
        from prefect.exceptions import CancelledRun

        from phrasemill.flows import steps

        token = steps.given_client.set(client)
        try:
            return [flow_of(recipe)(options.to_settings(recipe), str(out.absolute())) for recipe, out in runs]
        except steps.Withheld as error:
            raise error.original from None
        except CancelledRun:
            raise Cancelled("the run was cancelled in Prefect; the same command continues it") from None
        finally:
            steps.given_client.reset(token)


def flow_of(recipe: Recipe) -> Any:
    return pkgutil.resolve_name(FLOWS[type(recipe)])
