"""`phrasemill demo`: run the query flow and the paraphrase flow on a small packaged sample."""

from pathlib import Path

import click

from phrasemill.cli.common import json_option, note, seed_option
from phrasemill.cli.run import run_and_show


@click.command()
@click.option("--out", default="out/demo", show_default=True, type=click.Path(path_type=Path), metavar="DIR")
@seed_option
@json_option
def demo(out: Path, seed: int | None, as_json: bool) -> None:
    """Run both pipelines on a small, model-written sample. The first run downloads about 1 GB of models."""
    from phrasemill.flows.recipes.loading import load

    note("Running both pipelines on a small, model-written sample. This takes a few minutes.")
    run_and_show([(load(f"demo-{flow}", {"seed": seed}), out / flow) for flow in ("queries", "paraphrase")], as_json)
