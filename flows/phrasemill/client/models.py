"""Turns a user's reference to a model (an id, a name or a local folder) into one that a service can use."""

import re
from pathlib import Path

from phrasemill.client.artifacts import ArtifactCalls, Source
from phrasemill.client.model_folders import FILES, recover
from phrasemill.core import hub, names, store
from phrasemill.core.errors import InvalidInput, NotFound
from phrasemill.v1.artifacts_pb2 import Artifact


def is_stored_or_local(name: str) -> bool:
    """Whether `name` is an artifact's id or a folder. A folder needs a slash, as in `./lstm`, or it is a preset."""
    is_path = name.startswith((".", "/")) or ("/" in name and Path(name).is_dir())
    return is_path or store.is_artifact_id(name)


def is_model_name(model: Source) -> bool:
    """Whether it is a name such as `queries@current`. A folder that is called so is written `./queries@current`."""
    return isinstance(model, str) and names.is_name(model)


def is_hub_name(model: Source) -> bool:
    """Whether it reads OWNER/NAME. Where OWNER is a local folder, it is a path, which the hub must not hear of."""
    parts = re.fullmatch(r"(\w[\w.-]*)/[\w.@-]+", model) if isinstance(model, str) else None
    return bool(parts and not Path(parts[1]).exists())


def provide_model(client: ArtifactCalls, service: str, model: Source, *, pretrained: bool = False) -> str:
    """Get a model into the service's store, and return its id. `pretrained` allows a `transformers` folder too."""
    if isinstance(model, Artifact) or (store.is_artifact_id(str(model)) and not Path(model).exists()):
        return client.provide(service, model)
    recover(folder := Path(model))
    if not folder.is_dir():
        raise NotFound(f"there is no model {folder}; name a model's folder, or its id in the store", "NO_SUCH_MODEL")
    if (folder / "model.json").exists():
        return client.upload(service, "model", [folder / name for name in FILES if (folder / name).exists()]).id
    if pretrained and (folder / "config.json").exists():
        return client.upload(service, "pretrained", [path for name in hub.DATA_FILES for path in folder.glob(name)]).id
    raise InvalidInput(f"{folder} has no model.json; name the folder that `phrasemill train` wrote", "BAD_MODEL")
