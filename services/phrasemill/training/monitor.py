"""What people see of a run: its progress in the job, and its curves in TensorBoard."""

from tensorboardX import SummaryWriter

from phrasemill.training.workspace import Workspace
from phrasemill.v1.training_result_pb2 import Evaluation, TrainingResult


class Monitor:
    def __init__(self, workspace: Workspace, result: TrainingResult, active: bool) -> None:
        self._workspace, self._result, self._curves = workspace, result, None
        if active:
            folder = workspace.store.curves / workspace.name
            self._curves = SummaryWriter(str(folder), purge_step=result.steps + 1, flush_secs=5)

    def updated(self, loss: float) -> None:
        if self._curves is None:
            return
        result, steps = self._result, self._result.options.steps
        speed = result.tokens_seen / result.seconds
        minutes, seconds = divmod(round((steps - result.steps) * result.seconds / result.steps), 60)
        note = f"loss {loss:.2f}, {speed:,.0f} tokens/s, {minutes}:{seconds:02} left"
        self._workspace.report(result.steps, steps, "steps", note)
        self._curves.add_scalar("train/loss", loss, result.steps)
        self._curves.add_scalar("train/tokens_per_second", speed, result.steps)

    def evaluated(self, point: Evaluation) -> None:
        if self._curves and point.HasField("dev_loss"):
            self._curves.add_scalar("dev/nats_per_token", point.dev_loss.per_token, point.step)
            self._curves.add_scalar("dev/nats_per_character", point.dev_loss.per_character, point.step)

    def close(self) -> None:
        if self._curves:
            self._curves.close()
