"""The scoring RPCs: messages in, batches to the scorer, messages out."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from phrasemill.core.errors import InvalidInput, Unauthenticated
from phrasemill.core.options import build, resolve
from phrasemill.evaluation.scoring import batch
from phrasemill.evaluation.scoring.scorer import Scorer
from phrasemill.rpc.dispatch import Call
from phrasemill.v1.scoring_pb2 import (
    RivalScores,
    Score,
    ScoreOptions,
    ScoreRequest,
    ScoreResponse,
    ScoreStreamRequest,
    ScoreStreamResponse,
    Segments,
)

MAX_TEXTS = 4_000_000  # in one message


def score(request: ScoreRequest, call: Call) -> ScoreResponse:
    *parts, last = score_stream([request], call)
    for message in parts:
        for whole, part in zip(_systems(last.total), _systems(message.part), strict=True):
            for name, each in part.items():
                whole[name].MergeFrom(each)
    return last.total


def score_stream(requests: Iterable[ScoreRequest | ScoreStreamRequest], call: Call) -> Iterator[ScoreStreamResponse]:
    options, scorer, shape = None, None, None
    for request in requests:
        options, part = options or request.options, request.segments
        if not part.ListFields():
            continue
        scorer, shape = scorer or Scorer(options, *_shape(part)), shape or _shape(part)
        if call.is_anonymous and scorer.needs_token:
            raise Unauthenticated(f"{scorer.needs_token}; set PHRASEMILL_TOKEN to a token that the server knows")
        if _shape(part) != shape:
            raise InvalidInput(
                f"the part after segment {scorer.segments} differs from the first in its sources or rivals; "
                "send the same columns in every part",
                "COUNT_MISMATCH",
            )
        columns = [part.references, part.sources, part.hypotheses, *(rival.hypotheses for rival in part.rivals)]
        if (texts := sum(map(len, columns))) > MAX_TEXTS:
            raise InvalidInput(
                f"one message holds {texts:,} texts, over the limit of {MAX_TEXTS:,}; stream them in parts",
                "MESSAGE_TOO_LARGE",
            )
        references, sources, *systems = (column[:] for column in columns)
        counts, keep_blanks = part.reference_counts[:], options.keep_blank_references
        if not references and not counts and not scorer.uses_references:
            references = systems[0]  # They stand in, to show how the text is written.
        for batches in batch.chunks(systems, references, counts, sources, scorer.segments, keep_blanks, call.check):
            segments = scorer.add(batches)
            if options.segments:
                yield ScoreStreamResponse(part=_response(segments))
    if scorer is None or not scorer.segments:
        raise InvalidInput("there are no segments to score; give at least one hypothesis and reference", "NO_SEGMENTS")
    yield ScoreStreamResponse(total=_response(scorer.finish(call.check)))


def warm() -> None:
    """Compile or load BLEU, or the metrics that PHRASEMILL_WARM_METRICS lists. Any other waits for its first call."""
    options = build(ScoreOptions, {"metrics": os.environ.get("PHRASEMILL_WARM_METRICS") or "bleu"})
    segments = Segments(hypotheses=["book a table for two"], references=["reserve a table for two people"])
    score(resolve(ScoreRequest(segments=segments, options=options)), Call())


def _shape(part: Segments) -> tuple[int, bool]:
    return 1 + len(part.rivals), bool(part.sources)


def _systems(response: ScoreResponse) -> list[Mapping[str, Score]]:
    return [response.scores, *(rival.scores for rival in response.rivals)]


def _response(systems: Sequence[Mapping[str, Score]]) -> ScoreResponse:
    return ScoreResponse(scores=systems[0], rivals=[RivalScores(scores=scores) for scores in systems[1:]])
