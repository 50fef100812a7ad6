"""What `phrasemill score` prints: lines for one system, a table for several, or a row for each segment."""

import itertools
import json
from dataclasses import dataclass
from typing import Any

import click

from phrasemill.cli.common import note, print_json, print_table
from phrasemill.client import score_text
from phrasemill.client.scoring import Scores
from phrasemill.v1.scoring_pb2 import Score

_SIGNIFICANCE = 0.05
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "μ": r"$\mu$", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def print_everything(results: dict[str, Scores], segments: bool) -> None:
    """`--json`: every field at full precision, by metric and, if there are several, by system."""
    plain = {system: scores.to_dict() for system, scores in results.items()}
    for scores in plain.values() if not segments else []:
        for each in scores.values():
            del each["segments"]
    print_json(plain if len(plain) > 1 else next(iter(plain.values())))


@dataclass(frozen=True)
class Printer:
    form: str | None
    """One of sacreBLEU's formats, if the user named one."""
    width: int
    score_only: bool
    short: bool
    quiet: bool

    def segments(self, results: dict[str, Scores]) -> None:
        """A tab-separated column for each system and metric. What they are goes to standard error."""
        columns = [each for scores in results.values() for each in scores.values()]
        for number, each in enumerate(columns, 1):
            self._explain(f"column {number}: {each.name}|{self._signature(each.segment_signature)}")
        template = "\t".join([f"%.{self.width}f"] * len(columns)) + "\n"
        rows = zip(*(each.segments for each in columns), strict=True)
        while lines := [template % row for row in itertools.islice(rows, 4096)]:
            click.echo("".join(lines), nl=False)
        _print_notes(results)

    def corpus(self, results: dict[str, Scores]) -> None:
        order = sorted if self.form else list  # sacreBLEU prints metrics in alphabetical order.
        rows = {system: [scores[name] for name in order(scores)] for system, scores in results.items()}
        first = next(iter(rows.values()))
        if self.form == "json":
            click.echo(self._json_table(rows) if len(rows) > 1 else self._json_list(first))
        elif self.form != "latex" and self.score_only:
            click.echo("\n".join(f"{each.score:.{self.width}f}" for scores in rows.values() for each in scores))
        elif self.form != "latex" and len(rows) == 1:
            click.echo("\n".join(map(self._line, first)))
        else:
            self._table(rows)
        _print_notes(results)

    def _line(self, score: Score) -> str:
        copying = f" (copying the input: {score.copy_score:.{self.width}f})" if score.HasField("copy_score") else ""
        return score_text.line(score, self.width, self._signature(score.signature)) + copying

    def _json_list(self, scores: list[Score]) -> str:
        items = [
            f"{each.score:.{self.width}f}" if self.score_only else score_text.as_json(each, self.width, each.signature)
            for each in scores
        ]
        return items[0] if len(items) == 1 else "[\n" + ",\n".join(items) + "\n]"

    def _json_table(self, rows: dict[str, list[Score]]) -> str:
        is_tested = _is_tested(rows)

        def cell(score: Score) -> Any:
            if not is_tested:
                return score_text.figure(score, self.width)
            mean, half = (
                (score.interval.mean, score_text.half_width(score)) if score.HasField("interval") else [None] * 2
            )
            return {"score": score.score, "p_value": score.p_value or None, "mean": mean, "ci": half}

        named = zip(_labels(rows), rows.values(), strict=True)
        return json.dumps(
            [{"system": label} | {each.name: cell(each) for each in row} for label, row in named], indent=4
        )

    def _table(self, rows: dict[str, list[Score]]) -> None:
        first = next(iter(rows.values()))
        header = ("System", *(each.name for each in first))
        body = [(label, *map(self._cell, row)) for label, row in zip(_labels(rows), rows.values(), strict=True)]
        if first[0].HasField("copy_score"):
            body.append(("Copying the input", *(f"{each.copy_score:.{self.width}f}" for each in first)))
        signatures = [f"{each.name}|{self._signature(each.signature)}" for each in first]
        if self.form == "latex":
            top, *rest = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in (header, *body))
            begin = rf"\begin{{tabular}}{{l{'c' * len(first)}}}"
            table = [begin, r"\toprule", top, r"\midrule", *rest, r"\bottomrule", r"\end{tabular}"]
            click.echo("\n".join([*table, *(f"% {each}" for each in signatures)]))
        else:
            print_table(header, body)
            click.echo("\n".join(["", *signatures]))
        if _is_tested(rows):
            self._explain(f"* differs from the baseline at p ≤ {_SIGNIFICANCE}, for better or for worse")

    def _cell(self, score: Score) -> str:
        star = "*" if score.p_value <= _SIGNIFICANCE else ""
        test = f" (p = {score.p_value:.4f}){star}" if score.HasField("p_value") else ""
        return score_text.figure(score, self.width) + test

    def _signature(self, signature: str) -> str:
        return score_text.shortened(signature) if self.short else signature

    def _explain(self, message: str) -> None:
        if not self.quiet:
            note(message)


def _is_tested(rows: dict[str, list[Score]]) -> bool:
    return any(each.HasField("p_value") for scores in rows.values() for each in scores)


def _labels(rows: dict[str, list[Score]]) -> list[str]:
    first, *rivals = rows
    return [f"Baseline: {first}" if _is_tested(rows) and first != "Baseline" else first, *rivals]


def _print_notes(results: dict[str, Scores]) -> None:
    """Notes are warnings about the figures, so `--quiet` leaves them, as sacreBLEU's does."""
    for text in dict.fromkeys(each.note for scores in results.values() for each in scores.values() if each.note):
        note(f"note: {text}")
