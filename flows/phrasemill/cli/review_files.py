"""Reads the systems' outputs for a review: queries, paraphrases line by line, or a run's table of paraphrases."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from phrasemill.cli.common import note
from phrasemill.cli.input_files import column_of_texts, text_lines
from phrasemill.core.errors import InvalidInput
from phrasemill.core.readers.formats import unguarded
from phrasemill.text.overlap import skeleton
from phrasemill.v1.cleaning_pb2 import ReadOptions


def read_queries(path: Path, how: ReadOptions | None) -> Iterator[str]:
    if path.suffix == ".tsv" and "paraphrases" in (path.stem, path.absolute().parent.name):  # As `run` names them.
        raise InvalidInput(f"{path} holds sources and their paraphrases; add --source {path}", "NO_SOURCE")
    return column_of_texts(path, how)


def read_paraphrases(files: Mapping[str, Path], source: Path) -> tuple[list[str], dict[str, list[str]], int]:
    """The sources that every system has an output for, those outputs by system, and how many sources were left out."""
    lines = list(text_lines(str(source), has_columns=True))
    sources = [_cells(line)[0] for line in lines] if ".tsv" in source.suffixes or _is_table(lines) else lines
    if _is_table(lines):
        note(f"{source.name} (table with no header): sources: column 1")
    outputs = {name: _outputs(path, sources) for name, path in files.items()}
    rows = sorted(set(range(len(sources))).intersection(*outputs.values()))
    if not rows:
        raise InvalidInput(f"{source} has no line that every system paraphrased; name their input", "EMPTY_INPUT")
    by_system = {name: [texts[row] for row in rows] for name, texts in outputs.items()}
    return [sources[row] for row in rows], by_system, len(sources) - len(rows)


def _outputs(path: Path, sources: Sequence[str]) -> dict[int, str]:
    """A system's output by its source's position. Of a table of sources and paraphrases, the best paraphrase."""
    lines = list(text_lines(str(path), has_columns=True))
    if _is_table(lines):
        note(f"{path.name} (table with no header): sources: column 1; text: column 2")
        # A run cleans its test set, so its table may lack rows, and may differ in spacing and punctuation.
        keys = [skeleton(source) for source in sources]
        pairs = [(skeleton(cells[0]), cells[1]) for cells in map(_cells, lines) if len(cells) > 1]
        if [key for key, _ in pairs] == keys:
            return {row: text for row, (_, text) in enumerate(pairs)}
        best = dict(reversed(pairs))
        if 2 * len(best.keys() & keys) > min(len(best), len(set(keys))):
            return {row: best[key] for row, key in enumerate(keys) if key in best}
    if number := next((number for number, line in enumerate(lines, 1) if "\t" in line.strip()), None):
        raise InvalidInput(
            f"{path}, line {number}: several columns, and the first does not match --source; if it holds the sources, "
            f"use --source {path}, and if not, keep only the column to rate, as `cut -f 1` does",
            "AMBIGUOUS_FILE",
        )
    if len(lines) != len(sources):
        raise InvalidInput(
            f"{path} has {len(lines):,} lines for {len(sources):,} sources; give one for each", "COUNT_MISMATCH"
        )
    return dict(enumerate(lines))


def _is_table(lines: Sequence[str]) -> bool:
    return any(lines) and all("\t" in line for line in lines if line)


def _cells(line: str) -> list[str]:
    """Without the apostrophe that keeps a spreadsheet from running a cell, which would give the system away."""
    return [unguarded(cell) for cell in line.split("\t")]
