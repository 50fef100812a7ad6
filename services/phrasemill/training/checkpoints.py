"""Saves and restores training: one checkpoint to resume from, and the weights of the best evaluations."""

import json
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import torch
from google.protobuf import json_format
from safetensors import safe_open
from torch import Tensor

from phrasemill.core.errors import check_version
from phrasemill.core.workspace import Workspace
from phrasemill.nn import saved
from phrasemill.nn.model import Model
from phrasemill.training.order import Cursor
from phrasemill.v1.training_result_pb2 import TrainingResult

FORMAT_VERSION = 1


@dataclass
class LoopState:
    """All that a run must remember beside its weights and its optimiser."""

    result: TrainingResult
    cursor: Cursor = field(default_factory=Cursor)
    losses: list[float] = field(default_factory=list)
    """The training loss of each update since the last evaluation."""


class Checkpoints:
    def __init__(self, workspace: Workspace, model: Model, optimizer: torch.optim.Optimizer) -> None:
        self._store, self._folder = workspace.store, workspace.folder
        self._model, self._optimizer = model, optimizer
        self._path = self._folder / "checkpoint.safetensors"
        self._needed: Collection[int] = ()

    def save(self, loop_state: LoopState, kept: Collection[int]) -> None:
        """Replace the checkpoint. The weights of the `kept` steps then stay for as long as it does."""
        tensors = {f"model/{name}": tensor for name, tensor in saved.weights_of(self._model).items()}
        for index, state in self._optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
        state = {
            "format_version": FORMAT_VERSION,
            "result": json_format.MessageToDict(loop_state.result),
            "cursor": loop_state.cursor,
            "losses": loop_state.losses,
            "kept": list(kept),
        }
        self._write(self._path, tensors, {"state": json.dumps(state)})
        self._needed = kept
        self._prune(kept)

    def restore(self) -> LoopState | None:
        if not self._store.pull(self._path):
            return None
        with safe_open(self._path, "pt") as file:
            state = json.loads(file.metadata()["state"])
        check_version("the checkpoint", state.get("format_version", 1), FORMAT_VERSION)
        weights: dict[str, Tensor] = {}
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in saved.read_tensors(self._path).items():
            owner, *index, name = key.split("/")
            if owner == "model":
                weights[name] = tensor
            else:
                moments.setdefault(int(index[0]), {})[name] = tensor.clone()  # Not a view of a file that will go.
        saved.set_weights(self._model, weights)
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": moments})
        self._needed = state["kept"]
        return LoopState(
            json_format.ParseDict(state["result"], TrainingResult()), Cursor(*state["cursor"]), state["losses"]
        )

    def keep(self, step: int, kept: Collection[int]) -> None:
        """Store the present weights as those of `step`, and remove those of steps that are not `kept`."""
        self._write(self._weights(step), saved.weights_of(self._model))
        self._prune(kept)

    def load_average(self, steps: Collection[int]) -> None:
        total: dict[str, Tensor] = {}
        for step in steps:
            self._store.pull(self._weights(step))
            for name, tensor in saved.read_tensors(self._weights(step)).items():
                total[name] = total.get(name, 0) + tensor / len(steps) if tensor.is_floating_point() else tensor
        saved.set_weights(self._model, total)

    def _weights(self, step: int) -> Path:
        return self._folder / f"step-{step}.safetensors"

    def _prune(self, kept: Collection[int]) -> None:
        for path in set(self._folder.glob("step-*.safetensors")) - set(map(self._weights, {*kept, *self._needed})):
            self._store.drop(path)

    def _write(self, path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> None:
        draft = path.with_name("weights.draft")
        try:
            saved.write_tensors(draft, tensors, metadata)
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            self._store.push(draft.replace(path))
        finally:
            draft.unlink(missing_ok=True)
