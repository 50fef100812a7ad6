"""`phrasemill assess`: compare generated queries with real ones."""

from typing import TYPE_CHECKING

import click

from phrasemill.cli.common import connect, json_option, note, print_json, seed_option, set_option

if TYPE_CHECKING:
    from phrasemill.v1.assessment_pb2 import AssessResponse

FLAGGED_STATUS = 3

_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)


@click.command()
@click.argument("generated", type=_FILE)
@click.option("--real", required=True, type=_FILE, help="Real queries that the generator never saw.")
@click.option("--train", type=_FILE, help="The queries that it learned from, to find copies of them.")
@click.option("--words", type=_FILE, help="A word list, one word a line. The default suits the language.")
@click.option("--save-index", is_flag=True, help="Keep the LSA index in the store, and print its id.")
@click.option("--index", metavar="ID", help="Use a kept LSA index.")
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
    check: bool,
    seed: int | None,
    settings: tuple[str, ...],
    as_json: bool,
) -> None:
    """Compare GENERATED queries (a file, or - for standard input) with real ones.

    Each figure stands beside the same figure for held-out real queries, and is flagged if the two differ by enough
    to matter and by more than chance. The output holds no query.
    """
    from phrasemill.cli.input_files import column_of_texts, read_options, text_lines
    from phrasemill.core.lines import read_lines
    from phrasemill.core.options import build
    from phrasemill.v1.assessment_pb2 import AssessOptions

    if [generated, real, train, words].count("-") > 1:
        raise click.UsageError("Only one file can be standard input.")
    how, others = read_options(settings)
    options = build(AssessOptions, {"seed": seed, "index": index, "save_index": save_index}, others)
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


def _print(result: "AssessResponse") -> None:
    from phrasemill.core.figures import show

    click.echo(f"{'':22}{'generated':>10}{'held out':>10}")
    click.echo(f"{'queries':22}{result.generated_count:>10,}{result.held_out_count:>10,}")
    for figure in result.figures:
        ours, theirs = (show(value, figure.is_share) for value in (figure.generated, figure.held_out))
        line = f"{figure.name:22}{ours:>10}{theirs:>10} {'!' if figure.flagged else ' '} {figure.description}"
        click.secho(line, fg="red" if figure.flagged else None)
    click.echo()
    click.echo("\n".join(f"! {finding}" for finding in result.findings) or "No figure is flagged.")
    if result.index:
        click.echo(f"LSA index: {result.index}")
    for text in result.notes:
        note(f"note: {text}")
