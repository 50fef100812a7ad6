"""The CreateReview and TallyReview calls. The service keeps nothing: the caller holds the key."""

from phrasemill.core.errors import InvalidInput, check_version
from phrasemill.evaluation.review import page, sampling, sheets, tally
from phrasemill.v1.review_pb2 import CreateReviewRequest, CreateReviewResponse, TallyReviewRequest, TallyReviewResponse

QUERY_QUESTION = "Is this a coherent query that someone might really search for?"
PARAPHRASE_QUESTION = "Is this fluent, and does it say what the source says in other words?"


def create_review(request: CreateReviewRequest) -> CreateReviewResponse:
    options = request.options
    question = " ".join(options.question.split()) or (PARAPHRASE_QUESTION if request.sources else QUERY_QUESTION)
    items, key = sampling.draw(request.systems, request.sources, options.size, options.seed, question)
    return CreateReviewResponse(
        page=page.render(key.id, items, question),
        sheet=sheets.write(items, question),
        key=key,
        notes=[
            f"{system.name} has only {len(system.items):,} of the {options.size:,} outputs asked for."
            for system in key.systems
            if len(system.items) < options.size
        ],
    )


def tally_review(request: TallyReviewRequest) -> TallyReviewResponse:
    check_version("the review", request.key.format_version, sampling.FORMAT_VERSION)
    if not request.ratings:
        raise InvalidInput("there are no ratings; give at least one rater's sheet", "NO_RATINGS")
    for number, ratings in enumerate(request.ratings, 1):
        ratings.name = ratings.name or f"sheet {number}"
    return tally.tally(request.key, [mark for ratings in request.ratings for mark in sheets.read(ratings)])
