"""Running recipes from this process. Whatever can be checked is checked before Prefect starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.client.artifacts import check_source
from phrasemill.client.models import check_model_destination
from phrasemill.core import options, outputs
from phrasemill.core.errors import InvalidInput
from phrasemill.flows.orchestrator import orchestrated
from phrasemill.flows.recipe import Recipe, file_lists
from phrasemill.v1.recipes_pb2 import QueryRecipe

_OUTPUTS = ("queries.txt", "paraphrases.tsv", "report.html", "report.json")


def run_recipes(client: Client, runs: Sequence[tuple[Recipe, Path]]) -> list[dict[str, Any]]:
    """Run each recipe into its folder, and return the reports."""
    for recipe, out in runs:
        _check(client, recipe, out)
    with orchestrated():
        from phrasemill.flows import paraphrase, queries, steps

        token = steps.given_client.set(client)
        try:
            flows = [
                queries.query_flow if isinstance(recipe, QueryRecipe) else paraphrase.paraphrase_flow
                for recipe, _ in runs
            ]
            return [
                flow(options.to_settings(recipe), str(out.absolute()))
                for flow, (recipe, out) in zip(flows, runs, strict=True)
            ]
        finally:
            steps.given_client.reset(token)


def _check(client: Client, recipe: Recipe, out: Path) -> None:
    outputs.check_destination(out, folder=True)
    written = {(out / name).resolve() for name in _OUTPUTS}
    for name in (name for files in file_lists(recipe) for name in files):
        check_source(name)
        if Path(name).resolve() in written:
            raise InvalidInput(f"the run would write over its input {name}; choose another --out", "BAD_OUTPUT")
    if not isinstance(recipe, QueryRecipe):
        check_model_destination(out / "model", "paraphrase")
    for path in written:
        outputs.check_destination(path)
    for service, address in client.addresses.items():
        if address and (service != "synthesis" or (not isinstance(recipe, QueryRecipe) and recipe.HasField("teacher"))):
            client.jobs(service, limit=1)  # It needs the server, and a token that the server takes.
    client.check_training(recipe.training, "queries" if isinstance(recipe, QueryRecipe) else "paraphrase")
