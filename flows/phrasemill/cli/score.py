"""`phrasemill score`: line-aligned files in, scores out, with the flags that sacreBLEU has."""

import itertools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from phrasemill.cli.common import connect, json_option, note, print_json, seed_option, set_option
from phrasemill.cli.input_files import text_lines
from phrasemill.core.errors import InvalidInput

if TYPE_CHECKING:
    from phrasemill.v1.scoring_pb2 import Score

# The flags that stand for one field of ScoreOptions each. A flag without a type is a switch.
_FIELDS: dict[str, tuple[str, type | None, str]] = {
    "segments": ("--sentence-level -sl --segments", None, "Print each segment's scores, one line a segment."),
    "confidence": ("--confidence -ci", None, "Add a 95% bootstrap interval."),
    "resamples": ("--confidence-n -cin --paired-bs-n -pbsn", int, "Bootstrap resamples."),
    "trials": ("--paired-ar-n -parn", int, "Trials of approximate randomization."),
    "bleu.lowercase": ("--lowercase -lc", None, "Ignore case in BLEU."),
    "bleu.tokenize": ("--tokenize -tok", str, "BLEU's tokenizer: 13a, none, intl, char, zh or another of sacreBLEU's."),
    "bleu.smooth_method": ("--smooth-method -s", str, "BLEU's smoothing: exp, floor, add-k or none."),
    "bleu.smooth_value": ("--smooth-value -sv", float, "The value for floor and add-k."),
    "chrf.char_order": ("--chrf-char-order -cc", int, "The longest character n-gram."),
    "chrf.word_order": ("--chrf-word-order -cw", int, "The longest word n-gram; 2 gives chrF++."),
    "chrf.beta": ("--chrf-beta", int, "The weight of recall."),
    "chrf.lowercase": ("--chrf-lowercase", None, "Ignore case in chrF."),
    "chrf.whitespace": ("--chrf-whitespace", None, "Keep spaces in character n-grams."),
    "chrf.eps_smoothing": ("--chrf-eps-smoothing", None, "Smooth as chrF++.py does."),
    "ter.case_sensitive": ("--ter-case-sensitive", None, "Keep case in TER."),
    "ter.normalized": ("--ter-normalized", None, "Split off punctuation for TER."),
    "ter.no_punct": ("--ter-no-punct", None, "Remove punctuation for TER."),
    "ter.asian_support": ("--ter-asian-support", None, "Apply those two to CJK text as well."),
}
_FILE_LISTS, _NAME_LISTS = {"--ref", "-r", "--input", "-i"}, {"--metrics", "-m"}


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Read `--ref A B` as `--ref A --ref B`, since click has no options with a varying number of values."""
        spread: list[str] = []
        for argument in args:
            flag = spread[-2] if len(spread) > 1 and (argument == "-" or not argument.startswith("-")) else None
            is_name = argument != "-" and not os.path.lexists(argument)
            if flag in _FILE_LISTS or (flag in _NAME_LISTS and is_name):
                spread.append(spread[-2])
            spread.append(argument)
        return super().parse_args(ctx, spread)


def _field_options(command: Callable[..., None]) -> Callable[..., None]:
    for field, (flags, kind, text) in reversed(_FIELDS.items()):
        how: dict[str, Any] = {"type": kind} if kind else {"is_flag": True, "default": None}
        command = click.option(*flags.split(), field.replace(".", "__"), help=text, **how)(command)
    return command


@click.command(cls=_Command)
@click.argument("files", nargs=-1, metavar="[HYP]...")
@click.option("--ref", "-r", "refs", multiple=True, metavar="FILE...", help="References, one file for each set.")
@click.option("--input", "-i", "inputs", multiple=True, metavar="FILE...", help="Hypotheses, for `REF... -i HYP`.")
@click.option("--num-refs", "-nr", type=click.IntRange(1), help="References a line, separated by tabs.")
@click.option("--source", metavar="FILE", help="The paraphraser's inputs. Adds the paraphrase checks.")
@click.option("--no-meaning", is_flag=True, help="Skip the check that needs a sentence encoder.")
@click.option("--metrics", "-m", multiple=True, metavar="NAME,...", help="Of bleu, chrf, chrf++, ter and meteor.")
@click.option("--paired-bs", "-pbs", "test", flag_value="bootstrap", help="Test by paired bootstrap (the default).")
@click.option("--paired-ar", "-par", "test", flag_value="randomization", help="Test by approximate randomization.")
@_field_options
@click.option("--score-only", "-b", is_flag=True, help="Print only the numbers.")
@click.option("--width", "-w", type=click.IntRange(0, 17), default=1, help="Decimal places.", show_default=True)
@seed_option
@set_option
@json_option
def score(
    files: tuple[str, ...],
    refs: tuple[str, ...],
    inputs: tuple[str, ...],
    num_refs: int | None,
    source: str | None,
    no_meaning: bool,
    metrics: tuple[str, ...],
    score_only: bool,
    width: int,
    settings: tuple[str, ...],
    as_json: bool,
    **fields: Any,
) -> None:
    """Score the hypotheses in HYP, or on standard input, against references. Each line is one segment.

    With several HYP files, each is tested for a significant difference from the first.
    """
    from phrasemill.core.options import build
    from phrasemill.v1.scoring_pb2 import ScoreOptions

    systems, refs = (inputs, files + refs) if inputs else (files or ("-",), refs)
    if not refs:
        raise click.UsageError("Name the reference files after --ref.")
    if (*systems, *refs, source).count("-") > 1:
        raise click.UsageError("Only one input can come from standard input; name the others' files.")
    if not files and not inputs and sys.stdin.isatty():
        raise click.UsageError("Name the file of hypotheses before --ref, or pipe it in.")
    values = {name.replace("__", "."): value for name, value in fields.items()}
    values |= {"metrics": ",".join(metrics), "meaning": False if no_meaning else None}
    options = build(ScoreOptions, values, settings)
    if len(systems) == 1 and not (options.confidence or source):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would spin at import, and have no work.
    with connect() as client:
        results = client.score_blocks(_blocks(systems, refs, num_refs, source), options)

    names = [name if systems.count(name) == 1 else f"{name} ({at})" for at, name in enumerate(systems, 1)]
    if as_json:
        plain = [{metric: _plain(each, options.segments) for metric, each in scores.items()} for scores in results]
        print_json(dict(zip(names, plain, strict=True)) if len(names) > 1 else plain[0])
    elif options.segments:
        _print_segments(results, width)
    else:
        _print_scores(dict(zip(names, results, strict=True)), score_only, width)


def _blocks(
    systems: Sequence[str], refs: Sequence[str], num_refs: int | None, source: str | None
) -> Iterator[tuple[list[list[str]], list[Any], list[str]]]:
    from phrasemill.client.scoring import in_step

    files = [(path, text_lines(path)) for path in systems]
    files += [(path, text_lines(path, are_references=True, has_columns=bool(num_refs))) for path in refs]
    files += [(source, text_lines(source))] if source else []
    columns = [("standard input" if path == "-" else path, lines) for path, lines in files]
    done = 0
    advice = "every file needs one line for each segment (blank lines count, even at the end; a lone CR ends no line)"
    for block in in_step(columns, advice):
        sources, sets = block.pop() if source else [], block[len(systems) :]
        if num_refs and num_refs > 1:
            sets = [
                each for path, lines in zip(refs, sets, strict=True) for each in _split(lines, num_refs, path, done)
            ]
        yield block[: len(systems)], sets[0] if len(sets) == 1 else list(zip(*sets, strict=True)), sources
        done += len(block[0])


def _split(lines: list[str], count: int, path: str, done: int) -> list[list[str]]:
    rows = [line.split("\t") for line in lines]
    for number, row in enumerate(rows, done + 1):
        if len(row) != count:
            raise InvalidInput(
                f"{path}, line {number}: {len(row)} tab-separated references, but --num-refs is {count}; "
                "leave a field empty for a missing one",
                "COUNT_MISMATCH",
            )
    return [list(column) for column in zip(*rows, strict=True)]


def _plain(result: "Score", segments: bool) -> dict[str, Any]:
    from phrasemill.core.options import to_dict

    return {key: value for key, value in to_dict(result).items() if segments or key != "segments"}


def _print_segments(results: list[dict[str, "Score"]], width: int) -> None:
    """A tab-separated column for each system and metric. What they are goes to standard error."""
    columns = [each for scores in results for each in scores.values()]
    for number, each in enumerate(columns, 1):
        note(f"column {number}: {each.name}|{each.segment_signature}")
    template = "\t".join([f"%.{width}f"] * len(columns)) + "\n"
    rows = zip(*(each.segments for each in columns), strict=True)
    while lines := [template % row for row in itertools.islice(rows, 4096)]:
        click.echo("".join(lines), nl=False)


def _print_scores(results: dict[str, dict[str, "Score"]], score_only: bool, width: int) -> None:
    for system, scores in results.items():
        if len(results) > 1 and not score_only:
            click.echo(f"{system}:")
        for each in scores.values():
            click.echo(f"{each.score:.{width}f}" if score_only else _line(each, width))
    for text in dict.fromkeys(each.note for scores in results.values() for each in scores.values() if each.note):
        note(f"note: {text}")


def _line(result: "Score", width: int) -> str:
    """sacreBLEU's line of text, then the p-value and the copy row."""
    parts = [f"{result.name}|{result.signature} = {result.score:.{width}f}"]
    if result.HasField("interval"):
        interval = result.interval
        parts.append(f"(μ = {interval.mean:.{width}f} ± {(interval.high - interval.low) / 2:.{width}f})")
    if result.details:
        parts.append(result.details)
    if result.HasField("p_value"):
        parts.append(f"(p = {result.p_value:.4f})")
    if result.HasField("copy_score"):
        parts.append(f"(copying the input: {result.copy_score:.{width}f})")
    return " ".join(parts)
