"""The entry point of the Prefect flow that runs a `queries` recipe."""

from pathlib import Path
from typing import Any

from prefect import flow

from phrasemill.flows.launch import run_recipe
from phrasemill.flows.running.prefect_runner import in_flow


@flow(name="phrasemill-queries", persist_result=False)
def query_flow(recipe: dict[str, Any], out: str) -> Any:
    """Turn query logs into `queries.txt` and a report in the folder `out`. Returns the report."""
    return in_flow(lambda runner: run_recipe(runner, "queries", recipe, Path(out)))
