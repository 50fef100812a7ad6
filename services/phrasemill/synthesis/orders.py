"""An order: the replies that a job wants for one task. Teachers take requests from it and hand back what comes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from phrasemill.core.errors import CannotProceed, Unavailable
from phrasemill.synthesis.budget import Budget, Tally
from phrasemill.synthesis.replies import ReplyStore, Stored
from phrasemill.synthesis.tasks import Failure, Reply, Request, Task

FAILURES_IN_A_ROW = 20

Progress = Callable[[int, int, str, str], None]
"""Takes what is done, the total, their unit and a note. It raises if the job is cancelled."""


@dataclass
class Account:
    """What the orders of one job share."""

    store: ReplyStore
    budget: Budget
    progress: Progress
    buyer: int = -1
    """Names the job in the replies that it buys. An estimate is no job."""
    max_failed: float = 1.0
    reused: int = 0
    expected: Tally = field(default_factory=Tally)


class Order:
    def __init__(self, account: Account, task: Task, wanted: Callable[[], Iterable[tuple[str, int]]]) -> None:
        """`wanted` gives each source with a sample number, as often as it is called."""
        self.account, self.task, self._wanted = account, task, wanted
        self.store, self.budget = account.store, account.budget
        self.total = self.done = self._failed = self._in_a_row = 0
        self._last_failure: Failure | None = None

    def survey(self, *, batched: bool = False) -> None:
        """Count what is stored and estimate the rest. What this job bought on earlier tries counts as spent."""
        with self.store.together():
            for source, sample in self._wanted():
                self.total += 1
                if (stored := self.stored(self.task.request(source, sample))) is None:
                    self.account.expected.add(*self.task.likely_tokens(source), batched)
                else:
                    self.done += 1
                    if stored.buyer == self.account.buyer:
                        self.budget.charge(*stored.reply[2:], batched=stored.batched)
                    else:
                        self.account.reused += 1
                if not self.total % 4096:
                    self.account.progress(self.total, 0, "requests", "looking for stored replies")

    def stored(self, request: Request) -> Stored | None:
        return self.store.get(request.key, self.task.max_tokens)

    def missing(self) -> Iterator[Request]:
        """The requests that have no reply, and have not failed in this run."""
        for source, sample in self._wanted():
            request = self.task.request(source, sample)
            if self.stored(request) is None and not (self._last_failure and self.store.failure(request.key)):
                yield request

    def deliver(self, key: bytes, reply: Reply, *, batch_cap: int | None = None) -> None:
        """Store a reply and count its cost. A batch's reply comes with the token cap that the batch was sent with."""
        batched = batch_cap is not None
        self.store.put(key, Stored(reply, batch_cap or self.task.max_tokens, self.account.buyer, batched))
        self.budget.charge(reply.input_tokens, reply.output_tokens, batched=batched)
        self.done, self._in_a_row = min(self.done + 1, self.total), 0

    def fail(self, key: bytes, failure: Failure) -> None:
        """Give up on one request for this run."""
        self.store.put_failure(key, failure)
        self._last_failure = failure
        self._failed += failure.kind == "failed"
        # Once the task is known to work, a bad request is its source's fault, and a rerun meets many in a row.
        self._in_a_row += failure.kind == "failed" or not self.done

    def check(self, *, finished: bool = False) -> None:
        """Raise if so much has failed that the fault is not with single sources."""
        if (failure := self._last_failure) is None:
            return
        hopeless = self._in_a_row >= FAILURES_IN_A_ROW and self.account.max_failed < 1
        if failure.kind == "bad_request" and not self.done and (hopeless or finished):
            fix = "check the model's name, the prompt and the settings"
            raise CannotProceed(f"the teacher refuses every request ({failure.summary}); {fix}", "BAD_REQUESTS")
        if hopeless or (finished and self._failed > self.account.max_failed * self.total):
            raise Unavailable(
                f"{self._failed:,} requests ran out of tries ({failure.summary}); {self.done:,} of {self.total:,} "
                "replies are stored; run this again to send the rest, or set max_failed=1 to finish without them",
                "TEACHER_FAILING",
            )

    def report(self, note: str = "") -> None:
        self.account.progress(self.done, self.total, "replies", ", ".join(filter(None, [str(self.budget), note])))
