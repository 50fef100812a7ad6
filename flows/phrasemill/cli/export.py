"""`phrasemill export`: write a model in the format of `transformers` or CTranslate2."""

from pathlib import Path
from typing import Any

import click

from phrasemill.cli.common import connect, set_option


@click.command()
@click.argument("model")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="A new or empty folder.")
@click.option("--format", metavar="NAME", help="transformers (the default) or ctranslate2.")
@click.option("--public", is_flag=True, default=None, help="Export a query model though it learnt a private log.")
@set_option
def export(model: str, out: Path, settings: tuple[str, ...], **flags: Any) -> None:
    """Write a model that `transformers` or CTranslate2 loads without Phrasemill."""
    from phrasemill.core import options, outputs
    from phrasemill.core.errors import InvalidInput
    from phrasemill.v1.generation_pb2 import ExportOptions

    chosen = options.build(ExportOptions, flags, settings)
    outputs.check_destination(out, folder=True)
    if out.exists() and any(out.iterdir()):
        raise InvalidInput(f"{out} is not empty; choose another --out", "BAD_OUTPUT")
    with connect() as client:
        client.download(client.export(model, chosen), out)
    click.echo(f"wrote {out}")
