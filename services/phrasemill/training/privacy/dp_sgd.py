"""DP-SGD, with Opacus: clip each user's gradient, sum, and add Gaussian noise scaled to the clip norm.

In a log without user ids, the privacy unit is a query or a set of queries that start alike, in place of a user.
"""

import copy
import functools
import secrets
import warnings
from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from opacus import GradSampleModule
from opacus.optimizers import DPOptimizer
from opacus.validators import ModuleValidator
from torch import Tensor, nn

from phrasemill.nn.batch import Integers
from phrasemill.nn.model import Model
from phrasemill.training import order
from phrasemill.training.privacy import noise
from phrasemill.training.shards import Examples
from phrasemill.training.update import Updater
from phrasemill.v1.privacy_pb2 import Guarantee
from phrasemill.v1.training_options_pb2 import TrainingOptions

CLIP_NORM = 0.1
"""It is so small that nearly all gradients are clipped to the same length. Adam makes up for the scale."""
_MICROBATCH_TOKENS = {"cpu": 512, "cuda": 8192}
_MICROBATCH_GRADIENT_VALUES = 2**26


class PrivateUpdater(Updater):
    def __init__(self, model: Model, options: TrainingOptions, guarantee: Guarantee) -> None:
        _freeze_matrices(model)
        super().__init__(model, options)
        self._opacus_view, self._rate = _opacus_view(model), guarantee.sampling_rate
        GradSampleModule(self._opacus_view, loss_reduction="sum")  # It hooks into the view's modules.
        self._clipper = _SecureDPOptimizer(
            self.optimizer,
            noise_multiplier=guarantee.noise_multiplier,
            max_grad_norm=CLIP_NORM,
            expected_batch_size=guarantee.sampling_rate * guarantee.noisy_units,
        )
        self._microbatch_size = max(1, _MICROBATCH_GRADIENT_VALUES // sum(each.numel() for each in self._parameters))

    def batches(self, examples: Examples, start: order.Cursor) -> Iterator[tuple[Integers, order.Cursor]]:
        """Each step samples users independently (Poisson sampling), and takes one random query from each.

        A user then has at most one example in a step, so clipping each example's gradient bounds each user's.
        """
        while True:
            units = noise.poisson_sample(len(examples.groups) - 1, self._rate)
            first, last = examples.groups[units], examples.groups[units + 1]
            yield first + (noise.uniform(len(units)) * (last - first)).astype(np.int64), start

    def find_gradient(self, examples: Examples, chosen: Integers, step: int) -> Tensor:
        torch.manual_seed(secrets.randbits(63))  # With a known seed, a unit would shift the others' dropout.
        total = torch.zeros((), device=self._device)
        for parameter in self._parameters:
            parameter.summed_grad = torch.zeros_like(parameter)  # type: ignore[attr-defined]
        for part in self._microbatches(examples, chosen):
            batch = examples.batch(part, self._device)
            with self.autocast():
                scores = batch.inputs.unpad(self._opacus_view.by_example(batch.inputs.pad(batch.inputs.tokens)))
            smoothing = self._options.label_smoothing
            loss = F.cross_entropy(scores.float(), batch.labels, reduction="sum", label_smoothing=smoothing)
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # Token ids need no gradient.
                loss.backward()
            self._clipper.clip_and_accumulate()
            total += loss.detach()
        self._clipper.add_noise()
        for parameter in self._parameters:
            assert parameter.grad is not None
            parameter.grad /= self._clipper.expected_batch_size
        return total.nan_to_num(0, 0, 0) / max(1, int(examples.lengths(chosen)[1].sum()))

    def _microbatches(self, examples: Examples, chosen: Integers) -> Iterator[Integers]:
        tokens = max(1, _MICROBATCH_TOKENS[self._device.type] // self._options.accumulate)
        for part in order.cut(examples, chosen, tokens, by_length=True) if len(chosen) else ():
            yield from np.array_split(part, -(-len(part) // self._microbatch_size))


class _SecureDPOptimizer(DPOptimizer):  # type: ignore[misc]
    """Draws its noise from `os.urandom`. Opacus's secure mode needs torchcsprng, which no current torch can load."""

    def clip_and_accumulate(self) -> None:
        for parameter in self.params:  # A norm in bfloat16 can fall short, and a NaN must not fail the run.
            parameter.grad_sample = parameter.grad_sample.float().nan_to_num_(0, 0, 0)
        super().clip_and_accumulate()
        for parameter in self.params:
            parameter.grad_sample = parameter.grad = None

    def add_noise(self) -> None:
        for parameter in self.params:
            draws = torch.from_numpy(noise.gaussian(parameter.numel())).to(parameter.device).view_as(parameter)
            parameter.grad = (parameter.summed_grad + draws * self.noise_multiplier * self.max_grad_norm).float()


def _freeze_matrices(model: Model) -> None:
    """Train only a Transformer's biases, norms and position embeddings (Bu et al., 2022), which need less noise."""
    if not any(isinstance(module, nn.RNNBase) for module in model.modules()):
        for name, parameter in model.named_parameters():
            parameter.requires_grad_(parameter.ndim == 1 or "positions" in name)


def _opacus_view(model: Model) -> Model:
    """A copy of the model that uses the same parameters, with Opacus's recurrent layers in place of torch's."""
    view = copy.deepcopy(model, {id(parameter): parameter for parameter in model.parameters()})
    for path, layer in list(view.named_modules()):
        if isinstance(layer, nn.RNNBase):
            replacement = ModuleValidator.FIXERS[type(layer)](layer)
            for inner, name in replacement.old_to_new.items():
                *owners, leaf = inner.split(".")
                setattr(functools.reduce(getattr, owners, replacement), leaf, getattr(layer, name))
                replacement.register_parameter(name, getattr(layer, name))
            view.set_submodule(path, replacement)
    return view.train()
