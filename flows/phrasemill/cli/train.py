"""`phrasemill train`."""

from pathlib import Path
from typing import Any

import click

from phrasemill.cli.common import (
    connect,
    epsilon_option,
    json_option,
    print_json,
    public_option,
    seed_option,
    set_option,
)

_DEV = {"split.dev": 0.03, "split.max_dev": 2500}


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--model", required=True, metavar="NAME", help="A preset, a hub model, or a ./folder to start from.")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The model's folder.")
@click.option(
    "--dev", metavar="FILE", help="Other data, for choosing weights. Default: 3% of FILE, at most 2,500 rows."
)
@click.option("--steps", type=int, help="Updates to make. Default: the preset's.")
@click.option("--workers", type=int, help="More than one trains on Ray.")
@public_option
@epsilon_option
@seed_option
@set_option
@json_option
def train(
    files: tuple[str, ...], out: Path, dev: str | None, settings: tuple[str, ...], as_json: bool, **flags: Any
) -> None:
    """Clean FILE with the default rules, and train a model on it. If it is stopped, the same command resumes.

    \b
    Query presets:      distilgpt2, gpt2, gpt2-medium, lstm, gru, lstm-window, markov, ...
    Paraphrase presets: bart, t5-small, transformer, transformer-small, fast, luong, conv, ...
    """
    from phrasemill.client.artifacts import check_source
    from phrasemill.client.model_folders import check_model_destination
    from phrasemill.client.training import cleaning_for
    from phrasemill.core import options
    from phrasemill.flows import protection
    from phrasemill.v1.training_options_pb2 import TrainingOptions
    from phrasemill.v1.training_pb2 import TrainRequest

    asked = {f"privacy.{name}": value for name in ("public", "epsilon") if (value := flags.pop(name)) is not None}
    of_privacy = [setting for setting in settings if setting.startswith("privacy.")]
    privacy = options.build(TrainRequest, asked, of_privacy).privacy
    chosen = options.build(TrainingOptions, flags, [setting for setting in settings if setting not in of_privacy])
    for file in filter(None, [*files, dev]):
        check_source(file)
    with connect() as client:
        check_model_destination(out, task := client.check_training(chosen, privacy=privacy))
        if task == "queries":
            held_out = client.clean_queries([dev], cleaning_for(privacy)).corpus if dev else None
            cleaned = client.clean_queries(files, cleaning_for(privacy, None if dev else _DEV))
        else:
            held_out = client.clean_pairs([dev], {"test_set": True}).corpus if dev else None
            cleaned = client.clean_pairs(files, None if dev else _DEV, exclude_pairs=filter(None, [held_out]))
        held_out = held_out or (cleaned.dev if cleaned.HasField("dev") else None)
        result = client.train(cleaned.corpus, chosen, dev=held_out, privacy=privacy)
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
