import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.v1.review_pb2 import ReviewKey


def marks(review, *good):
    """The first `good[i]` outputs of system `i` are good."""
    pairs = zip(review.key.systems, good, strict=True)
    return {item: place < count for system, count in pairs for place, item in enumerate(system.items)}


def test_81_against_73_of_100_is_not_significant(client, review, sheet):
    (panel,) = client.tally_review(review.key, {"ann": sheet(marks(review, 73, 81))}).panels
    assert (panel.label, panel.raters) == ("human-labelled", ["ann"])
    assert [(each.name, each.rated, each.good) for each in panel.systems] == [("gru", 100, 0.73), ("gpt2", 100, 0.81)]
    assert (panel.systems[1].low, panel.systems[1].high) == pytest.approx((0.722, 0.875), abs=0.001)
    assert (panel.comparisons[0].difference, panel.comparisons[0].p_value) == pytest.approx((-0.08, 0.24), abs=0.005)
    assert not panel.HasField("agreement")


def test_two_raters_are_averaged_and_their_agreement_shown(client, review, sheet):
    sheets = {"ann": sheet(marks(review, 40, 80)), "bob": sheet(marks(review, 60, 80))}
    (panel,) = client.tally_review(review.key, sheets).panels
    assert (panel.systems[0].good, panel.systems[0].rated) == (0.5, 100)
    assert (panel.agreement.items, panel.agreement.observed) == (200, 0.9)
    assert panel.agreement.alpha == pytest.approx(0.781, abs=0.001)
    assert panel.comparisons[0].p_value < 0.001


def test_a_models_marks_stay_apart_from_peoples(client, review, sheet):
    sheets = {"ann": sheet(marks(review, 50, 50)), "judge": sheet(marks(review, 100, 50), kind="model")}
    result = client.tally_review(review.key, sheets)
    assert [(each.label, each.systems[0].good) for each in result.panels] == [
        ("human-labelled", 0.5),
        ("model-labelled", 1),
    ]
    assert result.person_model_agreement == 0.75


def test_two_downloads_of_one_rater_count_once(client, review, sheet):
    first, second = review.key.systems[0].items[:2]
    sheets = {"early": sheet({first: True}, "Ann"), "late": sheet({first: True, second: False}, "ann.")}
    (panel,) = client.tally_review(review.key, sheets).panels
    assert (panel.raters, panel.systems[0].rated, panel.comparisons) == (["Ann"], 2, [])
    assert not panel.systems[1].HasField("good")
    assert not panel.HasField("agreement")


@pytest.mark.parametrize("names", [("Li Na", "Lina"), ("Jo-Ann", "Joann"), ("judge 1.1", "judge 11"), ("C", "C#")])
def test_names_that_are_alike_are_two_raters(client, review, sheet, names):
    item = review.key.systems[0].items[0]
    first, second = sheet({item: True}, names[0]), sheet({item: False}, names[1])
    for sheets in ({"a": first, "b": second}, {"both": first + second}):
        (panel,) = client.tally_review(review.key, sheets).panels
        assert (set(panel.raters), panel.systems[0].good) == (set(names), 0.5)


def test_paraphrases_are_compared_row_by_row(client, sheet):
    rows = [str(number) for number in range(100)]
    review = client.create_review({name: [name + row for row in rows] for name in "ab"}, sources=rows)
    (panel,) = client.tally_review(review.key, {"ann": sheet(marks(review, 73, 81))}).panels
    assert panel.comparisons[0].p_value < 0.02


def test_marks_that_cannot_be_trusted_are_refused(client, review, sheet):
    item = review.key.systems[0].items[0]
    for key, sheets, message in [
        (review.key, {"a": sheet({"r0000-1": True})}, "a, line 2: the item is not in review"),
        (review.key, {"a": sheet({item: True}, "Ann"), "b": sheet({item: False}, "Ann")}, "b, line 2: .* another mark"),
        (
            review.key,
            {"a": sheet({item: True}, "X"), "b": sheet({item: True}, "x", "model")},
            "a model in another file",
        ),
        (ReviewKey(), {"a": sheet({item: True})}, "the key is not a review's"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            client.tally_review(key, sheets)
