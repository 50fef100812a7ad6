"""A log's profile: the mean features of its queries, which generation matches by selecting among surplus samples.

It is `profile.safetensors` in a model's folder. It holds sums over queries, and no text.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from phrasemill.core.errors import InvalidInput, check_version

FILE = "profile.safetensors"
FORMAT_VERSION = 1
"""It also stands for the definition of the features, in `query_features`."""
KINDS = ("form", "embeddings", "characters")
"""Of features."""
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Profile:
    mean: Floats
    """Over the queries that have no stand-in for a rare word."""
    token_frequencies: Floats
    """How often the trained model writes each token. It follows from the model alone."""
    queries: float
    """How many queries `mean` is over. With fewer, it is less to be trusted."""
    noise: float
    """The standard deviation of the noise that differential privacy added to each value of `mean`."""
    language: str
    word_lists: Sequence[str]
    rare_share: float | None = None
    """Under the rules: the share of the queries that had a rare word."""
    no_results_share: float | None = None
    """With a catalogue: the share of all queries that find nothing in it."""

    def save(self, folder: Path) -> None:
        values: dict[str, Any] = {"format_version": FORMAT_VERSION, **asdict(self)}
        arrays = {name: values.pop(name) for name in ("mean", "token_frequencies")}
        save_file(arrays, folder / FILE, {"profile": json.dumps(values)})

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not (folder / FILE).exists():
            return None
        try:
            with safe_open(folder / FILE, "np") as file:
                values = json.loads(file.metadata()["profile"])
                check_version("the model's profile", values.pop("format_version"), FORMAT_VERSION)
                return cls(file.get_tensor("mean"), file.get_tensor("token_frequencies"), **values)
        except (SafetensorError, KeyError, TypeError, ValueError):
            raise InvalidInput(f"the model's {FILE} is damaged; copy it again", "BAD_MODEL") from None
