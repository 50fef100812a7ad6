"""Selects the rewrites to keep, by their form and the check of faithfulness, and records why others were rejected."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO

from phrasemill.synthesis import filters
from phrasemill.synthesis.filters import Text
from phrasemill.synthesis.orders import Order
from phrasemill.synthesis.sources import Sources
from phrasemill.text.faithfulness.check import Check
from phrasemill.v1.synthesis_pb2 import SynthesisOptions
from phrasemill.v1.synthesis_result_pb2 import SynthesisSample

_SOURCES_AT_ONCE = 256
_KEPT_SAMPLES = 5
_SAMPLE_CHARS = 1000


@dataclass(slots=True)
class Candidate:
    row: int
    source: Text
    rewrite: Text
    reason: str
    detail: str = ""


def check_of(options: SynthesisOptions) -> Check | None:
    """The check of faithfulness that the options ask for, if any."""
    return Check(options.protect, options.skip_filters, options.min_similarity) if options.faithful else None


class Selection:
    def __init__(self, order: Order, options: SynthesisOptions, rejects: TextIO) -> None:
        self._order, self._options, self._rejects = order, options, rejects
        self._skipped = frozenset(options.skip_filters)
        self._check = check_of(options)
        self.kept = self.unanswered = 0
        self.rejected: Counter[str] = Counter()
        self.samples: list[SynthesisSample] = []

    def groups(self, sources: Sources) -> Iterator[list[str]]:
        rows, done = iter(sources), 0
        while chunk := list(itertools.islice(rows, _SOURCES_AT_ONCE)):
            self._order.context.progress(done, sources.count, "sources", "filtering")
            judged = [self._judge(row, Text(text)) for row, text in chunk]
            self._check_meaning([each for group in judged for each in group if not each.reason])
            for (_, text), group in zip(chunk, judged, strict=True):
                if rewrites := self._settle(group):
                    yield [text, *rewrites]
            done += len(chunk)

    def _judge(self, row: int, source: Text) -> list[Candidate]:
        order, group = self._order, list[Candidate]()
        for sample in range(self._options.rewrites):
            request = order.task.request(source.raw, sample)
            if stored := order.stored(request):
                rewrite, reason = filters.judge(source, stored.reply, self._skipped)
                detail = f"cut at max_tokens={stored.max_tokens}; raise max_tokens" if reason == "truncated" else ""
                repeats = (rewrite.is_same(each.rewrite) for each in group if not each.reason)
                if not reason and "duplicate" not in self._skipped and any(repeats):
                    reason, detail = "duplicate", "if most are, raise temperature or check that the server samples"
            else:
                self.unanswered += 1
                failure = order.store.failure(request.key)
                rewrite, reason = Text(""), failure.kind if failure else "not_bought"
                detail = ": ".join(filter(None, failure[1:])) if failure else ""
            group.append(Candidate(row, source, rewrite, reason, detail))
        return group

    def _check_meaning(self, candidates: list[Candidate]) -> None:
        if self._check:
            faults = self._check.faults([(each.source.raw, each.rewrite.raw) for each in candidates])
            for each, fault in zip(candidates, faults, strict=True):
                if fault:
                    each.reason, each.detail = fault

    def _settle(self, group: list[Candidate]) -> list[str]:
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
