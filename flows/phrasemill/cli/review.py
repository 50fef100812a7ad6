"""`phrasemill review`: make a blind review for raters, and tally their marks."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from phrasemill.cli.common import connect, json_option, note, print_json, seed_option, set_option
from phrasemill.core.errors import InvalidInput
from phrasemill.core.figures import show

if TYPE_CHECKING:
    from phrasemill.v1.review_pb2 import Panel

PAGE, SHEET, KEY = "review.html", "review.csv", "key.json"

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def review() -> None:
    """Make a blind review for raters, and tally their marks."""


@review.command()
@click.argument("systems", metavar="[NAME=]FILE...", nargs=-1, required=True)
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The folder to write.")
@click.option("--source", type=_FILE, help="For paraphrases: the input of each line, or a run's paraphrases.tsv.")
@click.option("--size", type=int, help="How many outputs of each system to draw.")
@click.option("--question", help="What raters are asked.")
@seed_option
@set_option
def create(
    systems: tuple[str, ...],
    out: Path,
    source: Path | None,
    size: int | None,
    question: str | None,
    seed: int | None,
    settings: tuple[str, ...],
) -> None:
    """Draw a blind, shuffled sample from each system's file of outputs.

    Give raters review.html or review.csv. Keep key.json from them.
    """
    from phrasemill.cli.input_files import read_options
    from phrasemill.cli.review_files import read_paraphrases, read_queries
    from phrasemill.core.options import build, to_dict
    from phrasemill.core.outputs import atomic_folder, check_destination
    from phrasemill.v1.review_pb2 import ReviewOptions

    how, others = (None, list(settings)) if source else read_options(settings)
    options = build(ReviewOptions, {"size": size, "question": question, "seed": seed}, others)
    check_destination(out, folder=True)
    if taken := [name for name in (KEY, SHEET, PAGE) if (out / name).exists()]:
        raise InvalidInput(f"{out / taken[0]} exists, and ratings may need it; choose another --out", "BAD_OUTPUT")
    with connect() as client:
        if source:
            sources, outputs, left_out = read_paraphrases(_named(systems), source)
            result = client.create_review(outputs, sources=sources, options=options)
            if left_out:
                result.notes.append(f"Lines of {source} that a system's table lacks were left out: {left_out:,}.")
        else:
            queries = {name: read_queries(path, how) for name, path in _named(systems).items()}
            result = client.create_review(queries, options=options)
    with atomic_folder(out) as folder:
        (folder / PAGE).write_text(result.page, encoding="utf-8")
        (folder / SHEET).write_text(result.sheet, encoding="utf-8-sig", newline="")  # Excel needs the mark.
        (folder / KEY).write_text(json.dumps(to_dict(result.key), indent=2), encoding="utf-8")
    for text in result.notes:
        note(f"note: {text}")
    click.echo(f"Give raters {out / PAGE} or {out / SHEET}, and keep {out / KEY} from them.")
    click.echo(f"Then run: phrasemill review tally {shlex.quote(str(out))} RATINGS.csv...")


def _named(arguments: tuple[str, ...]) -> dict[str, Path]:
    """A system without a name gets its file's, or the file's whole path if another file has that name too."""
    stems = [Path(argument).stem for argument in arguments]
    systems: dict[str, Path] = {}
    for argument, stem in zip(arguments, stems, strict=True):
        name, equals, path = argument.partition("=")
        if not equals or Path(argument).exists():
            name, path = stem if stems.count(stem) == 1 else argument, argument
        if name in systems:
            raise InvalidInput(f"two systems are called {name}; name each, as in NAME=FILE", "BAD_SYSTEMS")
        systems[name] = _FILE(path)
    return systems


@review.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("ratings", nargs=-1, required=True, type=_FILE)
@click.option("--by", type=click.Choice(["person", "model"]), help="Who rated, for files that do not say.")
@json_option
def tally(folder: Path, ratings: tuple[Path, ...], by: str | None, as_json: bool) -> None:
    """Turn raters' CSV files into each system's share of good outputs. FOLDER is the review's, or its key.json."""
    from google.protobuf import json_format

    from phrasemill.v1.review_pb2 import ReviewKey

    key_file = folder / KEY if folder.is_dir() else folder
    try:
        key = json_format.Parse(key_file.read_text(encoding="utf-8-sig"), ReviewKey(), ignore_unknown_fields=True)
    except (json_format.ParseError, UnicodeError):
        key = ReviewKey()
    if not key.id:
        raise InvalidInput(f"{key_file} is not a review's key; name the review's folder first", "BAD_KEY")
    # Ids and ratings are ASCII, so any encoding of a spreadsheet's will do. Escapes keep two raters' names apart.
    sheets = {str(path): path.read_text(encoding="utf-8-sig", errors="backslashreplace") for path in ratings}
    with connect() as client:
        result = client.tally_review(key, sheets, rater_kind=by)
    if as_json:
        print_json(result)
        return
    blocks = ["\n".join(_lines(panel)) for panel in result.panels]
    if result.HasField("person_model_agreement"):
        blocks.append(f"People and models agree on {show(result.person_model_agreement, True)} of their marks.")
    click.echo("\n\n".join(blocks))


def _lines(panel: "Panel") -> Iterator[str]:
    width = max(len(system.name) for system in panel.systems)
    yield f"{panel.label.capitalize()}, by {', '.join(panel.raters)}"
    for system in panel.systems:
        good, low, high = (show(share, True) for share in (system.good, system.low, system.high))
        figures = f"{good:>6} good, 95% interval {low} to {high}, " if system.rated else ""
        yield f"  {system.name:{width}}  {figures}{system.rated:,} of {system.drawn:,} rated"
    for pair in panel.comparisons:
        verdict = "significant" if pair.p_value < 0.05 else "not significant"
        points = f"{100 * pair.difference:+.1f} points"
        yield f"  {pair.first} against {pair.second}: {points}, p = {pair.p_value:.2g}, {verdict}"
    if panel.HasField("agreement"):
        agreement = panel.agreement
        alpha = f", Krippendorff's alpha {agreement.alpha:.2f}" if agreement.HasField("alpha") else ""
        yield f"  Agreement on {agreement.items:,} items: {show(agreement.observed, True)}{alpha}"
