"""Writes a model's folder on the user's disk atomically, and refuses to replace another kind of model."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from phrasemill.core import outputs
from phrasemill.core.errors import InvalidInput
from phrasemill.nn import card

FILES = (
    "model.json",
    "model.safetensors",
    "tokenizer.json",
    "seen.bin",
    "traffic.safetensors",
    "profile.safetensors",
    "catalog.parquet",
)


def check_model_destination(folder: Path, task: str) -> None:
    """Raise if `folder` holds a model's files, unless they are those of a Phrasemill model for the same task."""
    outputs.check_destination(folder, folder=True)
    if any((folder / name).exists() for name in FILES):
        with suppress(InvalidInput):
            if (held := card.read(folder)).format_version and held.task == task:
                return
        raise InvalidInput(f"{folder} holds another kind of model; choose another --out", "BAD_OUTPUT")


def recover(folder: Path) -> None:
    """Complete a model whose writer was killed while it moved the files in, from this folder or from a run's."""
    for each in (folder, folder.absolute().parent):
        if not (folder / card.FILE).exists():
            outputs.recover(each)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder for a model, which replaces the one in `folder` if the block succeeds.

    If the model learnt a private log under the rules, only the owner can read its files.
    """
    private: list[str] = []
    with outputs.atomic_folder(folder, [folder / name for name in FILES], private=private) as draft:
        yield draft
        held = card.read(draft)
        check_model_destination(folder, held.task)
        if held.task == card.QUERIES and card.privacy_of(held) == card.RULES:
            private += FILES
