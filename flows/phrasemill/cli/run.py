"""`phrasemill run`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phrasemill.cli.common import connect, json_option, print_json, seed_option, set_option

if TYPE_CHECKING:
    from phrasemill.flows.recipe import Recipe

_SHOWN = 10


@click.command()
@click.argument("recipe")
@click.argument("more_inputs", nargs=-1, metavar="")
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The folder for the results."
)
@click.option("--input", "inputs", multiple=True, metavar="FILE...", help="Queries: the logs.")
@click.option("--count", type=int, help="Queries: how many to write. Paraphrase: how many for each sentence.")
@click.option("--train", multiple=True, metavar="FILE", help="Paraphrase: the pairs to train on last.")
@click.option("--test", multiple=True, metavar="FILE", help="Paraphrase: the test set.")
@click.option("--dev", multiple=True, metavar="FILE", help="Paraphrase: pairs for choosing weights.")
@click.option("--pretrain", multiple=True, metavar="FILE", help="Paraphrase: an earlier stage; repeat it in order.")
@click.option("--teacher", metavar="NAME", help="Paraphrase: an LLM that writes the stage before the last.")
@click.option("--base-url", metavar="URL", help="Paraphrase: the teacher's OpenAI-compatible server.")
@click.option("--model", metavar="NAME", help="A preset, a hub model or a model's folder.")
@click.option("--steps", type=int, help="Updates in each stage.")
@click.option("--workers", type=int, help="More than one trains on Ray.")
@seed_option
@set_option
@json_option
def run(recipe: str, more_inputs: tuple[str, ...], out: Path, as_json: bool, **flags: Any) -> None:
    """Run a pipeline from files to a report.

    RECIPE is `queries`, `paraphrase`, `staged` or a YAML file. A repeat of a run reuses every step that it can.
    """
    from phrasemill.flows.recipe import load

    if more_inputs and not flags["inputs"]:
        raise click.UsageError(f"Got an unexpected argument {more_inputs[0]!r}; put a flag before each file.")
    values = {name: list(flags[name]) or None for name in ("train", "test", "dev")}
    values |= {"input": [*flags["inputs"], *more_inputs] or None, "seed": flags["seed"]}
    values |= {"pretrain": [{"files": [file]} for file in flags["pretrain"]] or None}
    values |= {f"training.{name}": flags[name] for name in ("model", "steps", "workers")}
    values |= {
        "generation.count": flags["count"],
        "teacher.model": flags["teacher"],
        "teacher.base_url": flags["base_url"],
    }
    given = {name: value for name, value in values.items() if value is not None}
    run_and_show([(load(recipe, given, flags["settings"]), out)], as_json)


def run_and_show(runs: Sequence[tuple["Recipe", Path]], as_json: bool) -> None:
    from phrasemill.flows.runner import run_recipes

    narration = logging.getLogger("phrasemill.flows")
    narration.addHandler(logging.StreamHandler())
    narration.setLevel(logging.INFO)
    narration.propagate = False
    with connect() as client:
        reports = run_recipes(client, runs)
    if as_json:
        print_json(reports[0] if len(reports) == 1 else reports)
        return
    for report, (_, out) in zip(reports, runs, strict=True):
        if report["flow"] == "queries":
            click.echo(f"\nSome of the queries in {out / 'queries.txt'}:")
            click.echo("\n".join(f"  {query}" for query in report["samples"][:_SHOWN]))
        else:
            click.echo(f"\nSome of the paraphrases in {out / 'paraphrases.tsv'}:")
            click.echo("\n".join(f"  {source}\n    -> {best}" for source, best, *_ in report["samples"][: _SHOWN // 2]))
        click.echo(f"Report: {out / 'report.html'}")
