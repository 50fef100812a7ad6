"""The scoring RPCs: messages in, batches to the scorer, messages out."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from phrasemill.core.errors import InvalidInput, Unauthenticated
from phrasemill.core.options import build, resolve
from phrasemill.evaluation.scoring import batch
from phrasemill.evaluation.scoring.kernels.packed import columns_of
from phrasemill.evaluation.scoring.scorer import Scorer
from phrasemill.rpc.dispatch import Call
from phrasemill.v1.scoring_pb2 import (
    Score,
    ScoreOptions,
    ScoreRequest,
    ScoreResponse,
    ScoreStreamRequest,
    ScoreStreamResponse,
    Segments,
)

MAX_TEXTS = 4_000_000  # in one message
_PACKED_TEXTS = 256  # With fewer, strings are quicker.


def score(request: ScoreRequest, call: Call) -> ScoreResponse:
    return score_parts([request], call)


def score_parts(requests: Iterable[ScoreRequest], call: Call) -> ScoreResponse:
    """One response for the segments of all the requests."""
    *parts, (_, total) = _results(requests, call)
    for _, part in parts:
        for whole, scores in zip(total, part, strict=True):
            for name, each in scores.items():
                whole[name].MergeFrom(each)
    return _response(total)


def score_stream(requests: Iterable[ScoreStreamRequest], call: Call) -> Iterator[ScoreStreamResponse]:
    for is_total, systems in _results(requests, call):
        yield (
            ScoreStreamResponse(total=_response(systems)) if is_total else ScoreStreamResponse(part=_response(systems))
        )


def _results(
    requests: Iterable[ScoreRequest | ScoreStreamRequest], call: Call
) -> Iterator[tuple[bool, list[dict[str, Score]]]]:
    """Each system's segment scores, a chunk at a time, if the options ask for them; and last, as True, its totals."""
    options, scorer, shape = None, None, None
    for request in requests:
        options, part = options or request.options, request.segments
        columns = [part.references, part.sources, part.hypotheses]
        for rival in part.rivals[:]:
            columns.append(rival.hypotheses)
        if not (texts := sum(map(len, columns))) and not part.ListFields():
            continue
        this_shape = len(columns) - 2, bool(part.sources)
        has_references = bool(part.references or part.reference_counts)
        scorer, shape = scorer or Scorer(options, *this_shape, has_references), shape or this_shape
        if call.is_anonymous and scorer.needs_token:
            raise Unauthenticated(f"{scorer.needs_token}; set PHRASEMILL_TOKEN to a token that the server knows")
        if this_shape != shape:
            raise InvalidInput(
                f"the part after segment {scorer.segments} differs from the first in its sources or rivals; "
                "send the same columns in every part",
                "COUNT_MISMATCH",
            )
        if texts > MAX_TEXTS:
            raise InvalidInput(
                f"one message holds {texts:,} texts, over the limit of {MAX_TEXTS:,}; stream them in parts",
                "MESSAGE_TOO_LARGE",
            )
        read: Sequence[Sequence[str]] = columns_of(part) if texts >= _PACKED_TEXTS else [each[:] for each in columns]
        references, sources, *systems = read
        counts, keep_blanks = part.reference_counts[:], options.keep_blank_references
        if not references and not counts and not scorer.uses_references:
            references = systems[0]  # They stand in, to show how the text is written.
        for batches in batch.chunks(systems, references, counts, sources, scorer.segments, keep_blanks, call.check):
            segments = scorer.add(batches)
            if options.segments:
                yield False, segments
    if scorer is None or not scorer.segments:
        raise InvalidInput("there are no segments to score; give at least one hypothesis and reference", "NO_SEGMENTS")
    yield True, scorer.finish(call.check)


def warm() -> None:
    """Compile or load BLEU, or the metrics that PHRASEMILL_WARM_METRICS lists. Any other waits for its first call."""
    options = build(ScoreOptions, {"metrics": os.environ.get("PHRASEMILL_WARM_METRICS") or "bleu"})
    segments = Segments(hypotheses=["book a table for two"], references=["reserve a table for two people"])
    score(resolve(ScoreRequest(segments=segments, options=options)), Call())


def _response(systems: Sequence[Mapping[str, Score]]) -> ScoreResponse:
    response = ScoreResponse()
    for at, scores in enumerate(systems):
        entries = response.rivals.add().scores if at else response.scores
        for name, each in scores.items():
            entries[name].CopyFrom(each)
    return response
