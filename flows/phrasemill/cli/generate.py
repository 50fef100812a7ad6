"""`phrasemill generate`: sample queries, or the requests of a load test, from a trained model, to standard output."""

import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from phrasemill.cli import query_files
from phrasemill.cli.common import connect, note, rate_option, seed_option, set_option, zipf_option

if TYPE_CHECKING:
    from phrasemill.v1.generation_pb2 import QueryOptions
    from phrasemill.v1.recipes_pb2 import Traffic
    from phrasemill.v1.traffic_pb2 import TrafficSummary


@click.command()
@click.argument("model")
@click.option("--count", type=int, help="How many queries. Default: 1,000.")
@click.option("--prefix", help="Every query starts with this.")
@click.option("--temperature", type=float, help="Lower is more ordinary and higher more varied.")
@click.option(
    "--format",
    "form",
    default="text",
    metavar="NAME",
    help="text (the default), csv, beir or trec. With --traffic also jsonl, ubi, k6, vegeta, rally, and others.",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format beir.")
@click.option("--traffic", "requests", type=int, metavar="N", help="Write N requests that behave like the model's log.")
@rate_option
@zipf_option
@seed_option
@set_option
def generate(model: str, form: str, as_json: bool, settings: tuple[str, ...], **flags: Any) -> None:
    """Write new queries to standard output. MODEL is a model's folder, its id in the store, or its name."""
    from phrasemill.core.options import build, partition
    from phrasemill.v1.generation_pb2 import QueryOptions
    from phrasemill.v1.traffic_generation_pb2 import GenerateTrafficRequest

    form, (of_traffic, of_queries) = "beir" if as_json else form, partition(settings, ["traffic"])
    asked = {
        f"traffic.{name}": value for name in ("requests", "rate", "zipf") if (value := flags.pop(name)) is not None
    }
    options, traffic = build(QueryOptions, flags, of_queries), build(GenerateTrafficRequest, asked, of_traffic).traffic
    if traffic.HasField("requests"):
        _write_traffic(model, options, traffic, form)
        return
    if traffic.HasField("rate") or of_traffic:
        raise click.UsageError("Those options are for traffic; add --traffic N.")
    write = query_files.FORMATS[_chosen(form, *query_files.FORMATS)]
    dropped: Counter[str] = Counter()
    with connect() as client:
        sys.stdout.writelines(write(client.generate(model, options=options, dropped=dropped)))
    if dropped:
        note("dropped " + ", ".join(f"{count:,} {reason}" for reason, count in dropped.most_common()))


def _write_traffic(model: str, options: "QueryOptions", traffic: "Traffic", form: str) -> None:
    from phrasemill.client import traffic_files

    _chosen(form, *traffic_files.FILES, *query_files.FORMATS)
    if form in traffic_files.TEMPLATED:  # Checked here, so that an error gives the option's name as `--set` takes it.
        traffic.files.formats[:] = [form]
        traffic_files.check(traffic.files, "traffic.files.")
    with connect() as client:
        frames = client.generate_traffic(model, traffic, options, on_summary=_describe)
        if form in traffic_files.FILES:
            traffic_files.write_stream(frames, sys.stdout.buffer, form, traffic.files)
        else:
            sys.stdout.writelines(query_files.FORMATS[form](text for frame in frames for text in frame["text"]))


def _chosen(form: str, *forms: str) -> str:
    if form not in forms:
        raise click.BadParameter(f"{form!r} is not one of {', '.join(dict.fromkeys(forms))}.", param_hint="'--format'")
    return form


def _describe(summary: "TrafficSummary") -> None:
    from phrasemill.flows.reports.traffic_summary import describe

    for line in describe(summary):
        note(line)
