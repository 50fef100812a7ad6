"""An order is the set of replies that a job needs for one task. It tracks which are stored, missing or failed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from phrasemill.core.errors import CannotProceed, Unavailable
from phrasemill.synthesis import markup
from phrasemill.synthesis.budget import Budget, Tally
from phrasemill.synthesis.replies import ReplyStore, Stored
from phrasemill.synthesis.tasks import Failure, Reply, Request, Task

MIN_FAILURES = 8
"""From this many failures in a row, or replies cut at the token cap, single sources are no longer blamed."""
_MOST_REFUSED = 0.5

Progress = Callable[[int, int, str, str], None]
"""Takes what is done, the total, their unit and a note. It raises if the job is cancelled."""


@dataclass
class OrderContext:
    """The state that all orders of one job use: the reply cache, the budget, the limits on failures and the counts."""

    store: ReplyStore
    budget: Budget
    progress: Progress
    buyer: int = -1
    """The number that marks the replies that this job pays for. It is -1 for an estimate."""
    max_failed: float = 1.0
    min_yield: float = 0.0
    reused: int = 0
    expected: Tally = field(default_factory=Tally)


class Order:
    def __init__(self, context: OrderContext, task: Task, wanted: Callable[[], Iterable[tuple[str, int]]]) -> None:
        """`wanted` gives each source with a sample number, as often as it is called."""
        self.context, self.task, self._wanted = context, task, wanted
        self.store, self.budget = context.store, context.budget
        self.total = self.done = self._cut = self._failed = self._refused = 0
        self._asked_before = self._done_before = 0
        self.failures_in_a_row = 0
        self._last_failure: Failure | None = None

    def next_round(self, wanted: Callable[[], Iterable[tuple[str, int]]]) -> "Order":
        """An order whose losses count with this one's. By itself, a late round is small and has only hard sources."""
        order = Order(self.context, self.task, wanted)
        order._asked_before, order._done_before = self._asked_before + self.total, self._done_before + self.done
        order._cut, order._failed, order._refused = self._cut, self._failed, self._refused
        return order

    def survey(self, *, batched: bool = False) -> None:
        """Count what is stored and estimate the rest. What this job bought on earlier tries counts as spent."""
        for request in self.requests():
            self.total += 1
            if (stored := self.stored(request)) is None:
                self.context.expected.add(*self.task.likely_tokens(request.source), batched)
            else:
                self.done += 1
                self._cut += self.is_lost_to_the_cap(stored.reply)
                if stored.buyer == self.context.buyer:
                    self.budget.charge(*stored.reply[2:], batched=stored.batched)
                else:
                    self.context.reused += 1
            if not self.total % 4096:
                self.context.progress(self.total, 0, "requests", "looking for stored replies")

    def requests(self) -> Iterator[Request]:
        return (self.task.request(source, sample) for source, sample in self._wanted())

    def is_lost_to_the_cap(self, reply: Reply) -> bool:
        """Whether the token cap made a reply useless. A cut rewrite is; a cut list of sources keeps its first lines."""
        return reply.finish == "length" and (self.task.rewriting or not markup.remove(reply.text))

    def stored(self, request: Request) -> Stored | None:
        return self.store.get(request.key, self.task.max_tokens)

    def missing(self) -> Iterator[Request]:
        """The requests that have no reply, and have not failed in this run."""
        for request in self.requests():
            if self.stored(request) is None and not (self._last_failure and self.store.failure(request.key)):
                yield request

    def deliver(self, key: bytes, reply: Reply, *, batch_cap: int | None = None) -> None:
        """Store a reply and count its cost. A batch's reply comes with the token cap that the batch was sent with."""
        batched = batch_cap is not None
        self.store.put(key, Stored(reply, batch_cap or self.task.max_tokens, self.context.buyer, batched))
        self.budget.charge(reply.input_tokens, reply.output_tokens, batched=batched)
        self.done, self.failures_in_a_row = min(self.done + 1, self.total), 0
        self._cut += self.is_lost_to_the_cap(reply)

    def fail(self, key: bytes, failure: Failure) -> None:
        """Give up on one request for this run."""
        self.store.put_failure(key, failure)
        self._last_failure = failure
        self._failed += failure.kind == "failed"
        self._refused += failure.kind == "bad_request"
        self.failures_in_a_row += failure.kind == "bad_request" or self.context.max_failed < 1

    def teacher_may_be_failing(self, *, finished: bool = False) -> bool:
        """Whether so many requests have failed that the teacher may be at fault, and not their sources."""
        if finished:
            return self._failed + self._refused > self.context.max_failed * (self._asked_before + self.total)
        return self.failures_in_a_row >= MIN_FAILURES

    def check(self, *, finished: bool = False) -> None:
        """Raise if too much is lost for the run to go on, or to count as a success."""
        context, total, done = self.context, self._asked_before + self.total, self._done_before + self.done
        if self._cut >= MIN_FAILURES and self._cut > (1 - context.min_yield) * max(done, self._cut):
            raise CannotProceed(
                f"{self._cut:,} of {done:,} replies were cut at the token cap, which counts a model's reasoning "
                f"too; raise max_tokens, as to {max(4096, 4 * self.task.max_tokens)}, or lower reasoning_effort",
                "REPLIES_CUT",
            )
        if (failure := self._last_failure) is None:
            return
        rest = "or set max_failed=1 to finish without them"
        if self._failed > context.max_failed * total and (finished or self._failed >= MIN_FAILURES):
            problem = f"{self._failed:,} requests ran out of tries ({failure.summary})"
            raise Unavailable(f"{problem}; {self}; run this again to send the rest, {rest}", "TEACHER_FAILING")
        if finished and self._refused and not done:
            fix = "check the model's name, the prompt and the settings"
            raise CannotProceed(f"the teacher refuses every request ({failure.summary}); {fix}", "BAD_REQUESTS")
        if finished and self._refused > max(_MOST_REFUSED, context.max_failed) * total:
            problem = f"the teacher refused {self._refused:,} requests ({failure.summary})"
            raise CannotProceed(f"{problem}; {self}; choose another teacher, {rest}", "BAD_REQUESTS")

    def __str__(self) -> str:
        return f"{self._done_before + self.done:,} of {self._asked_before + self.total:,} replies are stored"

    def report(self, note: str = "") -> None:
        self.context.progress(self.done, self.total, "replies", ", ".join(filter(None, [str(self.budget), note])))
