"""`phrasemill generate`: sample queries from a trained model, to standard output."""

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
@click.option("--traffic", "requests", type=int, metavar="N", help="Write N requests that repeat queries as users do.")
@click.option("--zipf", type=float, help="The skew of those repeats. Default: 0.9.")
@seed_option
@set_option
def generate(
    model: str,
    form: str,
    as_json: bool,
    requests: int | None,
    zipf: float | None,
    settings: tuple[str, ...],
    **flags: Any,
) -> None:
    """Write new queries to standard output. MODEL is a model's folder, or its id in the store."""
    from phrasemill.core.options import build, resolve
    from phrasemill.flows.running import traffic
    from phrasemill.v1.generation_pb2 import QueryOptions
    from phrasemill.v1.recipes_pb2 import Traffic

    options = build(QueryOptions, flags, settings)
    plan = None if requests is None else resolve(build(Traffic, {"requests": requests, "zipf": zipf}), "traffic.")
    dropped: Counter[str] = Counter()
    with connect() as client:
        queries = client.generate(model, options=options, dropped=dropped)
        if plan:
            queries = traffic.draw(list(queries), plan, options.seed)
        sys.stdout.writelines(query_files.FORMATS["beir" if as_json else form](queries))
    if dropped:
        note("dropped " + ", ".join(f"{count:,} {reason}" for reason, count in dropped.most_common()))
