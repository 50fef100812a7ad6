"""`phrasemill paraphrase`: rewrite each line of a file with a trained model, or one from the hub."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from phrasemill.cli.common import connect, note, seed_option, set_option

if TYPE_CHECKING:
    from phrasemill.v1.generation_pb2 import Paraphrases

_EXPLAINED_LINES = 3


@click.command()
@click.argument("model")
@click.argument("file", default="-")
@click.option("--count", type=int, help="Different paraphrases of each line, separated by tabs. Default: 1.")
@click.option("--protect", multiple=True, metavar="TERM", help="A term that must stay as it is. Repeat it for more.")
@click.option("--beams", type=int, help="The beam's width; 1 is greedy search.")
@click.option("--novelty", type=float, help="0 takes the likeliest wording, and 1 prefers new wording.")
@click.option("--sample", is_flag=True, default=None, help="Draw candidates at random, for more variety.")
@click.option("--prefix", help="What the model reads before each sentence, such as 'paraphrase: '.")
@click.option("--allow-copy", is_flag=True, default=None, help="A line may come back as it is.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object for each line.")
@seed_option
@set_option
def paraphrase(model: str, file: str, as_json: bool, settings: tuple[str, ...], **flags: Any) -> None:
    """Write one line for each line of FILE, or of standard input. A line with no faithful paraphrase stays blank.

    MODEL is a model's folder, its id or name in the store, or a model on the Hugging Face hub.
    """
    from phrasemill.cli.input_files import text_lines
    from phrasemill.client.artifacts import check_source
    from phrasemill.core.options import build
    from phrasemill.v1.generation_pb2 import ParaphraseOptions

    options = build(ParaphraseOptions, flags, settings)
    if file != "-":
        check_source(file)
    with connect() as client:
        model = client.load_paraphraser(model)
        lines = list(text_lines(file))
        results = client.paraphrase_with_reasons(model, lines, options)
    for line, result in zip(lines, results, strict=True):
        click.echo(_as_json(line, result) if as_json else "\t".join(result.texts))
    _explain_blanks(results)


def _as_json(line: str, result: "Paraphrases") -> str:
    why = {"reason": result.reason, "detail": result.detail, "rejected": result.rejected} if result.reason else {}
    return json.dumps({"text": line, "paraphrases": list(result.texts), **why}, ensure_ascii=False)


def _explain_blanks(results: Sequence["Paraphrases"]) -> None:
    blanks = [(number, result) for number, result in enumerate(results, 1) if result.reason]
    for number, result in blanks[:_EXPLAINED_LINES]:
        why = f"the best candidate, {result.rejected!r}, is not faithful: " if result.rejected else ""
        note(f"line {number} is blank: {why}{result.detail}")
    if len(blanks) > _EXPLAINED_LINES:
        counts = Counter(result.reason for _, result in blanks).most_common()
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts)
        note(f"{len(blanks):,} of {len(results):,} lines are blank ({reasons}); --json gives each line's reason")
