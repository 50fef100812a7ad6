from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.core.errors import CannotProceed
from phrasemill.generation.traffic.deniability import Lottery, share_to_keep
from phrasemill.generation.traffic.schedule import Segment
from phrasemill.generation.traffic.splicing import Splicer
from phrasemill.generation.traffic.texts import Screen, Texts
from phrasemill.text import fingerprints

WORDS = st.sampled_from(["red", "Tea", "pot", "lid", "x1"])


def spliced(pool, query, times=200):
    splicer = Splicer(pl.Series(pool), np.random.default_rng(0))
    return set(splicer.spliced(pl.Series([query] * times), anywhere=False))


def test_a_splice_adds_drops_or_changes_the_last_words():
    found = spliced(["red wine", "big red", "kettle cleaner"], "red kettle")
    assert found == {"red", "red wine", "red kettle cleaner"}


def test_text_without_spaces_is_spliced_between_characters():
    assert spliced(["红酒", "茶壶盖"], "红茶") == {"红酒", "红茶壶盖"}


@given(st.lists(st.lists(WORDS, min_size=1, max_size=4).map(" ".join), min_size=1, max_size=6))
def test_a_splice_has_only_pairs_of_words_that_some_query_has(pool):
    def pairs(text):
        return set(zip(text.split(), text.split()[1:], strict=False))

    assert set().union(*map(pairs, spliced(pool, pool[0], 20))) <= set().union(*map(pairs, pool))


def texts_of(count, pool, objections=lambda texts, keys: {}, share=1):
    samples = pl.Series(pool)
    screen = Screen(fingerprints.of_queries(samples), Lottery(share, b"k").keeps, objections, dropped := Counter())
    texts = Texts([], count, samples, Splicer(samples, np.random.default_rng(0)), screen)
    numbers = np.arange(count)
    return texts.of(Segment(numbers, numbers, numbers, numbers, np.zeros(count, bool)), lambda: None)[0], dropped


def test_samples_come_first_and_splices_are_distinct_and_screened():
    pool = [f"a{each} b{each % 7} c{each}" for each in range(60)]
    made, dropped = texts_of(
        900, pool, lambda texts, _: dict.fromkeys(texts.str.ends_with("3").arg_true(), "rare"), 0.2
    )
    assert made[:60].to_list() == pool and made.n_unique() == 900
    assert dropped["rare"] and not made[60:].str.ends_with("3").any()


def test_a_model_with_too_little_to_say_is_an_error():
    with pytest.raises(CannotProceed, match="too few distinct queries"):
        texts_of(5000, ["red tea", "blue pot"])


def test_the_lottery_keeps_its_share_and_only_its_secret_says_which():
    keys = np.arange(20_000, dtype=np.uint64)
    ours, again, theirs = (Lottery(0.25, secret).keeps(keys) for secret in (b"a", b"a", b"b"))
    assert ours.mean() == pytest.approx(0.25, abs=0.01) and (ours == again).all()
    assert (ours & theirs).mean() == pytest.approx(0.25**2, abs=0.01)


def test_only_a_tail_that_would_cover_the_logs_plausible_queries_is_thinned():
    assert share_to_keep(0.01, 3000, 3000) == 1 and share_to_keep(0.001, 10**6, 10**6) == 1
    assert share_to_keep(0.01, 40_000, 3000) == pytest.approx(0.5, abs=0.05) and share_to_keep(1, 10**6, 3000) == 0.2
