"""`phrasemill score`: line-aligned files in, scores out, with the flags that sacreBLEU has."""

import itertools
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any

import click

from phrasemill.cli.common import connect, json_option, seed_option, set_option
from phrasemill.cli.input_files import text_lines
from phrasemill.core.errors import InvalidInput

Column = tuple[str, Iterator[str]]  # A name for errors, and the lines.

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
    "bleu.force": ("--force", None, "Add no note about hypotheses that look tokenised."),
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
_AGAINST_SOURCES = {"self_bleu", "copy_rate", "meaning", "faithful"}
_NO_HYPOTHESES = "Pipe the hypotheses in, or name their file first and the references after --ref."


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
@click.option("--no-meaning", is_flag=True, help="Skip `meaning` and `faithful`, which load models.")
@click.option(
    "--metrics", "-m", multiple=True, metavar="NAME,...", help="Such as bleu, chrf, ter, meteor, rougeL, wer."
)
@click.option("--language-pair", "-l", metavar="SRC-TGT", help="Such as en-zh. The target chooses the tokenizer.")
@click.option("--test-set", "-t", hidden=True)
@click.option("--paired-bs", "-pbs", "test", flag_value="bootstrap", help="Test by paired bootstrap (the default).")
@click.option("--paired-ar", "-par", "test", flag_value="randomization", help="Test by approximate randomization.")
@_field_options
@click.option("--score-only", "-b", is_flag=True, help="Print only the numbers.")
@click.option("--width", "-w", type=click.IntRange(0, 17), default=1, help="Decimal places.", show_default=True)
@click.option(
    "--format", "-f", "form", type=click.Choice(["text", "json", "latex"]), help="One of sacreBLEU's formats."
)
@click.option("--short", "-sh", is_flag=True, help="Abbreviate the signatures.")
@click.option("--quiet", "-q", is_flag=True, help="Print no explanations; notes on the figures stay.")
@click.option("--no-color", "-nc", is_flag=True, expose_value=False, hidden=True)  # There is never any.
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
    language_pair: str | None,
    test_set: str | None,
    score_only: bool,
    width: int,
    form: str | None,
    short: bool,
    quiet: bool,
    settings: tuple[str, ...],
    as_json: bool,
    **fields: Any,
) -> None:
    """Score the hypotheses in HYP, or on standard input, against references. Each line is one segment.

    With several HYP files, each is tested for a significant difference from the first. Without --ref, the files
    are the references, as in sacreBLEU: `cat HYP | phrasemill score REF`, or `phrasemill score REF -i HYP`.
    """
    from phrasemill.cli.score_output import Printer, print_everything
    from phrasemill.client.scoring import SEVERAL_OUTPUTS
    from phrasemill.core.options import build
    from phrasemill.v1.scoring_pb2 import ScoreOptions

    if test_set:
        raise click.UsageError("Phrasemill downloads no test sets; save one with `sacrebleu --echo ref`, and name it.")
    if form and (as_json or (fields["segments"] and form != "text")):
        raise click.UsageError(f"--format {form} does not go with {'--json' if as_json else '--sentence-level'}.")
    values = {name.replace("__", "."): value for name, value in fields.items()}
    values |= {"metrics": ",".join(metrics), "meaning": False if no_meaning else None}
    options = build(ScoreOptions, values | {"language": _target_language(language_pair)}, settings)
    asked = {name.lower() for name in options.metrics}
    needs_references = not asked or bool(asked - SEVERAL_OUTPUTS - _AGAINST_SOURCES)
    has_outputs = bool(asked & SEVERAL_OUTPUTS)
    is_piped_in = needs_references and not (inputs or refs)  # sacreBLEU's `cat HYP | sacrebleu REF`
    systems, refs = (inputs or ("-",), files + refs) if inputs or is_piped_in else (files or ("-",), refs)
    if needs_references and not refs:
        raise click.UsageError("Name the reference files after --ref.")
    if (*systems, *refs, source).count("-") > 1:
        raise click.UsageError("Only one input can come from standard input; name the others' files.")
    if (is_piped_in or not (files or inputs)) and sys.stdin.isatty():
        raise click.UsageError(_NO_HYPOTHESES)
    if is_piped_in:
        hypotheses = _piped_systems(split=not has_outputs)
    else:
        names = [name if systems.count(name) == 1 else f"{name} ({at})" for at, name in enumerate(systems, 1)]
        hypotheses = {name: _column(path, has_columns=has_outputs) for name, path in zip(names, systems, strict=True)}
    if len(hypotheses) == 1 and not (options.confidence or source):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would spin at import, and have no work.
    with connect() as client:
        blocks = _blocks(list(hypotheses.values()), refs, num_refs, source)
        results = dict(zip(hypotheses, client.score_blocks(blocks, options), strict=True))

    printer = Printer(form, width, score_only, short, quiet)
    if as_json:
        print_everything(results, options.segments)
    elif options.segments:
        printer.segments(results)
    else:
        printer.corpus(results)


