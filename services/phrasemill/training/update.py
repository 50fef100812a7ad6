"""One optimiser step (AdamW), with gradient accumulation and data parallelism, and the learning-rate schedule."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from phrasemill.nn import devices
from phrasemill.nn.batch import Integers, to_device
from phrasemill.nn.model import Model
from phrasemill.training import order
from phrasemill.training.loss import summed_loss
from phrasemill.training.sampled_softmax import CandidateSampler
from phrasemill.training.shards import Examples
from phrasemill.v1.training_options_pb2 import TrainingOptions


class Updater:
    def __init__(self, model: Model, options: TrainingOptions) -> None:
        self.rank, self.ranks = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
        self._options, self._device = options, model.device
        self._dtype = devices.choose_precision(options.precision, model.device)
        self._pads, self._vocabulary = model.pads, model.shape.vocabulary
        can_sample = model.scores_candidates and not options.compile and self._vocabulary > 2 * options.softmax_samples
        self._softmax_samples = options.softmax_samples if can_sample else 0
        self._sampler: CandidateSampler | None = None
        if options.freeze_embeddings:
            model.embeddings().requires_grad_(False)
        self._parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        if options.compile:
            # A CUDA graph writes each gradient to the same place, so it cannot add up the parts of an update.
            graphs = model.device.type == "cuda" and options.accumulate == 1
            model.compile_training("reduce-overhead" if graphs else "default")
        self._network: nn.Module = model
        if self.ranks > 1:
            self._network = DistributedDataParallel(model, broadcast_buffers=False, gradient_as_bucket_view=True)
        groups = [
            {"params": [each for each in self._parameters if each.ndim > 1], "weight_decay": options.weight_decay},
            {"params": [each for each in self._parameters if each.ndim <= 1], "weight_decay": 0},
        ]
        self.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    def batches(self, examples: Examples, start: order.Cursor) -> Iterator[tuple[Integers, order.Cursor]]:
        return order.batches(examples, self._options.batch_tokens, self._pads, self._options.seed, start)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.bfloat16, enabled=self._dtype == torch.bfloat16)

    def __call__(self, examples: Examples, chosen: Integers, step: int) -> Tensor:
        """Make update number `step`, from 1. Returns this rank's loss a token, or NaN if the gradient is not finite."""
        loss = self.find_gradient(examples, chosen, step)
        norm = nn.utils.get_total_norm([each.grad for each in self._parameters if each.grad is not None])
        if clip := self._options.clip:
            # The fused kernel divides by this as it goes, which saves a pass over the gradients.
            self.optimizer.grad_scale = (norm / clip).clamp(min=1)  # type: ignore[attr-defined]
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate(step, self._options)
        self.optimizer.step()
        self.optimizer.zero_grad()
        total: Tensor = loss + 0 * norm
        return total

    def find_gradient(self, examples: Examples, chosen: Integers, step: int) -> Tensor:
        """Backpropagate this rank's part of the batch. The loss is divided by the token count of all ranks."""
        options = self._options
        # Dropout follows from the step, so a checkpoint needs no random state.
        seed = int(np.random.SeedSequence((options.seed, step, self.rank)).generate_state(1)[0])
        (torch.cuda.manual_seed if self._device.type == "cuda" else torch.default_generator.manual_seed)(seed)
        if options.compile:
            torch.compiler.cudagraph_mark_step_begin()
        tokens = examples.lengths(chosen)[1]
        mine, total = chosen[self.rank :: self.ranks], torch.zeros((), device=self._device)
        parts = np.array_split(mine, max(1, min(options.accumulate, len(mine))))
        for number, part in enumerate(parts, 1):
            # A rank without examples must still join the others' reduction, so it adds a gradient of zero.
            weight = self.ranks / int(tokens.sum()) if len(part) else 0
            part = part if len(part) else chosen[:1]
            network = self._network
            with (
                network.no_sync()
                if isinstance(network, DistributedDataParallel) and number < len(parts)
                else nullcontext()
            ):
                loss = self._loss(examples, np.tile(part, 2) if options.r_drop else part)
                (loss * weight).backward()
            total += loss.detach() * bool(weight)
        return total / max(1, int(tokens[self.rank :: self.ranks].sum()))

    def _loss(self, examples: Examples, chosen: Integers) -> Tensor:
        options, batch = self._options, examples.batch(chosen, self._device)
        if self._softmax_samples and self._sampler is None:
            self._sampler = CandidateSampler(
                examples.token_counts(self._vocabulary), self._softmax_samples, self._device
            )
        candidates = self._sampler.draw(batch.labels) if self._sampler else None
        with self.autocast():
            scores = self._network(replace(batch, candidates=candidates.tokens) if candidates else batch)
        scores, labels = (scores + candidates.corrections, candidates.labels) if candidates else (scores, batch.labels)
        if (is_stand_in := examples.stand_ins(chosen)) is not None and options.mask_stand_ins:
            taught = to_device(np.flatnonzero(~is_stand_in), self._device)
            scores, labels = scores[taught], labels[taught]
        return summed_loss(scores, labels, options.label_smoothing, options.r_drop)


def learning_rate(step: int, options: TrainingOptions) -> float:
    warmup = options.warmup_steps
    if step <= warmup:
        return options.learning_rate * step / warmup
    if options.schedule == "linear":
        return options.learning_rate * (options.steps - step + 1) / (options.steps - warmup)
    return options.learning_rate * (math.sqrt(max(warmup, 1) / step) if options.schedule == "inverse_sqrt" else 1)
