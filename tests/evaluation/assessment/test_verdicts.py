import pytest

from phrasemill.evaluation.assessment.estimates import Estimate
from phrasemill.evaluation.assessment.verdicts import judge
from phrasemill.v1.assessment_pb2 import AssessResponse


def judged(may_flag=True, **estimates):
    response = AssessResponse()
    judge({name: Estimate(*values) for name, values in estimates.items()}, response, may_flag=may_flag)
    return response


@pytest.mark.parametrize(
    ("estimate", "flagged"),
    [((0.3, 0.01, 0.01), True), ((0.3, 0.01, 0.1), False), ((0.02, 0.01, 0.0001), False), ((0, 0.3, 0.01), False)],
)
def test_a_flag_needs_size_significance_and_the_bad_direction(estimate, flagged):
    response = judged(copy_rate=estimate)
    assert response.figures[0].flagged == bool(response.findings) == flagged


def test_higher_lsa_is_not_better():
    assert "common topics" in judged(lsa_mean_cosine=(0.02, 0.005, 0.001)).findings[0]
    assert "far from" in judged(lsa_mean_cosine=(0.001, 0.005, 0.001)).findings[0]


def test_figures_that_tell_one_story_make_one_finding():
    response = judged(copy_rate=(1, 0, 0.01), same_words_rate=(1, 0, 0.01))
    assert [figure.flagged for figure in response.figures] == [True, True]
    assert response.findings == [
        "Too many queries are copies of real ones: copy_rate is 100.0%, against 0.0% for held-out real queries."
    ]


def test_tiny_samples_are_shown_but_not_flagged():
    response = judged(may_flag=False, copy_rate=(1, 0, 0))
    assert (response.figures[0].generated, response.findings) == (1, [])
