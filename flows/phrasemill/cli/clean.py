"""`phrasemill clean`: filter, deduplicate and split query logs or paraphrase pairs."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from phrasemill.cli.common import connect, json_option, note, print_json, say_read, seed_option, set_option

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from phrasemill.client import Client
    from phrasemill.v1.cleaning_result_pb2 import CleaningResult

M = TypeVar("M", bound="Message")
_SPLITS = ("dev", "test")
_PATH = click.Path(path_type=Path)
_SHARED = [
    click.argument("files", nargs=-1, required=True, metavar="FILE..."),
    click.option("--out", required=True, type=_PATH, help="The kept rows: .txt, .tsv, .csv, .jsonl or .parquet."),
    click.option("--rejects", type=_PATH, help="Also write each rejected row, with its line and reason."),
    click.option("--column", multiple=True, help="A column of text, by name or number, if it is not recognised."),
    click.option("--encoding", help="The files' encoding, if it is not UTF-8."),
    click.option("--sample", type=int, help="Keep at most this many rows, chosen at random."),
    click.option("--dev", type=float, metavar="SHARE", help="Split this share off, to OUT with .dev in its name."),
    click.option("--test", type=float, metavar="SHARE", help="Split this share off, to OUT with .test in its name."),
    seed_option,
    set_option,
    json_option,
]


def _shared_flags(command: Callable[..., None]) -> Callable[..., None]:
    for flag in reversed(_SHARED):
        command = flag(command)
    return command


@click.group()
def clean() -> None:
    """Clean query logs or paraphrase pairs.

    FILE is plain lines, CSV, TSV, JSON Lines, JSON, Parquet or a workbook, compressed or not, or an artifact's id.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would spin at import, and have no work here.


@clean.command()
@_shared_flags
@click.option("--public", is_flag=True, help="The log is public already: keep queries that hold personal data.")
def queries(files: tuple[str, ...], public: bool, **flags: Any) -> None:
    """Keep the distinct queries of logs, without websites, personal data or noise."""
    from phrasemill.v1.cleaning_pb2 import QueryCleaningOptions

    options = _options(QueryCleaningOptions, flags, public=public)
    paths = _outputs(options, flags, files)
    with connect() as client:
        _finish(client, client.clean_queries(files, options), paths, flags["as_json"])


@clean.command()
@_shared_flags
@click.option("--test-set", is_flag=True, help="The rows are a test set: no quality filter drops any.")
@click.option("--exclude-pairs", multiple=True, metavar="FILE", help="Reject rows that hold a pair of this file.")
@click.option("--exclude-texts", multiple=True, metavar="FILE", help="Reject rows that hold a sentence of this file.")
def pairs(
    files: tuple[str, ...], test_set: bool, exclude_pairs: tuple[str, ...], exclude_texts: tuple[str, ...], **flags: Any
) -> None:
    """Keep the distinct groups of equivalent texts, detokenised, without those of a test set."""
    from phrasemill.v1.cleaning_pb2 import PairCleaningOptions

    options = _options(PairCleaningOptions, flags, test_set=test_set)
    paths = _outputs(options, flags, files + exclude_pairs + exclude_texts)
    with connect() as client:
        result = client.clean_pairs(files, options, exclude_pairs=exclude_pairs, exclude_texts=exclude_texts)
        _finish(client, result, paths, flags["as_json"])


def _options(cls: type[M], flags: dict[str, Any], **switches: bool) -> M:
    from phrasemill.core.options import build

    values = {f"split.{name}": flags[name] for name in ("sample", "dev", "test", "seed")}
    values |= {"read.columns": list(flags["column"]) or None, "read.encoding": flags["encoding"]}
    return build(cls, values | switches | {"list_rejects": bool(flags["rejects"])}, flags["settings"])


def _outputs(options: Any, flags: dict[str, Any], inputs: tuple[str, ...]) -> dict[str, Path]:
    """Where each artifact of the result goes, checked before any work."""
    from phrasemill.core.errors import InvalidInput
    from phrasemill.core.readers.formats import check_output

    out = flags["out"]
    cut = out.name.lower().rindex(check_output(out))
    paths = {"corpus": out} | ({"rejects": flags["rejects"]} if flags["rejects"] else {})
    for name in _SPLITS:
        if getattr(options.split, name):
            paths[name] = out.with_name(f"{out.name[:cut]}.{name}{out.name[cut:]}")
    taken = {Path(name).resolve() for name in inputs}
    for path in paths.values():
        check_output(path)
        if path.resolve() in taken:
            raise InvalidInput(f"{path} is an input or another output; choose another name", "BAD_OUTPUT")
        taken.add(path.resolve())
    return paths


def _finish(client: "Client", result: "CleaningResult", paths: dict[str, Path], as_json: bool) -> None:
    from phrasemill.client import own_files

    say_read(result.readings)
    saved = {name: path for name, path in paths.items() if getattr(result, name).id}
    # The user did not choose these names. They are checked now that the store has what this command wrote before.
    own_files.check_replaceable(client, splits := [saved[name] for name in _SPLITS if name in saved])
    for name, path in saved.items():
        client.save_corpus(getattr(result, name), path)
    own_files.record(splits)
    for name in sorted(paths.keys() - saved.keys()):
        note(f"there are no rows to spare for {name}, so {paths[name]} is not written")
    if as_json:
        print_json(result)
        return
    click.echo(f"read {result.read:,} rows, kept {result.kept:,}")
    for reason, count in sorted(result.rejected.items(), key=lambda item: (-item[1], item[0])):
        click.echo(f"{count:>12,}  {reason}")
    if result.dropped_texts:
        click.echo(f"{result.dropped_texts:,} texts left groups that were kept")
    if result.held_out:
        click.echo(f"{result.held_out_seen:,} of {result.held_out:,} held-out groups share a sentence with the corpus")
    for name, path in saved.items():
        click.echo(f"wrote {getattr(result, name).counts['rows']:,} rows to {path}")
