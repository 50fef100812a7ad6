"""Reports a training's progress to its job, and its loss curves to TensorBoard.

The losses of a run with differential privacy have no noise, so neither shows them.
"""

from tensorboardX import SummaryWriter

from phrasemill.core.workspace import Workspace
from phrasemill.v1.training_result_pb2 import Evaluation, TrainingResult


class Monitor:
    def __init__(self, workspace: Workspace, result: TrainingResult, active: bool) -> None:
        self._workspace, self._result, self._curves = workspace, result, None
        self._is_active = active
        if active and not result.privacy.HasField("guarantee"):
            folder = workspace.store.curves / workspace.name
            self._curves = SummaryWriter(str(folder), purge_step=result.steps + 1, flush_secs=5)

    def updated(self, loss: float) -> None:
        if not self._is_active:
            return
        result, steps = self._result, self._result.options.steps
        speed = result.tokens_seen / result.seconds
        minutes, seconds = divmod(round((steps - result.steps) * result.seconds / result.steps), 60)
        note = f"{minutes}:{seconds:02} left"
        if self._curves:
            note = f"loss {loss:.2f}, {speed:,.0f} tokens/s, {note}"
            self._curves.add_scalar("train/loss", loss, result.steps)
            self._curves.add_scalar("train/tokens_per_second", speed, result.steps)
        self._workspace.report(result.steps, steps, "steps", note)

    def evaluated(self, point: Evaluation) -> None:
        if self._curves and point.HasField("dev_loss"):
            self._curves.add_scalar("dev/nats_per_token", point.dev_loss.per_token, point.step)
            self._curves.add_scalar("dev/nats_per_character", point.dev_loss.per_character, point.step)

    def close(self) -> None:
        if self._curves:
            self._curves.close()
