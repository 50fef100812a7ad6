"""`phrasemill paraphrase`: rewrite each line of a file with a trained model."""

import json
from typing import Any

import click

from phrasemill.cli.common import connect, note, set_option


@click.command()
@click.argument("model")
@click.argument("file", default="-")
@click.option("--count", type=int, help="Different paraphrases of each line, separated by tabs. Default: 1.")
@click.option("--beams", type=int, help="The beam's width; 1 is greedy search.")
@click.option("--novelty", type=float, help="0 takes the likeliest wording, and 1 prefers new wording.")
@click.option("--allow-copy", is_flag=True, default=None, help="A line may come back as it is.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object for each line.")
@set_option
def paraphrase(model: str, file: str, as_json: bool, settings: tuple[str, ...], **flags: Any) -> None:
    """Write one line for each line of FILE, or of standard input. MODEL is a model's folder, or its id in the store."""
    from phrasemill.cli.input_files import text_lines
    from phrasemill.client.artifacts import check_source
    from phrasemill.core.options import build
    from phrasemill.v1.generation_pb2 import ParaphraseOptions

    options = build(ParaphraseOptions, flags, settings)
    if file != "-":
        check_source(file)
    with connect() as client:
        model = client.load_model(model)
        lines = list(text_lines(file))
        results = client.paraphrase(model, lines, options)
    for line, texts in zip(lines, results, strict=True):
        click.echo(
            json.dumps({"text": line, "paraphrases": texts}, ensure_ascii=False) if as_json else "\t".join(texts)
        )
    if missing := sum(bool(line.strip()) and not texts for line, texts in zip(lines, results, strict=True)):
        note(f"the model found no paraphrase of {missing:,} lines, which are blank; --allow-copy may fill them")