def _target_language(pair: str | None) -> str | None:
    """`zh` from `en-zh`, `en-zh_CN` or `zh`. A capital after the dash starts a region or a script, as in `zh-CN`."""
    if pair is None:
        return None
    if not (found := re.fullmatch(r"(?:[a-z]{2,3}(?:[-_][A-Z0-9]\w*)*-)?([a-z]{2,3})(?:[-_][A-Z0-9]\w*)*", pair)):
        raise click.UsageError(f"-l takes language codes in lower case, such as en-zh or zh, not {pair!r}.")
    return found[1]


def _column(path: str, **role: bool) -> Column:
    return "standard input" if path == "-" else path, text_lines(path, **role)


def _piped_systems(split: bool) -> dict[str, Column]:
    """The systems on standard input by name. As in sacreBLEU, tabs in its first line mean that there are several."""
    name, lines = _column("-", has_columns=True)
    if (first := next(lines, None)) is None:
        raise click.UsageError(f"Standard input is empty. {_NO_HYPOTHESES}")
    lines, count = itertools.chain([first], lines), first.rstrip().count("\t") + 1
    if not split:
        return {"-": (name, lines)}
    rule = f"systems, but line 1 has {count}; if the tabs are part of one system's text, add `-i -`"
    copies = itertools.tee((_fields(line, count, name, number, rule) for number, line in enumerate(lines, 1)), count)
    return {f"System {at}" if at else "Baseline": (name, map(itemgetter(at), rows)) for at, rows in enumerate(copies)}


def _blocks(
    systems: Sequence[Column], refs: Sequence[str], num_refs: int | None, source: str | None
) -> Iterator[tuple[list[list[str]], list[Any], list[str]]]:
    from phrasemill.client.scoring import in_step

    columns = [*systems, *(_column(path, are_references=True, has_columns=bool(num_refs)) for path in refs)]
    columns += [_column(source)] if source else []
    done = 0
    advice = "every file needs one line for each segment (blank lines count, even at the end; a lone CR ends no line)"
    for block in in_step(columns, advice):
        sources, sets = block.pop() if source else [], block[len(systems) :]
        if not refs:
            sets = [[]]
        elif num_refs and num_refs > 1:
            sets = [
                each for path, lines in zip(refs, sets, strict=True) for each in _split(lines, num_refs, path, done)
            ]
        yield block[: len(systems)], sets[0] if len(sets) == 1 else list(zip(*sets, strict=True)), sources
        done += len(block[0])


def _split(lines: list[str], count: int, path: str, done: int) -> list[list[str]]:
    rule = f"references, but --num-refs is {count}; leave a field empty for a missing one"
    rows = (_fields(line, count, path, number, rule) for number, line in enumerate(lines, done + 1))
    return [list(column) for column in zip(*rows, strict=True)]


def _fields(line: str, count: int, path: str, number: int, rule: str) -> list[str]:
    """Surplus tabs at the end of the line are harmless."""
    if len(fields := line.split("\t")) != count and (len(fields) < count or "".join(fields[count:]).strip()):
        raise InvalidInput(f"{path}, line {number}: {len(fields)} tab-separated {rule}", "COUNT_MISMATCH")
    return fields[:count]
