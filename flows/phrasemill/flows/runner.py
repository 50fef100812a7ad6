"""Running recipes from this process. Whatever can be checked is checked before Prefect starts."""

import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.client.artifacts import check_source
from phrasemill.client.models import check_model_destination
from phrasemill.core import options, outputs
from phrasemill.core.errors import Cancelled, InvalidInput
from phrasemill.flows import promotion, recurring, traffic
from phrasemill.flows.orchestrator import orchestrated
from phrasemill.flows.recipe import Recipe, file_lists
from phrasemill.flows.study.recipe import plan_of
from phrasemill.v1.recipes_pb2 import ParaphraseRecipe, QueryRecipe
from phrasemill.v1.scoring_pb2 import ScoreOptions
from phrasemill.v1.studies_pb2 import StudyRecipe

FLOWS: dict[type[Recipe], str] = {
    QueryRecipe: "phrasemill.flows.queries:query_flow",
    ParaphraseRecipe: "phrasemill.flows.paraphrase:paraphrase_flow",
    StudyRecipe: "phrasemill.flows.study.flow:study_flow",
}
_OUTPUTS = ("queries.txt", traffic.FILE, "paraphrases.tsv", "report.html", "report.json", "tables.md")


def run_recipes(client: Client, runs: Sequence[tuple[Recipe, Path]]) -> list[dict[str, Any]]:
    """Run each recipe into its folder, and return the reports."""
    runs = [(recurring.expanded(recipe, out), out) for recipe, out in runs]
    for recipe, out in runs:
        check(client, recipe, out)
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


def check(client: Client, recipe: Recipe, out: Path) -> None:
    outputs.check_destination(out, folder=True)
    written = {(out / name).resolve() for name in _OUTPUTS}
    for name in (name for files in file_lists(recipe) for name in files):
        check_source(name)
        if Path(name).resolve() in written:
            raise InvalidInput(f"the run would write over its input {name}; choose another --out", "BAD_OUTPUT")
    if isinstance(recipe, ParaphraseRecipe):
        check_model_destination(out / "model", "paraphrase")
    for path in written:
        outputs.check_destination(path)
    for service, address in client.addresses.items():
        if address and (service != "synthesis" or (not isinstance(recipe, QueryRecipe) and recipe.HasField("teacher"))):
            client.jobs(service, limit=1)  # It needs the server, and a token that the server takes.
    if isinstance(recipe, StudyRecipe):
        plan = plan_of(recipe)
        outputs.check_destination(out / plan.folder, folder=True)
        for chosen in plan.first_stages:
            client.check_training(chosen, plan.task)
        if recipe.HasField("paraphrase"):
            _check_scoring(client, recipe.paraphrase.scoring)
        return
    if isinstance(recipe, QueryRecipe):
        client.check_training(recipe.training, "queries", recipe.privacy)
    else:
        client.check_training(recipe.training, "paraphrase")
        _check_scoring(client, recipe.scoring)
    promotion.check(client, recipe)


def _check_scoring(client: Client, chosen: ScoreOptions) -> None:
    """Only the service knows its metrics and tokenizers. A copy of the source needs no sentence encoder."""
    client.score(["a"], ["a"], sources=["a"], options=chosen, confidence=False)
