"""`phrasemill run`: run a recipe (the query flow, the paraphrase flow or a study) from files to a report."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phrasemill.cli.common import (
    connect,
    epsilon_option,
    json_option,
    minutes_option,
    narrate,
    note,
    print_json,
    public_option,
    rate_option,
    seed_option,
    set_option,
    zipf_option,
)

if TYPE_CHECKING:
    from phrasemill.flows.recipes.plan import Plan

_SHOWN = 10


_RECIPE_OPTIONS = [
    click.argument("recipe"),
    click.argument("more_inputs", nargs=-1, metavar=""),
    click.option("--input", "inputs", multiple=True, metavar="FILE...", help="Queries: the logs."),
    click.option("--count", type=int, help="Queries: how many to write. Paraphrase: how many for each sentence."),
    click.option("--traffic", type=int, metavar="N", help="Queries: also write N requests for a load test."),
    rate_option,
    zipf_option,
    click.option("--catalog", multiple=True, metavar="FILE", help="Queries: public text, such as product titles."),
    public_option,
    epsilon_option,
    click.option("--train", multiple=True, metavar="FILE", help="Paraphrase: the pairs to train on last."),
    click.option("--sources", multiple=True, metavar="FILE", help="Paraphrase: sentences, for a teacher to rewrite."),
    click.option("--test", multiple=True, metavar="FILE", help="Paraphrase: the test set."),
    click.option("--dev", multiple=True, metavar="FILE", help="Paraphrase: pairs for choosing weights."),
    click.option("--pretrain", multiple=True, metavar="FILE", help="Paraphrase: an earlier stage; repeat it in order."),
    click.option("--teacher", metavar="NAME", help="Paraphrase: the LLM that rewrites, by name or folder."),
    click.option("--base-url", metavar="URL", help="Paraphrase: the teacher's OpenAI-compatible server."),
    click.option("--model", metavar="NAME", help="A preset, a hub model or a model's folder."),
    click.option("--steps", type=int, help="Updates in each stage."),
    minutes_option,
    click.option("--workers", type=int, help="More than one trains on Ray."),
    click.option("--data", metavar="DIR", help="Study: the folder of its data files."),
    seed_option,
    set_option,
]


def recipe_options(command: Callable[..., None]) -> Callable[..., None]:
    """The argument RECIPE and the flags that change it, for `load_recipe`."""
    for option in reversed(_RECIPE_OPTIONS):
        command = option(command)
    return command


def load_recipe(recipe: str, more_inputs: tuple[str, ...], **flags: Any) -> "Plan[Any]":
    from phrasemill.flows.recipes.loading import load

    if more_inputs and not flags["inputs"]:
        raise click.UsageError(f"Got an unexpected argument {more_inputs[0]!r}; put a flag before each file.")
    values = {name: list(flags[name]) or None for name in ("train", "sources", "test", "dev")}
    values |= {"input": [*flags["inputs"], *more_inputs] or None, "seed": flags["seed"], "data": flags["data"]}
    values |= {"pretrain": [{"files": [file]} for file in flags["pretrain"]] or None}
    values |= {f"training.{name}": flags[name] for name in ("model", "steps", "minutes", "workers")}
    values |= {"catalog.files": list(flags["catalog"]) or None}
    values |= {f"privacy.{name}": flags[name] for name in ("public", "epsilon")}
    values |= {f"traffic.{name}": flags[name] for name in ("rate", "zipf")}
    values |= {
        "generation.count": flags["count"],
        "traffic.requests": flags["traffic"],
        "teacher.model": flags["teacher"],
        "teacher.base_url": flags["base_url"],
    }
    given = {name: value for name, value in values.items() if value is not None}
    return load(recipe, given, flags["settings"])


@click.command()
@recipe_options
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="The folder for the results.  [required]")
@click.option("--dry-run", is_flag=True, help="Show the steps, which are done, and the LLM's cost; start nothing.")
@json_option
def run(out: Path | None, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Run a pipeline from files to a report.

    RECIPE is `queries`, `paraphrase`, `staged`, `paraphrase-best`, a study (`study-queries` or `study-paraphrase`, each
    also with `-small`, or `study-stages`) or a YAML file. A repeat of a run reuses every step that it can.
    """
    if dry_run:
        _preview(load_recipe(**flags), as_json)
    elif out is None:
        raise click.UsageError("Missing option '--out'.")
    else:
        run_and_show([(load_recipe(**flags), out)], as_json)


def _preview(plan: "Plan[Any]", as_json: bool) -> None:
    from phrasemill.cli.synthesize import describe_estimate
    from phrasemill.flows.dry_run import dry_run

    with connect() as client:
        found = dry_run(client, plan)
    if as_json:
        print_json(found)
        return
    for each in found["work"]:
        click.echo(f"{each['state']:8} {each['step']:10} {each['name']}")
    for step in dict.fromkeys(each["step"] for each in found["work"]):
        states = [each["state"] for each in found["work"] if each["step"] == step]
        click.echo(f"{step}: {states.count('done')} of {len(states)} done")
    if teacher := found["teacher"]:
        lines = [teacher["estimate"] and describe_estimate(teacher["estimate"]), teacher["note"]]
        click.echo("LLM: " + "\n".join(filter(None, lines)))
    else:
        click.echo("LLM: nothing to buy")
    for fault in found["file_faults"]:
        note(f"note: {fault}")


def run_and_show(runs: Sequence[tuple["Plan[Any]", Path]], as_json: bool) -> None:
    from phrasemill.flows.launch import run_recipes

    narrate()
    with connect() as client:
        reports = run_recipes(client, runs)
    if as_json:
        print_json(reports[0] if len(reports) == 1 else reports)
        return
    for report, (_, out) in zip(reports, runs, strict=True):
        if report["flow"] == "study":
            click.echo("\n" + (out / "tables.md").read_text(encoding="utf-8"))
        elif report["flow"] == "queries":
            click.echo(f"\nSome of the queries in {out / 'queries.txt'}:")
            click.echo("\n".join(f"  {query}" for query in report["samples"][:_SHOWN]))
            click.echo(report["sharing"]["text"])
        else:
            click.echo(f"\nSome of the paraphrases in {out / 'paraphrases.tsv'}:")
            click.echo("\n".join(f"  {source}\n    -> {best}" for source, best, *_ in report["samples"][: _SHOWN // 2]))
        click.echo(f"Report: {out / 'report.html'}")
