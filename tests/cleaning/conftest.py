"""Fixtures that clean a few rows through the embedded service."""

import itertools

import pytest

from phrasemill.cleaning import row_table, spill
from phrasemill.core import corpus
from phrasemill.core.readers import source


@pytest.fixture
def write(tmp_path):
    """Writes lines, or groups as tab-separated lines, to a new file."""
    numbers = itertools.count()

    def run(rows, extension="tsv"):
        path = tmp_path / f"{next(numbers)}.{extension}"
        path.write_text("".join((row if isinstance(row, str) else "\t".join(row)) + "\n" for row in rows), "utf-8")
        return path

    return run


@pytest.fixture
def rows(client):
    """The queries or groups of an artifact, or none if it is unset."""

    def run(artifact):
        if not artifact.id:
            return []
        with client.opened(artifact) as folder:
            groups = [group for batch in corpus.read_groups(folder / corpus.FILE) for group in batch]
        assert len(groups) == artifact.counts["rows"]
        return [text for (text,) in groups] if artifact.kind == corpus.QUERIES else groups

    return run


@pytest.fixture
def cramped(monkeypatch):
    """Small files take the path of large ones: many frames, shared-out keys and a spill to disk."""
    monkeypatch.setattr(source, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(row_table, "_BUFFER_ROWS", 500)
    monkeypatch.setattr(spill, "MEMORY_BYTES", 10_000)
