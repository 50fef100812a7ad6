"""The entry point of the Prefect flow that runs a `paraphrase` recipe."""

from pathlib import Path
from typing import Any

from prefect import flow

from phrasemill.flows.launch import run_recipe
from phrasemill.flows.running.prefect_runner import in_flow


@flow(name="phrasemill-paraphrase", persist_result=False)
def paraphrase_flow(recipe: dict[str, Any], out: str) -> Any:
    """Write `model/`, `paraphrases.tsv` and a report in the folder `out`. Returns the report."""
    return in_flow(lambda runner: run_recipe(runner, "paraphrase", recipe, Path(out)))
