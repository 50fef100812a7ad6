"""An update with differential privacy: Opacus finds, clips and adds up each unit's gradient, and noise covers one."""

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

BOUND = 0.1
"""On one unit's gradient. It is under nearly every real one, so all count alike, and Adam makes up for the scale."""
_PART_TOKENS = {"cpu": 512, "cuda": 8192}
_PART_GRADIENTS = 2**26


class PrivateUpdater(Updater):
    def __init__(self, model: Model, options: TrainingOptions, guarantee: Guarantee) -> None:
        _freeze_matrices(model)
        super().__init__(model, options)
        self._twin, self._rate = _twin(model), guarantee.sampling_rate
        GradSampleModule(self._twin, loss_reduction="sum")  # It hooks into the twin's modules.
        self._clipper = _SecretNoise(
            self.optimizer,
            noise_multiplier=guarantee.noise_multiplier,
            max_grad_norm=BOUND,
            expected_batch_size=guarantee.sampling_rate * guarantee.noisy_units,
        )
        self._part_size = max(1, _PART_GRADIENTS // sum(each.numel() for each in self._parameters))

    def batches(self, examples: Examples, start: order.Cursor) -> Iterator[tuple[Integers, order.Cursor]]:
        """Each unit joins by chance, with one of its queries. So clipping an example bounds a unit."""
        while True:
            units = noise.poisson_sample(len(examples.groups) - 1, self._rate)
            first, last = examples.groups[units], examples.groups[units + 1]
            yield first + (noise.uniform(len(units)) * (last - first)).astype(np.int64), start

    def find_gradient(self, examples: Examples, chosen: Integers, step: int) -> Tensor:
        torch.manual_seed(secrets.randbits(63))  # With a known seed, a unit would shift the others' dropout.
        total = torch.zeros((), device=self._device)
        for parameter in self._parameters:
            parameter.summed_grad = torch.zeros_like(parameter)  # type: ignore[attr-defined]
        for part in self._parts(examples, chosen):
            batch = examples.batch(part, self._device)
            with self.autocast():
                scores = batch.inputs.unpad(self._twin.by_example(batch.inputs.pad(batch.inputs.tokens)))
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

    def _parts(self, examples: Examples, chosen: Integers) -> Iterator[Integers]:
        tokens = max(1, _PART_TOKENS[self._device.type] // self._options.accumulate)
        for part in order.cut(examples, chosen, tokens, by_length=True) if len(chosen) else ():
            yield from np.array_split(part, -(-len(part) // self._part_size))


class _SecretNoise(DPOptimizer):  # type: ignore[misc]
    """Opacus's own secure mode needs torchcsprng, which no current torch can load."""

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
    """A Transformer learns only its biases, norms and positions (Bu et al., 2022), which need far less noise."""
    if not any(isinstance(module, nn.RNNBase) for module in model.modules()):
        for name, parameter in model.named_parameters():
            parameter.requires_grad_(parameter.ndim == 1 or "positions" in name)


def _twin(model: Model) -> Model:
    """The same parameters in modules of their own, with Opacus's recurrent layers in place of torch's fused ones."""
    twin = copy.deepcopy(model, {id(parameter): parameter for parameter in model.parameters()})
    for path, layer in list(twin.named_modules()):
        if isinstance(layer, nn.RNNBase):
            replacement = ModuleValidator.FIXERS[type(layer)](layer)
            for inner, name in replacement.old_to_new.items():
                *owners, leaf = inner.split(".")
                setattr(functools.reduce(getattr, owners, replacement), leaf, getattr(layer, name))
                replacement.register_parameter(name, getattr(layer, name))
            twin.set_submodule(path, replacement)
    return twin.train()
