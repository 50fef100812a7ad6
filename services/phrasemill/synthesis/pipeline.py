"""Runs a synthesis job: gather the sources, ask the LLM for the rewrites that are not cached, filter, and publish."""

import functools
import hashlib
import itertools
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager

from filelock import FileLock, Timeout

from phrasemill.core import corpus, settings
from phrasemill.core.errors import CannotProceed, InvalidInput
from phrasemill.core.store import Store
from phrasemill.synthesis import authoring, prompts, sources, teachers
from phrasemill.synthesis.budget import Budget
from phrasemill.synthesis.orders import Order, OrderContext, Progress
from phrasemill.synthesis.replies import ReplyStore
from phrasemill.synthesis.selection import Judge, Selection
from phrasemill.synthesis.sources import Sources
from phrasemill.synthesis.tasks import Task
from phrasemill.text.faithfulness import verbatim
from phrasemill.v1.synthesis_pb2 import EstimateSynthesisResponse, SynthesisOptions
from phrasemill.v1.synthesis_result_pb2 import SynthesisResult

REJECTS_FILE = "rejects.jsonl"
_FIRST_ROUND = 40
_MAX_FRUITLESS_REQUESTS = 10
_TYPICAL_SOURCE = "x" * 70


class Synthesis:
    def __init__(self, store: Store, input_id: str, options: SynthesisOptions, *, served: bool = False) -> None:
        """Check all that can be checked before any work."""
        if bool(input_id) == bool(options.write_sources):
            raise InvalidInput("give either a file of sources or write_sources=N", "INVALID_OPTION")
        if options.min_rewrites > (options.count or options.rewrites):
            raise InvalidInput("min_rewrites must be at most rewrites, or count if it is set", "INVALID_OPTION")
        if options.max_tries and not 0 < options.count <= options.max_tries:
            raise InvalidInput("max_tries needs count, and must be at least as large", "INVALID_OPTION")
        if options.preset and options.HasField("prompt"):
            raise InvalidInput("give either a preset or a prompt", "INVALID_OPTION")
        if input_id:
            store.get(input_id, *sources.KINDS)
        self._store, self._input_id, self._options = store, input_id, options
        own = prompts.parse(options.prompt) if options.HasField("prompt") else None
        asking = prompts.parse(options.source_prompt) if options.source_prompt else prompts.preset("write_sources")
        self._teacher = teacher = teachers.choose(options, served=served)
        if teacher.remote and input_id and sources.is_log(store.get(input_id)):
            raise CannotProceed(
                "a query log is not sent to another machine's LLM; use a local teacher or, if the log is public, "
                "save it with `phrasemill data save` and give that file",
                "PRIVATE_LOG",
            )
        self._budget = Budget(options, remote=teacher.remote)
        prompt = own or prompts.preset(options.preset or teacher.preset)
        self._rewriting = Task(teacher.identity, prompt, teacher.settings, options.max_tokens)
        longest = options.max_tokens + authoring.TOKENS_A_REPLY
        self._writing = Task(teacher.identity, asking, teacher.settings, longest, rewriting=False)
        self.key = self._rewriting.id + self._writing.id
        """What decides the result, beside the request."""

    def estimate(self, progress: Progress) -> EstimateSynthesisResponse:
        options, budget = self._options, self._budget
        with self._opened(progress) as (context, found):
            if options.write_sources:
                self._write_sources(context, found, buy=False)
            else:
                self._read_sources(found, progress)
            self._first_order(context, found, buy=False)
            if unwritten := max(0, min(options.write_sources, options.max_sources or math.inf) - found.count):
                tokens = self._rewriting.likely_tokens(_TYPICAL_SOURCE)
                context.expected.add(*tokens, options.batch, times=int(unwritten) * len(rounds(options)[0]))
            return EstimateSynthesisResponse(
                teacher=self._teacher.name,
                sources=found.count + int(unwritten),
                stored=context.reused,
                expected=budget.report(context.expected),
                cap_tokens=budget.cap_tokens,
                cap_cost=budget.cap_cost,
                readings=found.readings,
                most_replies=(found.count + int(unwritten)) * rounds(options)[-1].stop if options.count else 0,
            )

    def run(self, job_id: str, progress: Progress) -> SynthesisResult:
        buy = not self._options.stored_only
        with self._opened(progress) as (context, found):
            context.buyer = int.from_bytes(hashlib.sha256(job_id.encode()).digest()[:6])
            if self._options.write_sources:
                self._write_sources(context, found, buy=buy)
            else:
                self._read_sources(found, progress)
            if not found.count:
                raise CannotProceed("no written source is stored; run this without stored_only", "NO_SOURCES")
            order = first = self._first_order(context, found, buy=buy)
            judge = Judge(first, found, self._options)
            for samples in rounds(self._options)[1:]:
                judge.settle(samples.start)
                order = self._fill(order.next_round(functools.partial(found.wanted, samples)), buy=buy)
            return self._publish(first, found, judge)

    @contextmanager
    def _opened(self, progress: Progress) -> Iterator[tuple[OrderContext, Sources]]:
        # A teacher mangles Rasa's `[two](size)`, so it gets `two`. Without `count`, replies stay keyed by the source.
        spoken = verbatim.unmarked if self._options.count else str
        with (
            self._store.draft() as scratch,
            closing(ReplyStore(settings.home("replies"))) as replies,
            closing(Sources(scratch, self._options.max_source_chars, spoken)) as found,
        ):
            max_failed, min_yield = self._options.max_failed, self._options.min_yield
            yield OrderContext(replies, self._budget, progress, max_failed=max_failed, min_yield=min_yield), found

    def _read_sources(self, found: Sources, progress: Progress) -> None:
        texts = sources.read(self._store, self._input_id, self._options.read, found.readings.append)
        for number, text in enumerate(texts, 1):
            found.add(text)
            if not number % 4096:
                progress(number, 0, "sources", "reading")
        if not found.count:
            counts = ", ".join(f"{count:,} {reason}" for reason, count in found.skipped.items()) or "it has no rows"
            raise InvalidInput(f"the input has no source to rewrite ({counts}); check the file", "NO_SOURCES")

    def _write_sources(self, context: OrderContext, found: Sources, *, buy: bool) -> None:
        """Ask in rounds, the first of them small, until there are enough sentences or almost none is new."""
        goal, start, fruitless = self._options.write_sources, 0, 0
        while (before := found.count) < goal:
            needed = math.ceil((goal - before) / authoring.SENTENCES_A_REPLY)
            stop = start + (min(needed, max(_FIRST_ROUND, 50 * start)) if buy else needed)
            wanted = functools.partial(authoring.requests, self._options.topics, start, stop)
            order = self._fill(Order(context, self._writing, wanted), buy=buy)
            for topic, sample in wanted():
                stored = order.stored(self._writing.request(topic, sample))
                for text in authoring.sentences(stored.reply) if stored else ():
                    if found.count < goal:
                        found.add(text)
            fruitless = fruitless + order.total if found.count - before < order.total else 0
            if not buy and (order.done < order.total or fruitless >= _MAX_FRUITLESS_REQUESTS):
                return
            if fruitless >= _MAX_FRUITLESS_REQUESTS and found.count < goal:
                raise CannotProceed(
                    f"the teacher wrote only {found.count:,} distinct sentences of the {goal:,} asked for; "
                    "lower write_sources, add topics or change source_prompt",
                    "TOO_FEW_SOURCES",
                )
            start = stop

    def _first_order(self, context: OrderContext, found: Sources, *, buy: bool) -> Order:
        if self._options.max_sources:
            found.draw(self._options.max_sources, self._options.seed)
        return self._fill(Order(context, self._rewriting, lambda: found.wanted(rounds(self._options)[0])), buy=buy)

    def _fill(self, order: Order, *, buy: bool) -> Order:
        if not buy:
            order.survey(batched=self._options.batch)
            return order
        with _sole_buyer(order):
            order.survey(batched=self._options.batch)
            if order.done < order.total:
                order.report(f"about {order.context.expected.tokens:,} expected")
                order.check()
                self._teacher.fill(order)
                order.check(finished=True)
        return order

    def _check_yield(self, order: Order, selection: Selection, rows: int, sources: int) -> None:
        """Fail if the filters left so little that training on it would pass for training on the corpus."""
        answered_sources = sources * order.done / order.total
        if rows >= max(1, math.floor(self._options.min_yield * answered_sources)):
            return
        ((reason, count),) = selection.rejected.most_common(1)
        detail = next(sample.detail for sample in selection.samples if sample.reason == reason)
        fix = detail if reason in ("truncated", "meaning", "too_few") else "change the prompt or the filters"
        why = f"{count:,} of {selection.kept + selection.rejected.total():,} were rejected as {reason} ({fix})"
        if not rows:
            raise CannotProceed(f"no rewrite was kept; {why}", "NOTHING_KEPT")
        problem = f"only {rows:,} of {sources:,} sources kept a rewrite"
        raise CannotProceed(f"{problem}; {why}; to use so few, set min_yield=0", "TOO_FEW_KEPT")

    def _publish(self, order: Order, found: Sources, judge: Judge) -> SynthesisResult:
        store, inputs = self._store, filter(None, [self._input_id])
        with store.draft() as kept, store.draft() as lost:
            with (lost / REJECTS_FILE).open("w", encoding="utf-8") as rejects:
                selection = Selection(self._options, rejects)
                judged = judge.groups(rounds(self._options)[-1].stop)
                rows = corpus.write_groups(kept / corpus.FILE, selection.groups(judged))
            self._check_yield(order, selection, rows, found.count)
            made = store.publish(kept, corpus.GROUPS, inputs=inputs, options=self._options, counts={"rows": rows})
            return SynthesisResult(
                corpus=made,
                rejects=store.publish(lost, "rejects", inputs=[made.id], counts={"rows": selection.rejected.total()}),
                sources=found.count,
                groups=rows,
                kept=selection.kept,
                rejected=selection.rejected,
                skipped=found.skipped,
                unanswered=selection.unanswered,
                reused=order.context.reused,
                spend=self._budget.report(self._budget.spent),
                teacher=self._teacher.name,
                samples=selection.samples,
            )


def rounds(options: SynthesisOptions) -> list[range]:
    """The sample numbers that each round requests. With `count`, each brings the total up by half."""
    if not options.count:
        return [range(options.rewrites)]
    ends, most = [options.count], options.max_tries or 5 * options.count + 5
    while len(ends) == 1 or ends[-1] < most:
        ends.append(min(most, math.ceil(1.5 * ends[-1])))
    return [range(start, stop) for start, stop in itertools.pairwise([0, *ends[1:]])]


@contextmanager
def _sole_buyer(order: Order) -> Iterator[None]:
    """Lock the order's task, so that two jobs do not both pay for the sources that they have in common."""
    lock = FileLock(order.store.folder / f"{order.task.id}.lock")
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            order.context.progress(0, 0, "", "waiting for another job with the same teacher and prompt")
    try:
        yield
    finally:
        lock.release()
