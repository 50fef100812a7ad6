"""Naming a model to a service: by its id in the store, or as a folder that the client uploads."""

from contextlib import suppress
from pathlib import Path

from phrasemill.client.artifacts import ArtifactCalls, Source
from phrasemill.core import hub, names, outputs, store
from phrasemill.core.errors import InvalidInput, NotFound
from phrasemill.nn import card
from phrasemill.v1.artifacts_pb2 import Artifact

_OUR_FILES = ("model.json", "model.safetensors", "tokenizer.json", "seen.bin")


def is_stored_or_local(name: str) -> bool:
    """A folder is written with a slash, as in `./lstm`, so that it never hides the preset of the same name."""
    is_path = name.startswith((".", "/")) or ("/" in name and Path(name).is_dir())
    return is_path or store.is_artifact_id(name)


def is_model_name(model: Source) -> bool:
    """Whether it is a name such as `queries@current`. A folder that is called so is written `./queries@current`."""
    return isinstance(model, str) and names.is_name(model)


def provide_model(client: ArtifactCalls, service: str, model: Source, *, pretrained: bool = False) -> str:
    """With `pretrained`, a folder in the format of `transformers` will do too."""
    if isinstance(model, Artifact) or (store.is_artifact_id(str(model)) and not Path(model).exists()):
        return client.provide(service, model)
    folder = Path(model)
    if not folder.is_dir():
        raise NotFound(f"there is no model {folder}; name a model's folder, or its id in the store", "NO_SUCH_MODEL")
    if (folder / "model.json").exists():
        return client.upload(service, "model", [folder / name for name in _OUR_FILES if (folder / name).exists()]).id
    if pretrained and (folder / "config.json").exists():
        return client.upload(service, "pretrained", [path for name in hub.DATA_FILES for path in folder.glob(name)]).id
    raise InvalidInput(f"{folder} has no model.json; name the folder that `phrasemill train` wrote", "BAD_MODEL")


def check_model_destination(folder: Path, task: str) -> None:
    """A model may replace a Phrasemill model for the same task, whose files it shares, and no other files."""
    outputs.check_destination(folder, folder=True)
    if any((folder / name).exists() for name in _OUR_FILES):
        with suppress(InvalidInput):
            if (held := card.read(folder)).format_version and held.task == task:
                return
        raise InvalidInput(f"{folder} holds another kind of model; choose another --out", "BAD_OUTPUT")
