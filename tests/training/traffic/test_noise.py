import math

import numpy as np
import polars as pl
import pytest
from fixtures.traffic import fitted, shop_log, typed_by
from hypothesis import given
from hypothesis import strategies as st
from opacus.accountants import PRVAccountant

from phrasemill.core import pruning, secret_key
from phrasemill.core.errors import Damaged
from phrasemill.core.store import Store
from phrasemill.training.traffic import noise

CELLS = pl.Series([f"query {each}" for each in range(4000)])


def sticky(days, key=b"k" * 32, changed=None):
    checksums = {"hour": [24 * day for day in days], "checksum": [1 + (day == changed) for day in days]}
    return noise.StickyNoise(key, pl.DataFrame(checksums))


def draws(source, **how):
    return source.add("head", np.zeros(len(CELLS)), CELLS, **how)


def test_a_rerun_draws_the_same_noise_and_another_store_other_noise(monkeypatch, tmp_path):
    log = shop_log()
    first = fitted(log).popularity.head
    pruning.sweep(Store(), 0, dry_run=False)
    assert fitted(log.sample(fraction=1, shuffle=True, seed=1)).popularity.head.tolist() == first.tolist()
    monkeypatch.setenv("PHRASEMILL_HOME", str(tmp_path))
    assert fitted(log).popularity.head.tolist() != first.tolist()


def test_a_damaged_key_is_not_replaced_in_silence():
    secret_key.of(store := Store())
    (store.root / "keys/noise.v1").write_bytes(b"")
    with pytest.raises(Damaged, match="backup"):
        secret_key.of(store)


@pytest.mark.parametrize("last", range(30, 38))
def test_the_difference_of_two_nights_is_as_noisy_as_a_day_by_itself(last):
    tonight, last_night = draws(sticky(range(last + 1))), draws(sticky(range(last)))
    assert tonight.values.std() == pytest.approx(tonight.deviation, rel=0.05)
    assert (tonight.values - last_night.values).std() > 1.4


def test_a_month_of_nights_does_not_average_the_noise_of_old_days_away():
    assert np.mean([draws(sticky(range(64 + night))).values for night in range(30)], 0).std() > 1.4


def test_a_day_whose_searches_changed_gets_new_noise_and_the_others_keep_theirs():
    before, after = sticky(range(4)), sticky(range(4), changed=3)
    assert (draws(before, hours=range(72, 96)).values != draws(after, hours=range(72, 96)).values).all()
    assert (draws(before, hours=range(24)).values == draws(after, hours=range(24)).values).all()


@given(st.integers(0, 30_000), st.integers(1, 2000))
def test_dyadic_blocks_tile_the_days(start, length):
    blocks = list(noise._dyadic_blocks(start, start + length))
    assert [day for block in blocks for day in block] == list(range(start, start + length))
    assert all(block.start % len(block) == 0 for block in blocks) and len(blocks) <= 2 * length.bit_length()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Optimal order")
@pytest.mark.parametrize("epsilon", [0.5, 2])
def test_an_independent_accountant_finds_the_statistics_within_the_budget(epsilon):
    mechanism, accountant = noise.GaussianMechanism(epsilon, 1e-7), PRVAccountant()
    accountant.history = [(mechanism.deviation(statistic), 1 - 1e-9, 1) for statistic in noise.BUDGET]
    assert accountant.get_epsilon(1e-7 / 2) == pytest.approx(epsilon, abs=0.015)


def test_with_epsilon_one_user_moves_no_statistic_by_more_than_its_bound(monkeypatch):
    """Noise is switched off and the adaptive choices are held, which leaves the sensitivity that the proof assumes."""
    seen = []

    def record(self, statistic, values, cells, bound=1, hours=None):
        seen[-1] |= {(statistic, bound, hours, cell): value for cell, value in zip(cells, values, strict=True)}
        return noise.Noisy(values, 1)

    monkeypatch.setattr(noise.GaussianMechanism, "add", record)
    log = shop_log()
    greedy = [typed_by([1], text, day) for day in range(10) for text in ("item 0", f"mine {day}", "item 1")]
    for each in (log, pl.concat([log, *greedy])):
        seen.append({})
        fitted(each, epsilon=8)
    squares = dict.fromkeys(noise.BUDGET, 0)
    for key in seen[0] | seen[1]:
        squares[key[0]] += ((seen[1].get(key, 0) - seen[0].get(key, 0)) / key[1]) ** 2
    assert all(0 < math.sqrt(total) <= 1 + 1e-9 for total in squares.values()), str(squares)


def test_a_robot_counts_for_no_more_than_the_cap():
    robot = pl.concat(typed_by([1] * 900, f"crawl {day}", day) for day in range(10))
    model = fitted(pl.concat([log := shop_log(), robot]))
    assert model.summary.searches_per_user == 31 and len(model.sessions.lengths) <= 31
    assert model.summary.noisy_searches == pytest.approx(len(log), rel=0.02)


def test_one_more_user_in_a_log_of_totals_changes_all_its_noise():
    totals = pl.DataFrame({"text": [f"query {each}" for each in range(50)], "users": range(1000, 6000, 100)})
    before, after = (
        fitted(each).popularity.head for each in (totals, totals.with_columns(totals["users"].clone().scatter(0, 1001)))
    )
    assert (after - before).std() > 1
