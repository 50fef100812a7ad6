"""`phrasemill data`: fetch public corpora, list, save and remove artifacts, and name models."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from phrasemill.cli.common import connect, json_option, note, print_json, print_table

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
    print_table(("PUBLIC CORPUS", "KIND", "CONTENT", "MAKERS", "LICENCE"), rows)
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
        print_json(client.locate(client.resolve(artifact_id))[1])


@data.command()
@click.argument("artifact_id", metavar="ID")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="For a corpus a file, or else a folder.")
def save(artifact_id: str, out: Path) -> None:
    """Copy an artifact out of the store. A corpus takes the format that the extension names."""
    from phrasemill.core import corpus, store

    with connect() as client:
        artifact = client.locate(client.resolve(artifact_id))[1]
        is_corpus = artifact.kind not in store.USERS_FILES and any(file.name == corpus.FILE for file in artifact.files)
        (client.save_corpus if is_corpus else client.download)(artifact, out)
    note(f"wrote {out}")


@data.command()
@click.argument("artifact_ids", metavar="ID...", nargs=-1, required=True)
def remove(artifact_ids: tuple[str, ...]) -> None:
    """Delete artifacts from the store.

    Nothing is deleted if an id is unknown, has a name, is part of a privacy ledger, or is needed by running work.
    """
    with connect() as client:
        for each in artifact_ids:
            client.check_removal(each)
        for each in dict.fromkeys(artifact_ids):
            client.remove(each)
            note(f"removed {each}")


@data.command("erase-ledger")
@click.argument("ledger")
def erase_ledger(ledger: str) -> None:
    """Forget the ε that runs have spent on LEDGER, which is `default` unless they set privacy.ledger.

    Later runs then count from zero. Their totals are true only if their logs share no users with the earlier ones.
    """
    with connect() as client:
        erased = client.erase_ledger(ledger)
    note(f"erased the ledger {ledger}: {', '.join(erased)}")


@data.command()
@click.argument("name", required=False)
@json_option
def names(name: str | None, as_json: bool) -> None:
    """List the models' names, or every version of one."""
    with connect() as client:
        found = client.names(name)
    if as_json:
        print_json(found)
    elif not found:
        note("no model has a name")
    else:
        rows = [
            (each.name, str(each.version), f"{each.create_time.ToDatetime():%Y-%m-%d %H:%M}", each.model or "removed")
            for each in found
        ]
        print_table(("NAME", "VERSION", "SET (UTC)", "MODEL"), rows)


@data.command("name")
@click.argument("name")
@click.argument("model")
@json_option
def name_(name: str, model: str, as_json: bool) -> None:
    """Point a name such as queries@current at MODEL: a folder, an id or another name."""
    with connect() as client:
        record = client.set_name(name, model)
    if as_json:
        print_json(record)
    else:
        note(f"{name} is {record.model}, as version {record.version}")


@data.command()
@click.argument("name")
def unname(name: str) -> None:
    """Remove a name. Its model and its history stay."""
    with connect() as client:
        client.remove_name(name)
    note(f"removed the name {name}")


def _print_artifacts(artifacts: list["Artifact"]) -> None:
    if not artifacts:
        note("no artifacts are stored")
        return
    rows = [
        (
            each.id,
            f"{each.create_time.ToDatetime():%Y-%m-%d %H:%M}" if each.HasField("create_time") else "",
            f"{sum(file.size for file in each.files) / 1e6:,.1f} MB",
            _content(each),
        )
        for each in artifacts
    ]
    print_table(("ARTIFACT", "MADE (UTC)", "SIZE", "CONTENT"), rows)


def _content(artifact: "Artifact") -> str:
    if artifact.damage:
        return f"DAMAGED: {artifact.damage}"
    if artifact.kind == "spending" and {"ledger", "epsilon"} <= (values := artifact.options.fields).keys():
        return f"ε = {values['epsilon'].number_value:g} on the ledger {values['ledger'].string_value!r}"
    if "rows" in artifact.counts:
        return f"{artifact.counts['rows']:,} rows"
    return ", ".join(file.name for file in artifact.files)
