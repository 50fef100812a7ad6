"""`phrasemill schedule`: create, list, trigger and remove recurring runs of a recipe, and run their worker."""

import os
import re
import zoneinfo
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import UUID

import click

from phrasemill.cli.common import connect, json_option, narrate, note, print_json, print_table
from phrasemill.cli.run import load_recipe, recipe_options

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def schedule(context: click.Context, as_json: bool) -> None:
    """Run recipes on a timetable, as Prefect deployments. With no command, list the schedules."""
    if context.invoked_subcommand is None:
        context.invoke(list_, as_json=as_json)


def _name(context: click.Context, parameter: click.Parameter, text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", text):
        raise click.BadParameter("use up to 64 letters, digits, dots and hyphens.")
    return text


def _interval(context: click.Context, parameter: click.Parameter, text: str | None) -> timedelta | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"([1-9][0-9]{0,3})([smhdw])", text)):
        raise click.BadParameter("give a number and one of s, m, h, d and w, as in 6h.")
    return timedelta(seconds=int(found[1]) * _UNITS[found[2]])


def _timezone(context: click.Context, parameter: click.Parameter, text: str) -> str:
    if text not in zoneinfo.available_timezones():
        raise click.BadParameter("give a name such as Europe/Oslo or UTC.")
    return text


@schedule.command()
@click.argument("name", callback=_name)
@recipe_options
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="Gets a folder for each run."
)
@click.option("--cron", metavar="LINE", help="When to run, as in '0 3 * * *'.")
@click.option("--every", callback=_interval, metavar="TIME", help="Or the time between runs, as in 30m, 6h or 7d.")
@click.option("--timezone", callback=_timezone, default="UTC", show_default=True, help="Of --cron and the folders.")
@click.option(
    "--keep", type=click.IntRange(1), metavar="N", help="Keep only the last N good runs in DIR. Default: all."
)
@click.option("--replace", is_flag=True, help="Change the schedule if it exists.")
@json_option
def create(
    name: str,
    out: Path,
    cron: str | None,
    every: timedelta | None,
    timezone: str,
    keep: int | None,
    replace: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Schedule RECIPE, as it is now, under NAME.

    A file may be a pattern in quotes, as in --input 'logs/*.gz', which is matched again at each run.
    """
    from phrasemill.flows.schedules.folders import folder_for

    if (when := cron or every) is None or (cron and every):
        raise click.UsageError("Give either --cron or --every.")
    plan = load_recipe(**flags)
    with connect() as client:
        plan.expanded(out).check(client, folder_for(out, datetime.now(UTC), timezone))
    with _prefect() as api:
        from phrasemill.flows.schedules import deployments

        made = deployments.create(
            api, name, plan, out, deployments.timetable(when, timezone), replace=replace, keep=keep
        )
        _print([deployments.describe(api, made)], as_json, one=True)
    note("It runs while `phrasemill up` does or, with your own Prefect server, `phrasemill schedule work`.")


@schedule.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the schedules, with their next and last runs."""
    with _prefect() as api:
        from phrasemill.flows.schedules import deployments

        _print([deployments.describe(api, each) for each in deployments.owned(api)], as_json)


@schedule.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a schedule, and cancel its run if one is under way. Its outputs stay."""
    with _prefect() as api:
        from phrasemill.flows.schedules import deployments

        deployments.remove(api, name)
    note(f"removed the schedule {name}")


@schedule.command()
@click.argument("name")
@click.option(
    "--wait", is_flag=True, help="Show its steps until it ends, and fail if it does. Ctrl-C leaves it running."
)
def trigger(name: str, wait: bool) -> None:
    """Ask for one more run now, and print its id in Prefect."""
    with _prefect() as api:
        from phrasemill.flows.schedules import deployments

        deployment = deployments.find(api, name).id
        click.echo(run := api.create_flow_run_from_deployment(deployment).id)
        if wait:
            note("waiting for the run, which needs `phrasemill up` or `phrasemill schedule work`")
            deployments.wait_for(api, deployment, run, note)


@schedule.command()
@click.option("--with-parent", is_flag=True, hidden=True)
def work(with_parent: bool) -> None:
    """Run the schedules of the Prefect server at PREFECT_API_URL, until this is interrupted."""
    from phrasemill.core import processes
    from phrasemill.core.errors import CannotProceed

    if with_parent:
        processes.end_with_parent()
    if not os.environ.get("PREFECT_API_URL"):
        raise CannotProceed("PREFECT_API_URL names no server; set it, or use `phrasemill up`, which starts one")
    narrate()
    with suppress(KeyboardInterrupt), _prefect() as api:
        from phrasemill.flows.schedules.worker import Worker

        Worker(api).work()


@schedule.command(hidden=True)
@click.argument("run", type=click.UUID)
def execute(run: UUID) -> None:
    """What the worker starts for each run."""
    from phrasemill.core import processes

    processes.end_with_parent()
    narrate()
    with _prefect() as api:
        from phrasemill.flows.schedules import worker

        worker.execute(api, run)


@contextmanager
def _prefect() -> Iterator[Any]:
    from phrasemill.flows.running import orchestrator

    orchestrator.join_up()
    with orchestrator.orchestrated(), orchestrator.api() as api:
        yield api


def _print(found: list[dict[str, Any]], as_json: bool, *, one: bool = False) -> None:
    columns = ("name", "flow", "when", "timezone", "next", "last", "out")
    if as_json:
        print_json(found[0] if one else found)
    elif found:
        print_table(tuple(map(str.upper, columns)), [tuple(each[key] or "-" for key in columns) for each in found])
    else:
        note("there are no schedules")
