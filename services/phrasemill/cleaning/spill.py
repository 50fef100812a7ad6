"""Holds frames for a later pass: in memory up to a limit, and then spilled to disk."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

MEMORY_BYTES = 2**28


class Spill:
    """Numbered piles of frames, which share one allowance of memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._piles: dict[int, list[pl.DataFrame | Path]] = {}
        self._bytes = 0

    def add(self, frame: pl.DataFrame, pile: int = 0) -> None:
        frames = self._piles.setdefault(pile, [])
        self._bytes += int(frame.estimated_size()) + 16 * len(frame)
        if self._bytes <= MEMORY_BYTES:
            frames.append(frame)
        else:
            self._folder.mkdir(exist_ok=True)
            frame.write_ipc(path := self._folder / f"{pile}-{len(frames)}.arrow")
            frames.append(path)

    def piles(self) -> list[int]:
        return list(self._piles)

    def frames(self, pile: int = 0, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
        return (_loaded(frame, columns) for frame in self._piles.get(pile, []))

    def take(self, pile: int = 0) -> Iterator[pl.DataFrame]:
        """The frames for the last time. Each frees its memory or disk for what is made of it."""
        frames = self._piles.pop(pile, [])[::-1]
        while frames:
            yield _loaded(frame := frames.pop(), None)
            if isinstance(frame, Path):
                frame.unlink()


def _loaded(frame: pl.DataFrame | Path, columns: list[str] | None) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame):
        return frame.select(columns) if columns else frame
    with frame.open("rb") as file:
        return pl.read_ipc(file, columns=columns)
