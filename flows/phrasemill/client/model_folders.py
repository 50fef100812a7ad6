"""A model as a folder on the user's disk."""

from contextlib import suppress
from pathlib import Path

from phrasemill.core import outputs
from phrasemill.core.errors import InvalidInput
from phrasemill.nn import card

FILES = ("model.json", "model.safetensors", "tokenizer.json", "seen.bin")


def check_model_destination(folder: Path, task: str) -> None:
    """A model may replace a Phrasemill model for the same task, whose files it shares, and no other files."""
    outputs.check_destination(folder, folder=True)
    if any((folder / name).exists() for name in FILES):
        with suppress(InvalidInput):
            if (held := card.read(folder)).format_version and held.task == task:
                return
        raise InvalidInput(f"{folder} holds another kind of model; choose another --out", "BAD_OUTPUT")


def make_way(draft: Path, folder: Path) -> None:
    """Prepare for the model in `draft` to move into `folder`. One that learnt a private log is as private."""
    held = card.read(draft)
    check_model_destination(folder, held.task)
    for name in FILES:
        if not (draft / name).exists():
            (folder / name).unlink(missing_ok=True)
        elif held.task == card.QUERIES and card.privacy_of(held) == card.RULES:
            (draft / name).chmod(0o600)
