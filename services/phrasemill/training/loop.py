"""The training loop: update, evaluate, checkpoint, and choose the best weights. Every stage and launcher uses it."""

import math
import statistics
import time

import numpy as np
import torch
import torch.distributed as dist

from phrasemill.core.errors import CannotProceed
from phrasemill.core.options import build
from phrasemill.core.workspace import Workspace
from phrasemill.nn.model import Model
from phrasemill.training import order, schedule
from phrasemill.training.checkpoints import Checkpoints, LoopState
from phrasemill.training.loss import summed_loss
from phrasemill.training.monitor import Monitor
from phrasemill.training.shards import Examples
from phrasemill.training.update import Updater
from phrasemill.v1.training_result_pb2 import Evaluation, Loss, TrainingResult

_REPORT_SECONDS = 0.5
_RETIME_STEPS = 4
"""With `minutes`, the number of updates is estimated anew after every so many."""
_CHECKPOINT_SHARE = 0.05
"""Checkpoints are spaced so that writing them takes at most about this share of the time."""


class Loop:
    def __init__(
        self,
        model: Model,
        examples: Examples,
        dev: Examples | None,
        plan: TrainingResult,
        workspace: Workspace,
        update: Updater,
    ) -> None:
        """`dev` is the validation set, whose loss chooses the final weights."""
        self._model, self._examples, self._dev, self._options, self._update = model, examples, dev, plan.options, update
        self._planned = build(type(plan.options), plan.options)
        self._checkpoints = Checkpoints(workspace, model, update.optimizer)
        if (restored := self._checkpoints.restore()) is None:
            model.observe(examples.in_order(model.device))
        self._state = restored or LoopState(plan)
        self._result = self._state.result
        self.is_leader = self._update.rank == 0
        self._monitor = Monitor(workspace, self._result, self.is_leader)
        self._unread_losses: list[torch.Tensor] = []

    def run(self) -> TrainingResult:
        """Train until the last step or until patience runs out, and leave the chosen weights in the model."""
        options, result, model = self._options, self._result, self._model
        batches = self._update.batches(self._examples, self._state.cursor)
        next_checkpoint = time.monotonic() + options.checkpoint_seconds
        self._since = time.monotonic()
        model.train()
        self._fit_to_minutes()
        while not self._is_finished():
            chosen, self._state.cursor = next(batches)
            result.steps += 1
            self._unread_losses.append(self._update(self._examples, chosen, result.steps))
            result.examples_seen += len(chosen)
            result.tokens_seen += int(np.sum(self._examples.lengths(chosen)))
            evaluating = result.steps % options.evaluate_every == 0 or result.steps == options.steps
            checkpointing = self.is_leader and time.monotonic() >= next_checkpoint
            retiming = options.HasField("minutes") and result.steps % _RETIME_STEPS == 0
            if not (evaluating or checkpointing or retiming or time.monotonic() - self._since > _REPORT_SECONDS):
                continue
            self._read_losses(check_weights=evaluating or checkpointing)
            if evaluating:
                self._evaluate()
            if retiming and not self._is_finished():
                self._fit_to_minutes()
            if checkpointing and not self._is_finished():
                began = time.monotonic()
                self._checkpoints.save(self._state, self._best_steps())
                pause = (time.monotonic() - began) / _CHECKPOINT_SHARE if options.checkpoint_seconds else 0
                next_checkpoint = time.monotonic() + max(options.checkpoint_seconds, pause)
            self._since = time.monotonic()
        self._choose_weights()
        self._monitor.close()
        return result

    def _fit_to_minutes(self) -> None:
        result = self._result
        if not (self._options.HasField("minutes") and result.steps):
            return
        seconds = torch.tensor(result.seconds, dtype=torch.float64, device=self._model.device)
        if self._update.ranks > 1:
            dist.broadcast(seconds, 0)  # Every rank must stop at the same step.
        for options in (self._options, result.options):  # After a resume, they are two messages.
            schedule.fit_to_minutes(options, self._planned, result.steps, seconds.item())

    def _is_finished(self) -> bool:
        result, patience = self._result, self._options.patience
        if result.steps >= self._options.steps:
            return True
        best = self._best_steps() if patience and self._dev else None
        return bool(best and sum(point.step > best[0] for point in result.curve) >= patience)

    def _read_losses(self, check_weights: bool) -> None:
        """Copy the losses from the device and check that they are finite. That waits for the GPU, so it is rare."""
        losses = torch.stack(self._unread_losses).tolist()
        self._unread_losses.clear()
        self._result.seconds += time.monotonic() - self._since
        size = torch.nn.utils.get_total_norm(self._model.parameters()).item() if check_weights else 0
        if not all(map(math.isfinite, [size, *losses])):
            message = f"the loss or the weights were not finite by step {self._result.steps}; lower learning_rate"
            raise CannotProceed(message, "NOT_FINITE")
        self._state.losses += losses
        self._monitor.updated(statistics.fmean(losses))

    def _evaluate(self) -> None:
        step = self._result.steps
        train_loss = statistics.fmean(self._state.losses)
        point = Evaluation(step=step, train_loss=train_loss, dev_loss=self.loss_on(self._dev))
        self._state.losses.clear()
        self._result.curve.append(point)
        self._monitor.evaluated(point)
        best = self._best_steps()
        is_the_result = best == [step] and (step == self._options.steps or not self._dev)
        if self.is_leader and step in best and not is_the_result:
            self._checkpoints.keep(step, best)

    def _best_steps(self) -> list[int]:
        """The evaluations to choose from, best first.

        Without a dev corpus there is only the last, since nothing could show that an average does better.
        """
        ranked = sorted(self._result.curve, key=lambda point: (point.dev_loss.per_token, -point.step))
        return [point.step for point in ranked[: self._options.average if self._dev else 1]]

    def _choose_weights(self) -> None:
        result, best = self._result, self._best_steps()
        loss = next(point.dev_loss for point in result.curve if point.step == best[0]) if self._dev else None
        if self._update.ranks > 1:
            dist.barrier()  # The leader has written the weights.
        chosen = best[:1]
        if len(best) > 1:
            self._checkpoints.load_average(best)
            averaged = self.loss_on(self._dev)
            if averaged and loss and averaged.per_token < loss.per_token:
                chosen, loss = sorted(best), averaged
        if len(chosen) == 1 and best != [result.steps]:
            self._checkpoints.load_average(chosen)
        result.chosen_steps.extend(chosen)
        if loss is not None:
            result.dev_loss.CopyFrom(loss)

    @torch.no_grad()
    def loss_on(self, dev: Examples | None) -> Loss | None:
        if dev is None:
            return None
        options, model, update = self._options, self._model.eval(), self._update
        chosen = order.shuffled(np.arange(min(len(dev), options.dev_examples)), len(dev), (0,))
        total = torch.zeros((), dtype=torch.float64, device=model.device)
        tokens = max(1, options.batch_tokens // (options.accumulate * update.ranks))
        with update.autocast():
            for part in order.cut(dev, chosen, tokens, by_length=True)[update.rank :: update.ranks]:
                batch = dev.batch(part, model.device)
                total += summed_loss(model(batch), batch.labels)
        if update.ranks > 1:
            dist.all_reduce(total)
        model.train()
        nats = total.item()
        return Loss(per_token=nats / dev.lengths(chosen)[1].sum(), per_character=nats / dev.characters(chosen))
