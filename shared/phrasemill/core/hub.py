"""Downloads and caches pre-trained models from the Hugging Face hub, the only thing that Phrasemill fetches unasked."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from phrasemill.core.errors import InvalidInput, NotFound, Unavailable

for _name, _value in {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_VERBOSITY": "error",
    "TRANSFORMERS_VERBOSITY": "error",
    "USE_HUB_KERNELS": "0",
}.items():
    os.environ.setdefault(_name, _value)

# Data only, so no code and no pickle is ever fetched.
DATA_FILES = ["config.json", "generation_config.json", "model*.safetensors*", "tokenizer*.json", "chat_template.jinja"]

loading = threading.RLock()
"""Held while `transformers` loads a model. It patches its own classes meanwhile, which breaks another thread's load."""


def snapshot(name: str) -> Path:
    """The local folder of `NAME` or `NAME@REVISION`, named for its commit. A cached model needs no network."""
    from huggingface_hub import errors, snapshot_download

    repository, _, revision = name.partition("@")

    def fetch(local: bool) -> Path:
        return Path(
            snapshot_download(repository, revision=revision or None, allow_patterns=DATA_FILES, local_files_only=local)
        )

    try:
        with suppress(errors.LocalEntryNotFoundError):
            if _is_complete(folder := fetch(local=True)):
                return folder
        folder = fetch(local=False)
    except errors.HFValidationError:
        raise InvalidInput(f"{name!r} is not the name of a model on the hub, such as facebook/bart-base") from None
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
        raise NotFound(f"the hub has no model {name!r}; check the name, or set HF_TOKEN", "NO_SUCH_MODEL") from None
    except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError) as error:
        raise Unavailable(f"cannot download {name} ({type(error).__name__}); check the name and the network") from None
    if not _is_complete(folder):
        raise InvalidInput(f"{name} lacks config.json, tokenizer.json or safetensors weights; choose another model")
    return folder


def _is_complete(folder: Path) -> bool:
    weights = list(folder.glob("model*.safetensors"))
    shards = int(weights[0].stem.rpartition("-of-")[2]) if weights and "-of-" in weights[0].stem else 1
    return len(weights) >= shards and all((folder / name).exists() for name in ("config.json", "tokenizer.json"))
