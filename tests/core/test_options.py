import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.core import options
from phrasemill.core.errors import InvalidInput
from phrasemill.v1.generation_pb2 import GenerateRequest, QueryOptions
from phrasemill.v1.recipes_pb2 import ParaphraseRecipe
from phrasemill.v1.training_options_pb2 import TrainingOptions
from phrasemill.v1.training_pb2 import TrainRequest


def test_defaults_fill_only_what_is_unset():
    request = options.resolve(options.build(GenerateRequest, {"model": "m"}, ["options.distinct=no"]))
    assert (request.options.count, request.options.distinct) == (1000, False)


def test_deferred_options_are_checked_and_left_unfilled():
    assert not options.resolve(TrainRequest(corpus="c", options={"steps": 1})).options.HasField("learning_rate")
    with pytest.raises(InvalidInput, match=r"^shape\.dropout must be at most 0\.9"):
        options.resolve(TrainRequest(corpus="c", options={"shape": {"dropout": 1}}))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("cuont=5", "unknown option 'cuont'; did you mean count"),
        ("count", "KEY=VALUE"),
        ("count=1.5", "count takes a whole number"),
        ("count=" + "9" * 30, "count takes a whole number"),
        ("count.more=1", "count takes a whole number"),
        ("distinct=maybe", "true or false"),
        ("temperature=nan", "finite"),
        ("precision=half", "one of auto, bfloat16, float32"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(InvalidInput, match=message):
        options.resolve(options.build(QueryOptions, None, [setting]))


@given(st.text(st.characters(exclude_categories=["Cs"])), st.integers(0, 2**62), st.floats(0, 1), st.booleans())
def test_typed_values_and_saved_settings_give_the_same_message(text, whole, number, flag):
    typed = [
        f"training.model={text}",
        f"training.seed={whole}",
        f"training.clip={number}",
        f"generation.allow_copy={flag}",
    ]
    recipe = options.build(ParaphraseRecipe, {"pretrain": [{"files": ["a, b.tsv"]}], "teacher": {}}, typed)
    assert recipe.training == TrainingOptions(model=text, seed=whole, clip=number)
    assert options.build(ParaphraseRecipe, options.to_settings(recipe)) == recipe


def test_operational_options_can_be_left_out():
    request = TrainRequest(options={"steps": 3, "checkpoint_seconds": 1})
    assert options.without_operational(request) == TrainRequest(options={"steps": 3})
