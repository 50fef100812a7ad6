"""Scoring through the evaluation service. Input of any length is sent in parts, so it may come from generators."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from phrasemill.client.connection import Connection
from phrasemill.client.stubs import EvaluationServiceStub
from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import Options, build, resolve, to_dict, update
from phrasemill.v1.scoring_pb2 import Score, ScoreOptions, ScoreRequest, ScoreResponse, ScoreStreamRequest

References = Iterable[Sequence[str | None] | str]
Block = tuple[list[list[str]], list[Any], list[str]]
"""A run of segments: every system's hypotheses, the references, and any sources."""

SEVERAL_OUTPUTS = {"diversity", "distinct1", "distinct2"}
"""For these metrics, a hypothesis is one system's several outputs, with tabs between them."""

_PART_SEGMENTS = 4096
_PART_BYTES = 4 << 20


class Scores(dict[str, Score]):
    """One system's `Score` for each metric."""

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """Plain numbers, strings, lists and dicts, which `json.dumps` takes."""
        return {name: to_dict(score) for name, score in self.items()}


class ScoringCalls(Connection):
    def score(
        self,
        hypotheses: Iterable[str],
        references: References | None,
        metrics: Sequence[str] | None = None,
        *,
        sources: Iterable[str] | None = None,
        options: Options[ScoreOptions] = None,
        **settings: Any,
    ) -> Scores:
        """Score one system. Returns a `Score` for each metric: `client.score(...)["bleu"].score`.

        Args:
            hypotheses: One text for each segment.
            references: For each hypothesis, a list of its references, or just one. None, if no metric needs any.
            metrics: Names such as bleu, chrf, ter, meteor, rougeL, wer, bertscore and diversity.
            sources: For each hypothesis, the text that it paraphrases. Adds the paraphrase checks and `copy_score`.
            options: `ScoreOptions`, or its fields by name.
            settings: More of those fields, such as `segments=True`, `confidence=True` or `bleu={"lowercase": True}`.
        """
        blocks = _blocks([("hypotheses", hypotheses)], references, sources)
        return self.score_blocks(blocks, _chosen(metrics, options, settings))[0]

    def compare(
        self,
        systems: Mapping[str, Iterable[str]],
        references: References | None,
        metrics: Sequence[str] | None = None,
        *,
        sources: Iterable[str] | None = None,
        options: Options[ScoreOptions] = None,
        **settings: Any,
    ) -> dict[str, Scores]:
        """Score several systems' hypotheses, by name, and test each against the first. The rest is as in `score`."""
        if not systems:
            raise InvalidInput("there are no systems to compare; give at least one", "NO_SEGMENTS")
        blocks = _blocks(list(systems.items()), references, sources)
        return dict(zip(systems, self.score_blocks(blocks, _chosen(metrics, options, settings)), strict=True))

    def score_blocks(self, blocks: Iterable[Block], options: ScoreOptions) -> list[Scores]:
        """Score runs of segments."""
        options = options if options.metrics else resolve(build(ScoreOptions, options))  # For the metrics' order.
        stub, parts = self.stub("evaluation", EvaluationServiceStub), _parts(blocks)
        head = list(islice(parts, 2))
        if len(head) < 2:
            request = head[0] if head else ScoreRequest()
            request.options.CopyFrom(options)
            return _by_system(stub.Score(request), options)
        requests = (_streamed(part, options) for part in chain(head, parts))
        results: list[Scores] = []
        for message in stub.ScoreStream(requests):
            scores = _by_system(message.total if message.HasField("total") else message.part, options)
            results = results or [Scores({name: Score() for name in each}) for each in scores]
            for whole, part in zip(results, scores, strict=True):
                for name, score in part.items():
                    whole[name].MergeFrom(score)
        return results


def _chosen(metrics: Sequence[str] | None, options: Options[ScoreOptions], settings: dict[str, Any]) -> ScoreOptions:
    """The two commonest cases skip parsing, which would be a tenth of a small call's time."""
    if metrics is None and not settings and isinstance(options, ScoreOptions):
        return options
    if options is None and not settings and isinstance(metrics, list) and set(map(type, metrics)) == {str}:
        return ScoreOptions(metrics=metrics)
    chosen = build(ScoreOptions, options)
    update(chosen, {"metrics": metrics, **settings})
    return chosen


def _blocks(
    systems: list[tuple[str, Iterable[str]]], references: References | None, sources: Iterable[str] | None
) -> Iterator[Block]:
    columns: list[tuple[str, Iterable[Any]]] = [*systems, *([] if references is None else [("references", references)])]
    columns += [] if sources is None else [("sources", sources)]
    advice = "give one of each for every segment: references[i] is the list of references for hypothesis i"
    for block in in_step(columns, advice):
        theirs = [] if sources is None else block.pop()
        yield block[: len(systems)], [] if references is None else block[-1], theirs


