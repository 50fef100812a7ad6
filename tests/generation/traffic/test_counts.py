import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.generation.traffic import counts


def survival_of(found):
    return np.bincount(found)[::-1].cumsum()[::-1][1:].astype(float)


@given(st.lists(st.integers(0, 9), min_size=1).filter(sum), st.integers(1, 7))
def test_an_urn_gives_each_item_its_count_and_then_starts_again(items, size):
    urn, total = counts.Urn(np.array(items), np.random.default_rng(0)), 2 * sum(items)
    found = np.concatenate([urn.draw(min(size, total - done)) for done in range(0, total, size)])
    assert np.bincount(found, minlength=len(items)).tolist() == [2 * each for each in items]


@given(st.lists(st.integers(1, 40), min_size=1), st.integers(0, 5000))
def test_scaled_counts_add_up_and_at_their_own_size_stay(items, total):
    survival, chance = survival_of(items), np.random.default_rng(0)
    assert counts.scaled(survival, total, chance).sum() == total
    assert counts.scaled(survival, sum(items), chance).tolist() == sorted(items, reverse=True)


@pytest.mark.parametrize(("known", "wanted"), [(20_000, 200_000), (200_000, 20_000)])
def test_a_sample_of_another_size_has_as_many_distinct_items_as_a_real_one(known, wanted):
    chance = np.random.default_rng(0)
    ours, theirs = (np.unique(chance.zipf(1.3, size), return_counts=True)[1] for size in (known, wanted))
    scaled = counts.scaled(survival_of(ours), wanted, chance)
    assert len(scaled) == pytest.approx(len(theirs), rel=0.1)
    assert (scaled == 1).mean() == pytest.approx((theirs == 1).mean(), abs=0.04)


@given(st.lists(st.floats(0, 100), min_size=1))
def test_rounding_moves_no_value_and_no_sum_by_a_whole(values):
    rounded = counts.rounded(np.array(values), np.random.default_rng(0))
    assert (abs(rounded - values) < 1 + 1e-9).all() and abs(rounded.sum() - sum(values)) < 1
