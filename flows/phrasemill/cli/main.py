"""The entry point. A command's module is imported only when it runs, and every error becomes one line."""

import gc
import os
import pkgutil
import signal
import sys
from pathlib import Path

import click

COMMANDS = {
    "demo": "Run both pipelines on a small built-in sample.",
    "run": "Run a pipeline from files to a report.",
    "schedule": "Run pipelines on a timetable.",
    "clean": "Clean query logs or paraphrase pairs.",
    "synthesize": "Have an LLM write paraphrases.",
    "augment": "Add faithful paraphrases to a table.",
    "train": "Train a query model or a paraphraser.",
    "generate": "Sample queries from a model.",
    "paraphrase": "Paraphrase each line of a file.",
    "score": "Score text with BLEU, chrF, TER, METEOR, ROUGE, WER and more.",
    "assess": "Compare generated queries with real ones.",
    "review": "Make a blind review for raters, and tally their marks.",
    "export": "Write a model for transformers or CTranslate2.",
    "data": "Fetch public corpora, and manage stored artifacts.",
    "jobs": "List, watch and cancel jobs.",
    "prune": "Free disk space.",
    "serve": "Start one service.",
    "up": "Start the five services and Prefect.",
}
_AFTER_AN_INTERRUPT = {
    **dict.fromkeys(
        ["demo", "run", "synthesize", "augment", "train"], "the same command continues where this one stopped"
    ),
    **dict.fromkeys(["generate", "paraphrase"], "the output is incomplete, and the same command starts over"),
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return pkgutil.resolve_name(f"phrasemill.cli.{cmd_name}:{cmd_name}") if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


def _print_version(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from phrasemill.core import installation

        click.echo(f"{ctx.info_name}, version {installation.version()}")
        ctx.exit()


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option("--version", is_flag=True, expose_value=False, callback=_print_version, help="Show the version and exit.")
def cli() -> None:
    """Synthetic search queries and small paraphrasers."""


def main() -> None:
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")  # With it, child processes abort now and then.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up as after Ctrl-C.
    gc.set_threshold(100_000)  # Large imports otherwise set off hundreds of collections.
    status = _run()
    gc.freeze()  # Skip the garbage collection at exit, which is a fifth of a short `generate` or `score`.
    sys.exit(status)


def _run() -> int:
    name = "phrasemill-client" if Path(sys.argv[0]).stem == "phrasemill-client" else "phrasemill"
    try:
        return int(cli.main(prog_name=name, standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else name
        return _fail(f"{' '.join(error.format_message().split())} See `{command} --help`.", 2)
    except click.Abort:
        advice = _AFTER_AN_INTERRUPT.get(next(iter(sys.argv[1:]), ""))
        return _fail(f"interrupted; {advice}" if advice else "interrupted", 130)
    except Exception as error:
        from phrasemill.core.errors import explain

        if os.environ.get("PHRASEMILL_DEBUG"):
            raise
        return _fail(str(explain(error)), 1)


def _fail(message: str, status: int) -> int:
    click.echo(f"error: {message}", err=True)
    return status