def in_step(columns: Sequence[tuple[str, Iterable[Any]]], advice: str) -> Iterator[list[list[Any]]]:
    """Yield the next run of items from each named column. Unequal lengths are an error that gives both."""
    lists = [column for _, column in columns if type(column) is list]
    if len(lists) == len(columns) and len(set(map(len, lists))) == 1 and 0 < len(lists[0]) <= _PART_SEGMENTS:
        yield lists
        return
    for name, column in columns:
        if isinstance(column, str | bytes | Mapping | set) or not isinstance(column, Iterable):
            raise InvalidInput(f"{name} must be a list with an item for each segment, not a {type(column).__name__}")
    readers, done = [iter(column) for _, column in columns], 0
    while any(block := [list(islice(reader, _PART_SEGMENTS)) for reader in readers]):
        for at, items in enumerate(block):
            if len(items) != len(block[0]):
                ours, theirs = (done + len(block[i]) + sum(1 for _ in readers[i]) for i in (0, at))
                raise InvalidInput(
                    f"the numbers of segments differ: {ours:,} in {columns[0][0]} but {theirs:,} in {columns[at][0]}; "
                    + advice,
                    "COUNT_MISMATCH",
                )
        done += len(block[0])
        yield block


def _parts(blocks: Iterable[Block], done: int = 0) -> Iterator[ScoreRequest]:
    for systems, references, sources in blocks:
        part = _message(systems, references, sources, done)
        if len(systems[0]) == 1 or part.ByteSize() <= _PART_BYTES:
            yield part
        else:
            halves = (slice(len(systems[0]) // 2), slice(len(systems[0]) // 2, None))
            yield from _parts([([each[h] for each in systems], references[h], sources[h]) for h in halves], done)
        done += len(systems[0])


def _streamed(part: ScoreRequest, options: ScoreOptions) -> ScoreStreamRequest:
    request = ScoreStreamRequest(options=options)
    request.segments.CopyFrom(part.segments)  # The constructor would serialise and parse them.
    return request


def _message(systems: list[list[str]], references: list[Any], sources: list[str], done: int) -> ScoreRequest:
    try:
        kinds = set(map(type, references))
        if kinds <= {list, tuple} or kinds == {str}:
            return _pack(systems, references, sources)
    except (TypeError, ValueError):
        pass
    # Something is unusual or wrong, so go through the segments one by one.
    groups = []
    for at, group in enumerate(references or [[]] * len(systems[0])):
        several = isinstance(group, Iterable) and not isinstance(group, str | bytes | Mapping)
        groups.append([text for text in (group if several else [group]) if text is not None])
        roles = {"the hypothesis": [each[at] for each in systems], "a reference": groups[at]}
        for role, texts in (roles | {"the source": sources[at : at + 1]}).items():
            for text in texts:
                _check_text(text, f"{role} of segment {done + at + 1}")
    return _pack(systems, groups, sources)


def _pack(systems: list[list[str]], references: list[Any], sources: list[str]) -> ScoreRequest:
    request = ScoreRequest()
    part = request.segments
    part.hypotheses.extend(systems[0])
    if sources:
        part.sources.extend(sources)
    for hypotheses in systems[1:]:
        part.rivals.add(hypotheses=hypotheses)
    if references and isinstance(references[0], str):
        part.references.extend(references)
    else:
        part.references.extend(list(chain.from_iterable(references)))
        if set(counts := list(map(len, references))) != {1}:
            part.reference_counts.extend(counts)
    return request


def _check_text(text: object, place: str) -> None:
    if not isinstance(text, str):
        raise InvalidInput(f"{place} is a {type(text).__name__}; give a string", "NOT_TEXT")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidInput(f"{place} holds a lone surrogate; decode the text as UTF-8", "NOT_TEXT") from None


def _by_system(response: ScoreResponse, options: ScoreOptions) -> list[Scores]:
    systems = [in_order(response.scores, options)]
    if response.rivals:
        systems += (in_order(rival.scores, options) for rival in response.rivals)
    return systems


def in_order(scores: Mapping[str, Score], options: ScoreOptions) -> Scores:
    """A proto map has no order, so put the metrics that were asked for first, in their order."""
    if len(scores) == 1:
        return Scores({name: scores[name] for name in scores})
    spellings = {name.lower(): name for name in scores}
    asked = [spellings[name.lower()] for name in options.metrics]
    return Scores({name: scores[name] for name in asked + sorted(scores, reverse=True)})
