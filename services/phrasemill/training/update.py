"""One optimiser step (AdamW), with gradient accumulation and data parallelism, and the learning-rate schedule."""

import math
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from phrasemill.nn import devices
from phrasemill.nn.batch import Integers
from phrasemill.nn.model import Model
from phrasemill.training import order
from phrasemill.training.loss import summed_loss
from phrasemill.training.shards import Examples
from phrasemill.v1.training_options_pb2 import TrainingOptions


class Updater:
    def __init__(self, model: Model, options: TrainingOptions) -> None:
        self.rank, self.ranks = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
        self._options, self._device = options, model.device
        self._dtype = devices.choose_precision(options.precision, model.device)
        self._pads = model.pads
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
            batch = examples.batch(np.tile(part, 2) if options.r_drop else part, self._device)
            network = self._network
            with (
                network.no_sync()
                if isinstance(network, DistributedDataParallel) and number < len(parts)
                else nullcontext()
            ):
                with self.autocast():
                    scores = network(batch)
                loss = summed_loss(scores, batch.labels, options.label_smoothing, options.r_drop)
                del scores
                (loss * weight).backward()
            total += loss.detach() * bool(weight)
        return total / max(1, int(tokens[self.rank :: self.ranks].sum()))


def learning_rate(step: int, options: TrainingOptions) -> float:
    warmup = options.warmup_steps
    if step <= warmup:
        return options.learning_rate * step / warmup
    if options.schedule == "linear":
        return options.learning_rate * (options.steps - step + 1) / (options.steps - warmup)
    return options.learning_rate * (math.sqrt(max(warmup, 1) / step) if options.schedule == "inverse_sqrt" else 1)
