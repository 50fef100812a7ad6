"""Which real queries the traffic may hold."""

import polars as pl
import pytest
from fixtures.traffic import fitted, picks_of, shop_log, typed_by

from phrasemill.core import corpus

LOG = shop_log()
SECRET = "zorblatt divorce"


def head(*more, **how):
    return picks_of(fitted(pl.concat([LOG, *more]), **how))


@pytest.mark.parametrize("privacy", [{}, {"epsilon": 8}], ids=["rules", "epsilon"])
def test_one_user_cannot_put_a_query_in_the_head_however_often_they_search(privacy):
    found = head(*(typed_by([1] * 50, SECRET, day) for day in range(10)), **privacy)
    assert "item 0" in found and SECRET not in found


@pytest.mark.parametrize(
    ("kind", "users", "is_released"),
    [(corpus.PERSON, 9, False), (corpus.PERSON, 30, True), (corpus.DEVICE, 24, False), (corpus.DEVICE, 40, True)],
)
def test_it_takes_about_15_people_or_25_cookies(kind, users, is_released):
    found = head(*(typed_by(range(users), f"{SECRET} {each}") for each in range(50)), kind=kind)
    assert sum(text.startswith(SECRET) for text in found) == 50 * is_released


def test_near_the_threshold_noise_decides():
    found = head(*(typed_by(range(15), f"{SECRET} {each}") for each in range(100)))
    assert 20 < sum(text.startswith(SECRET) for text in found) < 80


def test_searches_without_a_user_release_nothing_but_keep_their_frequency():
    anonymous = typed_by(range(2000), SECRET).with_columns(user=pl.lit(None, pl.Int64))
    model = fitted(pl.concat([LOG, anonymous, typed_by(range(3), SECRET)]))
    assert SECRET not in model.texts and model.texts[0] == "" and model.summary.stand_ins == 1
    assert model.popularity.head[0] == pytest.approx(2000, rel=0.02)


def test_a_log_without_ids_releases_nothing_unless_it_is_public():
    assert not picks_of(private := fitted(LOG.drop("user"))) and private.summary.stand_ins > 30
    assert "item 0" in picks_of(fitted(LOG.drop("user"), public=True))


def test_a_log_of_totals_releases_what_its_own_counts_of_users_allow():
    totals = pl.DataFrame({"text": ["tea", SECRET, "jam"], "count": [9000, 5000, 2], "users": [800, 3, 1]})
    model = fitted(totals, corpus.DEVICE)
    assert model.texts == ["tea", ""] and model.popularity.head == pytest.approx([9000, 5000], rel=0.01)


@pytest.mark.parametrize("privacy", [{}, {"epsilon": 8}], ids=["rules", "epsilon"])
def test_personal_data_stays_in_however_many_typed_it(privacy):
    crowds = [
        typed_by(range(n * 200, n * 200 + 200), text)
        for n, text in enumerate(["jane@example.com", "mrn-123456", "tea"])
    ]
    found = head(*crowds, **privacy, **{"personal.patterns": [r"mrn-\d+"]})
    assert "tea" in found and not {"jane@example.com", "mrn-123456"} & set(found)


def test_cleanings_own_min_users_holds_for_the_head():
    assert "tea" not in head(typed_by(range(60), "tea"), about={corpus.LEAST_USERS: "100"})


def test_a_query_has_its_commonest_spelling_and_with_epsilon_lower_case():
    typed = [typed_by(range(100), "tea AND jam"), typed_by(range(100, 130), "Tea and jam")]
    assert head(*typed)["tea AND jam"] == pytest.approx(130, abs=15)
    assert "tea and jam" in head(*typed, epsilon=8)


def test_one_busy_user_does_not_choose_the_spelling():
    assert "summer sale" in head(typed_by(range(40), "summer sale"), typed_by([99] * 90, "sUmMer saLE"))


def test_with_epsilon_searches_without_a_user_count_for_nothing():
    assert SECRET not in head(typed_by(range(200), SECRET).with_columns(user=pl.lit(None, pl.Int64)), epsilon=8)
