import pytest
from fixtures.models import TINY_LSTM, made_up_queries, new_workspace, train_here

from phrasemill.training import schedule
from phrasemill.v1.training_options_pb2 import TrainingOptions


@pytest.mark.parametrize(("tokens", "batch", "steps"), [(640, 128, 10), (25_600, 512, 100), (10**7, 1024, 450)])
def test_the_updates_and_their_size_follow_the_corpus(tokens, batch, steps):
    options = TrainingOptions(epochs=2, batch_tokens=1024, min_steps=100, max_steps=450)
    schedule.fit_to_corpus(options, tokens)
    assert (options.batch_tokens, options.steps) == (batch, steps)


@pytest.mark.parametrize(("seconds", "steps", "warmup"), [(0.01, 10_000, 500), (4, 60, 3), (90, 5, 1)])
def test_a_time_budget_only_shortens_a_run_and_its_warm_up(seconds, steps, warmup):
    planned, options = (
        TrainingOptions(minutes=1, steps=10_000, warmup_steps=500, evaluate_every=2000),
        TrainingOptions(),
    )
    schedule.fit_to_minutes(options, planned, 4, seconds)
    assert (options.steps, options.warmup_steps) == (steps, warmup)
    assert 2 <= steps / options.evaluate_every <= 6


def test_a_run_ends_when_its_minutes_do():
    chosen = {**TINY_LSTM, "minutes": 0.01, "epochs": 10_000}
    result = train_here(new_workspace(made_up_queries(200), chosen, dev=made_up_queries(20, seed=1)))
    assert result.steps == result.options.steps == result.curve[-1].step < 4000
    assert result.seconds > 0.4
