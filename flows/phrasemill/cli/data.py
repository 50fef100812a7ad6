"""`phrasemill data`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from phrasemill.cli.common import connect, json_option, note, print_json

if TYPE_CHECKING:
    from phrasemill.v1.artifacts_pb2 import Artifact


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def data(context: click.Context, as_json: bool) -> None:
    """Fetch public corpora, and manage stored artifacts. With no command, list both."""
    from phrasemill.client.catalog import CORPORA

    if context.invoked_subcommand:
        return
    with connect() as client:
        artifacts = client.artifacts()
    if as_json:
        print_json({"corpora": [asdict(corpus) for corpus in CORPORA], "artifacts": artifacts})
        return
    rows = [(each.name, each.kind, each.content, each.makers, each.licence) for each in CORPORA]
    _print_table(("PUBLIC CORPUS", "KIND", "CONTENT", "MAKERS", "LICENCE"), rows)
    click.echo()
    _print_artifacts(artifacts)


@data.command()
@click.argument("name")
@click.option("--url", help="A mirror to download from. The hash is still checked.")
@json_option
def fetch(name: str, url: str | None, as_json: bool) -> None:
    """Download a public corpus into the store, and print the id of each of its files."""
    from phrasemill.client.catalog import find

    corpus = find(name)
    with connect() as client:
        artifacts = client.fetch(name, url)
    note(f"{corpus.name} is by {corpus.makers}; licence: {corpus.licence}")
    note("its hash is right" if corpus.md5 else "no hash is known for it, so the download is unchecked")
    if as_json:
        print_json(artifacts)
        return
    for artifact in artifacts:
        note(f"for {artifact.files[0].name}, run: phrasemill clean {corpus.kind} {artifact.id} --out FILE")
        click.echo(artifact.id)


@data.command("list")
@click.option("--kind", help="Only this kind, such as file, queries, groups or model.")
@json_option
def list_(kind: str | None, as_json: bool) -> None:
    """List the stored artifacts, newest first."""
    with connect() as client:
        artifacts = client.artifacts(kind)
    (print_json if as_json else _print_artifacts)(artifacts)


@data.command()
@click.argument("artifact_id", metavar="ID")
@json_option
def show(artifact_id: str, as_json: bool) -> None:
    """Print an artifact's manifest as JSON: its files, inputs, options and counts."""
    with connect() as client:
        print_json(client.locate(artifact_id)[1])


@data.command()
@click.argument("artifact_id", metavar="ID")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="For a corpus a file, or else a folder.")
def save(artifact_id: str, out: Path) -> None:
    """Copy an artifact out of the store. A corpus takes the format that the extension names."""
    with connect() as client:
        artifact = client.locate(artifact_id)[1]
        (client.save_corpus if "rows" in artifact.counts else client.download)(artifact, out)
    note(f"wrote {out}")


@data.command()
@click.argument("artifact_ids", metavar="ID...", nargs=-1, required=True)
def remove(artifact_ids: tuple[str, ...]) -> None:
    """Delete artifacts from the store. If an id is unknown, nothing is deleted."""
    with connect() as client:
        for artifact in [client.locate(each)[1] for each in dict.fromkeys(artifact_ids)]:
            client.remove(artifact.id)
            note(f"removed {artifact.id}")


def _print_artifacts(artifacts: list["Artifact"]) -> None:
    if not artifacts:
        note("no artifacts are stored")
        return
    rows = [
        (
            each.id,
            f"{each.create_time.ToDatetime():%Y-%m-%d %H:%M}",
            f"{sum(file.size for file in each.files) / 1e6:,.1f} MB",
            f"{each.counts['rows']:,} rows" if "rows" in each.counts else ", ".join(file.name for file in each.files),
        )
        for each in artifacts
    ]
    _print_table(("ARTIFACT", "MADE (UTC)", "SIZE", "CONTENT"), rows)


def _print_table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
