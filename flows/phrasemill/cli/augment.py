"""`phrasemill augment`: write a table's rows again, each several times, with paraphrases of its text."""

from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import click

from phrasemill.cli.common import connect, json_option, note, print_json, seed_option, set_option
from phrasemill.cli.synthesize import describe_estimate

if TYPE_CHECKING:
    from phrasemill.client.augmenting import Augmented

_NAMED = 3


@click.command()
@click.argument("file")
@click.option("--count", type=click.IntRange(1, 100), required=True, metavar="N", help="Paraphrases of each row.")
@click.option("--out", type=click.Path(path_type=Path), required=True, help="A .csv, .tsv, .jsonl or .parquet file.")
@click.option("--column", metavar="NAME", help="The column of the text, by name or number, if it is not recognised.")
@click.option("--model", metavar="MODEL", help="A paraphraser or an LLM, by folder or hub name, or a server's model.")
@click.option("--base-url", metavar="URL", help="An OpenAI-compatible server.")
@seed_option
@set_option
@json_option
def augment(
    file: str,
    count: int,
    out: Path,
    column: str | None,
    model: str | None,
    settings: tuple[str, ...],
    as_json: bool,
    **flags: Any,
) -> None:
    """Write N rows for each row of the table FILE, each with a faithful paraphrase of its text.

    Every other column is kept, and the original text goes in `source`. By default a local LLM writes, which needs no
    key and is a 3.4 GB download. Its replies are stored, so a rerun or a longer file costs only what is new.
    """
    with connect() as client:
        result = client.augment(
            file,
            out,
            count,
            column=column,
            model=model,
            options={name: value for name, value in flags.items() if value is not None},
            settings=settings,
            on_estimate=lambda estimate: note(describe_estimate(estimate)),
        )
    print_json(vars(result)) if as_json else click.echo(describe(result, count, out))
    if result.source_column != "source":
        note(f"the table has a column `source` of its own, so the original text is in `{result.source_column}`")
    if result.synthesis and result.synthesis.unanswered:
        note(f"{result.synthesis.unanswered:,} requests have no reply; the same command sends only those again")


def describe(result: "Augmented", count: int, out: Path) -> str:
    full, none = (result.rows_by_count.get(each, 0) for each in (count, 0))
    lines = [
        f"wrote {result.written:,} rows to {out}, with paraphrases of the column {result.text_column!r}",
        f"of {result.rows:,} rows, {full:,} got {count}, {result.rows - full - none:,} fewer and {none:,} none",
    ]
    losses = {"rejected": result.synthesis.rejected, "not sent": result.synthesis.skipped} if result.synthesis else {}
    losses |= {"texts with none": result.generation.dropped} if result.generation else {}
    for title, counts in losses.items():
        reasons = [f"{counts[each]:,} {each}" for each in sorted(counts, key=lambda each: (-counts[each], each))]
        lines += [f"{title}: {', '.join(reasons)}"] if reasons else []
    if left_out := result.left_out:
        more = f" and {len(left_out) - _NAMED:,} more, which --json lists" if len(left_out) > _NAMED else ""
        lines.append(f"left out: {', '.join(repr(shorten(text, 60)) for text in left_out[:_NAMED])}{more}")
    return "\n".join(lines)
