"""The flags and the output that commands share."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from phrasemill.cli.progress import ProgressDisplay

if TYPE_CHECKING:
    from phrasemill.client import Client
    from phrasemill.v1.cleaning_result_pb2 import Reading

seed_option = click.option("--seed", type=int, help="Seed of every random choice.")
set_option = click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Set any option; repeatable.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
public_option = click.option(
    "--public", is_flag=True, default=None, help="Queries: the log is public; no privacy rules."
)
epsilon_option = click.option("--epsilon", type=float, help="Queries: train with differential privacy at this ε.")
rate_option = click.option("--rate", type=float, help="With --traffic: requests a second. Default: the log's own.")
zipf_option = click.option(
    "--zipf", type=float, help="With --traffic: repeat --count queries by Zipf's law, at this skew."
)
minutes_option = click.option(
    "--minutes", type=float, help="Train for at most about this long, in place of the preset's bound."
)


@contextmanager
def connect() -> Iterator["Client"]:
    """A client that shows its progress on standard error."""
    from phrasemill.client import Client

    with ProgressDisplay() as display, Client(on_progress=display.show) as client:
        yield client


def print_json(value: Any) -> None:
    """Print plain data in which any part may be a message."""
    from phrasemill.core.options import to_dict

    click.echo(json.dumps(value, indent=2, ensure_ascii=False, default=to_dict))


def print_table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def narrate() -> None:
    """Show the flows' account of their steps on standard error."""
    import logging

    narration = logging.getLogger("phrasemill.flows")
    narration.addHandler(logging.StreamHandler())
    narration.setLevel(logging.INFO)
    narration.propagate = False


def say_read(readings: Iterable["Reading"]) -> None:
    """Tell the user which columns of their files were taken for what."""
    from phrasemill.core.readers.description import describe

    for line in describe(readings):
        note(line)


def note(message: str) -> None:
    """Tell the user something that is not the result."""
    click.echo(message, err=True)
