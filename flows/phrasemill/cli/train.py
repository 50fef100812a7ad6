"""`phrasemill train`: clean a file, and train one model on it."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click

from phrasemill.cli.common import (
    connect,
    epsilon_option,
    json_option,
    minutes_option,
    print_json,
    public_option,
    say_read,
    seed_option,
    set_option,
)


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--model", required=True, metavar="NAME", help="A preset, a hub model, or a ./folder to start from.")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The model's folder.")
@click.option(
    "--dev", metavar="FILE", help="Other data, for choosing weights. Default: 3% of FILE, at most 2,500 rows."
)
@click.option("--steps", type=int, help="Updates to make. Default: the preset's.")
@minutes_option
@click.option("--workers", type=int, help="More than one trains on Ray.")
@public_option
@epsilon_option
@seed_option
@set_option
@json_option
def train(
    files: tuple[str, ...], out: Path, dev: str | None, settings: tuple[str, ...], as_json: bool, **flags: Any
) -> None:
    """Clean FILE, and train a model on it. If it is stopped, the same command resumes.

    --set also takes the options of `clean`, such as read.columns.

    \b
    Query presets:      distilgpt2, gpt2, gpt2-medium, lstm, gru, lstm-window, markov, ...
    Paraphrase presets: bart, t5-small, transformer, transformer-small, fast, luong, conv, ...
    """
    from phrasemill.client.artifacts import check_source
    from phrasemill.client.model_folders import check_model_destination
    from phrasemill.core import options
    from phrasemill.flows.recipes.training import training_graph
    from phrasemill.flows.reports import protection
    from phrasemill.flows.running.runner import Runner
    from phrasemill.v1.training_options_pb2 import TrainingOptions
    from phrasemill.v1.training_pb2 import TrainRequest

    asked = {f"privacy.{name}": value for name in ("public", "epsilon") if (value := flags.pop(name)) is not None}
    of_privacy, of_cleaning, of_training = _by_step(settings)
    privacy = options.build(TrainRequest, asked, of_privacy).privacy
    chosen = options.build(TrainingOptions, flags, of_training)
    for file in filter(None, [*files, dev]):
        check_source(file)
    with connect() as client, closing(Runner(client)) as runner:
        check_model_destination(out, task := client.check_training(chosen, privacy=privacy))
        *_, training = graph = training_graph(task, files, dev, of_cleaning, chosen, privacy)
        with _blaming_the_model_for_pairs(task, chosen.model, files[0]):
            runner.run(graph, lambda step, result: None if step is training else say_read(result.readings))
        cleaned, result = runner.results[training.needs[0]], runner.results[training]
        client.download(result.model, out)
    if as_json:
        print_json(result)
        return
    click.echo(f"kept {cleaned.kept:,} of {cleaned.read:,} rows")
    for reason, count in result.left_out.items():
        click.echo(f"left out {count:,} texts as {reason}")
    if result.HasField("privacy"):
        click.echo("\n".join(protection.describe(result.privacy)))
    click.echo(f"trained {result.parameters:,} parameters for {result.steps:,} steps in {result.seconds:.0f} s")
    if result.HasField("dev_loss"):
        click.echo(
            f"dev loss: {result.dev_loss.per_token:.3f} nats a token, {result.dev_loss.per_character:.3f} a character"
        )
    click.echo(f"wrote {result.model.id} to {out}")


def _by_step(settings: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """The settings of privacy, of cleaning and of training. What counts as personal data binds every step."""
    from phrasemill.core.options import partition
    from phrasemill.v1.cleaning_pb2 import PairCleaningOptions, QueryCleaningOptions

    personal, others = partition((setting.removeprefix("cleaning.") for setting in settings), ["personal"])
    of_privacy, others = partition(others, ["privacy"])
    fields = [*QueryCleaningOptions.DESCRIPTOR.fields_by_name, *PairCleaningOptions.DESCRIPTOR.fields_by_name]
    return [*of_privacy, *(f"privacy.{setting}" for setting in personal)], *partition(others, fields)


@contextmanager
def _blaming_the_model_for_pairs(task: str, model: str, file: str) -> Iterator[None]:
    """If a file of pairs fails to be read as queries, say that the model is of the wrong kind, not the file."""
    from phrasemill.core.errors import InvalidInput

    try:
        yield
    except InvalidInput as error:
        if task != "queries" or error.reason != "AMBIGUOUS_FILE" or not _holds_pairs(Path(file)):
            raise
        raise InvalidInput(
            f"{model} learns queries and cannot paraphrase, but {file} seems to hold pairs; choose a "
            f"sequence-to-sequence model, such as --model bart (if it is a query log: {error})",
            "WRONG_MODEL",
        ) from None


def _holds_pairs(path: Path) -> bool:
    from phrasemill.core import options
    from phrasemill.core.errors import PhrasemillError
    from phrasemill.core.readers.frames import read_frames
    from phrasemill.core.readers.source import SourceFile
    from phrasemill.v1.cleaning_pb2 import ReadOptions

    try:
        first = next(read_frames(SourceFile(path, "groups", options.resolve(ReadOptions()))), None)
    except (PhrasemillError, OSError):
        return False
    return first is not None and 2 * (first["texts"].list.len() > 1).sum() > len(first)
