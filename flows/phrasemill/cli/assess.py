"""`phrasemill assess`: compare generated queries with real ones."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from phrasemill.cli.common import connect, json_option, note, print_json, say_read, seed_option, set_option

if TYPE_CHECKING:
    from phrasemill.v1.assessment_pb2 import AssessOptions, AssessResponse
    from phrasemill.v1.cleaning_pb2 import ReadOptions
    from phrasemill.v1.traffic_assessment_pb2 import TrafficAssessment

FLAGGED_STATUS = 3

_BESIDE: tuple[Literal["real", "head"], ...] = ("real", "head")
_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)


@click.command()
@click.argument("generated", type=_FILE)
@click.option("--real", required=True, type=_FILE, help="Real queries that the generator never saw.")
@click.option("--train", type=_FILE, help="The queries that it learned from, to find copies of them.")
@click.option("--words", type=_FILE, help="A word list, one word a line. The default suits the language.")
@click.option("--save-index", is_flag=True, help="Keep the LSA index in the store, and print its id.")
@click.option("--index", metavar="ID", help="Use a kept LSA index.")
@click.option("--traffic", is_flag=True, help="Compare two logs as traffic: cache hit rates, sessions and hours.")
@click.option(
    "--charts", type=click.Path(path_type=Path), metavar="DIR", help="With --traffic: save the charts as SVG."
)
@click.option("--check", is_flag=True, help=f"Exit with status {FLAGGED_STATUS} if a figure is flagged.")
@seed_option
@set_option
@json_option
def assess(
    generated: str,
    real: str,
    train: str | None,
    words: str | None,
    save_index: bool,
    index: str | None,
    traffic: bool,
    charts: Path | None,
    check: bool,
    seed: int | None,
    settings: tuple[str, ...],
    as_json: bool,
) -> None:
    """Compare GENERATED queries (a file, or - for standard input) with real ones.

    Each figure stands beside the same figure for held-out real queries, and is flagged if the two differ by enough
    to matter and by more than chance. The output holds no query.

    With --traffic, GENERATED and the real file are whole logs, and their requests are compared.
    """
    from phrasemill.cli.input_files import column_of_texts, read_options, text_lines
    from phrasemill.core.lines import read_lines
    from phrasemill.core.options import build
    from phrasemill.v1.assessment_pb2 import AssessOptions

    if [generated, real, train, words].count("-") > 1:
        raise click.UsageError("Only one file can be standard input.")
    if traffic and (train or words or index or save_index or "-" in (generated, real)):
        raise click.UsageError("--traffic takes two files, and no --train, --words or index.")
    if charts and not traffic:
        raise click.UsageError("--charts needs --traffic.")
    how, others = read_options(settings)
    options = build(AssessOptions, {"seed": seed, "index": index, "save_index": save_index}, others)
    if traffic:
        compared = _assess_traffic(generated, real, how, options, charts)
        (print_json if as_json else _print_traffic)(compared)
        raise click.exceptions.Exit(FLAGGED_STATUS if check and compared.findings else 0)
    ours, theirs, trained = (
        None if not path else text_lines(path) if path == "-" else column_of_texts(path, how)
        for path in (generated, real, train)
    )
    with connect() as client:
        result = client.assess(
            ours or (), theirs or (), train=trained, words=read_lines(words) if words else None, options=options
        )
    if as_json:
        print_json(result)
    else:
        _print(result)
    if check and result.findings:
        raise click.exceptions.Exit(FLAGGED_STATUS)


def _assess_traffic(
    generated: str, real: str, how: "ReadOptions", options: "AssessOptions", charts: Path | None
) -> "TrafficAssessment":
    from phrasemill.client import own_files
    from phrasemill.client.working_copies import WorkingCopies
    from phrasemill.core import outputs
    from phrasemill.core.options import to_dict
    from phrasemill.flows.reports import query_charts, report

    if charts:
        outputs.check_destination(charts, folder=True)
    with connect() as client, WorkingCopies(client) as copies:
        client.check_evaluation_store()
        logs = [
            client.clean_queries([path], {"read": how, "searches": True}, copies=copies) for path in (generated, real)
        ]
        say_read(reading for log in logs for reading in log.readings)
        result = client.assess_traffic(logs[0].searches, logs[1].searches, options)
        if charts:
            with outputs.atomic_folder(charts) as draft:
                for name, chart in query_charts.of_traffic(to_dict(result)).items():
                    (draft / f"{name}.svg").write_text(report.svg(chart), encoding="utf-8")
                own_files.check_replaceable(client, (charts / file.name for file in draft.iterdir()))
                own_files.record(draft.iterdir())
    return result


def _print_traffic(result: "TrafficAssessment") -> None:
    from phrasemill.core.figures import show

    click.echo(f"{f'{result.requests:,} requests':22}{'generated':>10}{'real':>10}{'head':>10}")
    for figure in result.figures:
        values = [figure.generated, *(getattr(figure, key) if figure.HasField(key) else None for key in _BESIDE)]
        cells = ["–" if value is None else show(value, figure.is_share) for value in values]
        _print_row(figure.name, cells, figure.description, figure.flagged)
    _print_findings(result)


def _print(result: "AssessResponse") -> None:
    from phrasemill.core.figures import show

    click.echo(f"{'':22}{'generated':>10}{'held out':>10}")
    click.echo(f"{'queries':22}{result.generated_count:>10,}{result.held_out_count:>10,}")
    for figure in result.figures:
        cells = [show(value, figure.is_share) for value in (figure.generated, figure.held_out)]
        _print_row(figure.name, cells, figure.description, figure.flagged)
    if result.HasField("autocomplete"):
        found = result.autocomplete
        head = f", and {found.head:.3f} from its head alone" if found.HasField("head") else ""
        click.echo(f"\nAutocomplete's MRR is {found.real:.3f} from the whole reference{head}.")
    _print_findings(result)
    if result.index:
        click.echo(f"LSA index: {result.index}")


def _print_row(name: str, cells: list[str], description: str, is_flagged: bool) -> None:
    line = f"{name:22}{''.join(f'{cell:>10}' for cell in cells)} {'!' if is_flagged else ' '} {description}"
    click.secho(line, fg="red" if is_flagged else None)


def _print_findings(result: "AssessResponse | TrafficAssessment") -> None:
    click.echo()
    click.echo("\n".join(f"! {finding}" for finding in result.findings) or "No figure is flagged.")
    for text in result.notes:
        note(f"note: {text}")
