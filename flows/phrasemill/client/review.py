"""Client calls that create a blind review of models' outputs, and tally its ratings."""

from collections.abc import Iterable, Mapping

from phrasemill.client.connection import Connection
from phrasemill.client.stubs import EvaluationServiceStub
from phrasemill.client.texts import checked
from phrasemill.core.options import Options, build
from phrasemill.v1 import review_pb2 as pb


class ReviewCalls(Connection):
    def create_review(
        self,
        systems: Mapping[str, Iterable[str]],
        *,
        sources: Iterable[str] | None = None,
        options: Options[pb.ReviewOptions] = None,
    ) -> pb.CreateReviewResponse:
        """Draw a blind sample. Give raters the answer's `page` or `sheet`, and keep its `key` from them.

        Args:
            systems: Each model's outputs, by its name.
            sources: For paraphrases, the input of each row of outputs.
        """
        request = pb.CreateReviewRequest(options=build(pb.ReviewOptions, options))
        for name, outputs in systems.items():
            request.systems.add(name=name, outputs=checked(name, outputs))
        if sources is not None:
            request.sources.extend(checked("sources", sources))
        return self.stub("evaluation", EvaluationServiceStub).CreateReview(request)

    def tally_review(
        self, key: pb.ReviewKey, sheets: Mapping[str, str], *, rater_kind: str | None = None
    ) -> pb.TallyReviewResponse:
        """The share of each system's outputs that was marked good, with intervals, tests and raters' agreement.

        Args:
            sheets: The text of each CSV file of ratings, by the file's or the rater's name.
            rater_kind: `person` or `model`, for sheets that do not say.
        """
        ratings = [pb.Ratings(name=name, sheet=sheet, rater_kind=rater_kind) for name, sheet in sheets.items()]
        return self.stub("evaluation", EvaluationServiceStub).TallyReview(
            pb.TallyReviewRequest(key=key, ratings=ratings)
        )
