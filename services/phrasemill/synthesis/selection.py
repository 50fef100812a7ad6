"""Selects the rewrites to keep, by their form and the check of faithfulness, and records why others were rejected."""

import functools
import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, TextIO

from phrasemill.synthesis import filters, variety
from phrasemill.synthesis.filters import Text
from phrasemill.synthesis.orders import Order
from phrasemill.synthesis.sources import Sources
from phrasemill.text.faithfulness import verbatim
from phrasemill.v1.synthesis_pb2 import SynthesisOptions
from phrasemill.v1.synthesis_result_pb2 import SynthesisSample

if TYPE_CHECKING:
    from phrasemill.text.faithfulness.check import Check

_SOURCES_AT_ONCE = 256
_KEPT_SAMPLES = 5
_SAMPLE_CHARS = 1000
_NO_REPLY = ("bad_request", "failed", "not_bought")
_FAITHFUL = ("", "")


@dataclass(slots=True)
class Candidate:
    row: int
    source: Text
    rewrite: Text
    reason: str
    detail: str = ""


def check_of(options: SynthesisOptions) -> "Check | None":
    """The check of faithfulness that the options ask for, if any. An estimate does not wait for its imports."""
    from phrasemill.text.faithfulness.check import Check

    return Check(options.protect, options.skip_filters, options.min_similarity) if options.faithful else None


class Judge:
    """Gives each stored reply the reason, if any, for which it is rejected."""

    def __init__(self, order: Order, sources: Sources, options: SynthesisOptions) -> None:
        self._order, self._sources, self._count = order, sources, options.count
        self._skipped = frozenset(options.skip_filters)
        self._check = check_of(options)

    def groups(self, asked: int, *, only_open: bool = False) -> Iterator[list[Candidate]]:
        """The candidates of each source. One that is not settled has been `asked` for so many."""
        rows, done = iter(self._sources), 0
        while chunk := list(itertools.islice(rows, _SOURCES_AT_ONCE)):
            report = functools.partial(self._order.context.progress, done, self._sources.count, "sources", "filtering")
            report()
            judged = [self._judge(row, Text(text), own or asked) for row, text, own in chunk if not (own and only_open)]
            self._check_meaning([each for group in judged for each in group if not each.reason], report)
            yield from judged
            done += len(chunk)

    def settle(self, asked: int) -> None:
        """Settle the sources that have their count of varied rewrites, and those that more requests would not help."""
        settled = []
        for group in self.groups(asked, only_open=True):
            passed = [each.rewrite.words for each in group if not each.reason]
            is_hopeless = all(each.reason in _NO_REPLY or each.reason in ("truncated", "refused") for each in group)
            if is_hopeless or len(variety.varied(group[0].source.words, passed)) >= self._count:
                settled.append(group[0].row)
        self._sources.settle(settled, asked)

    def _judge(self, row: int, source: Text, asked: int) -> list[Candidate]:
        order, group = self._order, list[Candidate]()
        spoken = self._sources.spoken(source.raw)
        for sample in range(asked):
            request = order.task.request(spoken, sample)
            if stored := order.stored(request):
                reply = stored.reply
                if spoken != source.raw:
                    reply = reply._replace(text=verbatim.remarked(source.raw, reply.text))
                rewrite, reason = filters.judge(source, reply, self._skipped)
                detail = f"cut at max_tokens={stored.max_tokens}; raise max_tokens" if reason == "truncated" else ""
                repeats = (rewrite.is_same(each.rewrite) for each in group if not each.reason)
                if not reason and "duplicate" not in self._skipped and any(repeats):
                    reason, detail = "duplicate", "if most are, raise temperature or check that the server samples"
            else:
                failure = order.store.failure(request.key)
                rewrite, reason = Text(""), failure.kind if failure else "not_bought"
                detail = ": ".join(filter(None, failure[1:])) if failure else ""
            group.append(Candidate(row, source, rewrite, reason, detail))
        return group

    def _check_meaning(self, candidates: list[Candidate], tick: Callable[[], None]) -> None:
        """Verdicts are kept, since the models are slow and every round looks at all of a source's rewrites."""
        if self._check:
            new = [each for each in candidates if self._sources.verdict(each.row, each.rewrite.raw) is None]
            faults = self._check.faults([(each.source.raw, each.rewrite.raw) for each in new], tick)
            for each, fault in zip(new, faults, strict=True):
                self._sources.put_verdict(each.row, each.rewrite.raw, *(fault or _FAITHFUL))
            for each in candidates:
                each.reason, each.detail = self._sources.verdict(each.row, each.rewrite.raw) or _FAITHFUL


class Selection:
    def __init__(self, options: SynthesisOptions, rejects: TextIO) -> None:
        self._options, self._rejects = options, rejects
        self.kept = 0
        self.rejected: Counter[str] = Counter()
        self.samples: list[SynthesisSample] = []

    @property
    def unanswered(self) -> int:
        return sum(self.rejected[reason] for reason in _NO_REPLY)

    def groups(self, judged: Iterable[list[Candidate]]) -> Iterator[list[str]]:
        for group in judged:
            if self._options.count:
                self._drop_surplus([each for each in group if not each.reason], group[0].source)
            if rewrites := self._tally(group):
                yield [group[0].source.raw, *rewrites]

    def _drop_surplus(self, passed: list[Candidate], source: Text) -> None:
        chosen = variety.choose(source.words, [each.rewrite.words for each in passed], self._options.count)
        for index in set(range(len(passed))).difference(chosen):
            passed[index].reason, passed[index].detail = "surplus", f"count={self._options.count}"

    def _tally(self, group: list[Candidate]) -> list[str]:
        """Count one source's rewrites, and return those that are kept."""
        enough = sum(not each.reason for each in group) >= self._options.min_rewrites
        for each in group:
            if not each.reason and not enough:
                each.reason, each.detail = "too_few", f"min_rewrites={self._options.min_rewrites}"
            if each.reason:
                self.rejected[each.reason] += 1
                texts = {"row": each.row, "source": each.source.raw, "rewrite": each.rewrite.raw}
                print(json.dumps({**texts, "reason": each.reason, "detail": each.detail}), file=self._rejects)
            else:
                self.kept += 1
            is_first_of_its_reason = bool(each.reason) and self.rejected[each.reason] == 1
            is_among_first_kept = not each.reason and self.kept <= _KEPT_SAMPLES
            if is_first_of_its_reason or is_among_first_kept:
                source, rewrite = each.source.raw[:_SAMPLE_CHARS], each.rewrite.raw[:_SAMPLE_CHARS]
                self.samples.append(
                    SynthesisSample(
                        row=each.row, source=source, rewrite=rewrite, reason=each.reason, detail=each.detail
                    )
                )
        return [" ".join(each.rewrite.raw.split()) for each in group if not each.reason]
