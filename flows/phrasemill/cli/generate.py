"""`phrasemill generate`."""

import sys
from collections import Counter
from typing import Any

import click

from phrasemill.cli import query_files
from phrasemill.cli.common import connect, note, seed_option, set_option


@click.command()
@click.argument("model")
@click.option("--count", type=int, help="How many queries. Default: 1,000.")
@click.option("--prefix", help="Every query starts with this.")
@click.option("--temperature", type=float, help="Lower is more ordinary and higher more varied.")
@click.option("--format", "form", type=click.Choice(list(query_files.FORMATS)), default="text", show_default=True)
@click.option("--json", "as_json", is_flag=True, help="The same as --format beir.")
@click.option(
    "--traffic", type=click.IntRange(1), metavar="N", help="Write N requests that repeat the queries as users do."
)
@click.option("--zipf", type=click.FloatRange(0, 10), default=0.9, show_default=True, help="The skew of those repeats.")
@seed_option
@set_option
def generate(
    model: str, form: str, as_json: bool, traffic: int | None, zipf: float, settings: tuple[str, ...], **flags: Any
) -> None:
    """Write new queries to standard output. MODEL is a model's folder, or its id in the store."""
    from phrasemill.core.options import build
    from phrasemill.v1.generation_pb2 import QueryOptions

    options = build(QueryOptions, flags, settings)
    dropped: Counter[str] = Counter()
    with connect() as client:
        queries = client.generate(model, options=options, dropped=dropped)
        if traffic:
            queries = query_files.traffic(list(queries), traffic, zipf, options.seed)
        sys.stdout.writelines(query_files.FORMATS["beir" if as_json else form](queries))
    if dropped:
        note("dropped " + ", ".join(f"{count:,} {reason}" for reason, count in dropped.most_common()))
