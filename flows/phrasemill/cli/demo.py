"""`phrasemill demo`: run the query flow, the paraphrase flow and `augment` on a small packaged sample."""

import csv
from importlib import resources
from pathlib import Path

import click

from phrasemill.cli.common import connect, json_option, note, seed_option
from phrasemill.cli.run import run_and_show

TEACHER = "HuggingFaceTB/SmolLM2-360M-Instruct"
"""A fifth of the default teacher's download, and wrong more often."""


@click.command()
@click.option("--out", default="out/demo", show_default=True, type=click.Path(path_type=Path), metavar="DIR")
@seed_option
@json_option
def demo(out: Path, seed: int | None, as_json: bool) -> None:
    """Run both pipelines and `augment` on a small, model-written sample. It first downloads about 2.5 GB."""
    from phrasemill.flows.recipes.loading import load

    note("Running both pipelines on a small, model-written sample. This takes a few minutes.")
    run_and_show([(load(f"demo-{flow}", {"seed": seed}), out / flow) for flow in ("queries", "paraphrase")], as_json)
    _augment(out / "augmented.csv", seed, as_json)


def _augment(out: Path, seed: int | None, as_json: bool) -> None:
    from phrasemill.client import own_files

    sample = str(resources.files("phrasemill.flows") / "sample" / "intents.csv")
    with connect() as client:
        own_files.check_replaceable(client, [out])
        client.augment(sample, out, 2, model=TEACHER, options={"seed": seed})
    own_files.record([out])
    if not as_json:
        click.echo(f"\n`phrasemill augment`, with a smaller teacher than its default, wrote {out}:")
        with out.open(encoding="utf-8", newline="") as file:
            click.echo("\n".join(f"  {row['source']}  ->  {row['text']}" for row in csv.DictReader(file)))
