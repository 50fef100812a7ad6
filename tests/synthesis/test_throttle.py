"""The window of requests in flight."""

import time

from hypothesis import given
from hypothesis import strategies as st

from phrasemill.synthesis import throttle
from phrasemill.synthesis.throttle import Throttle


def test_refusals_from_one_window_halve_it_once():
    window, started = Throttle(100, 60), time.monotonic()
    window.limit = window.in_flight = 64
    for _ in range(10):
        window.overloaded(started)
    assert window.limit == 32
    window.overloaded(time.monotonic())
    assert window.limit == 16


def test_slow_replies_shrink_the_window():
    window = Throttle(512, slow_seconds=1)
    window.limit = 100
    for _ in range(500):
        window.succeeded(time.monotonic() - 2)
    assert window.limit == 16


@given(st.integers(1, 600), st.lists(st.booleans()))
def test_the_window_stays_in_bounds(most, outcomes):
    window = Throttle(most, 60)
    for good in outcomes:
        (window.succeeded if good else window.overloaded)(time.monotonic())
        assert 1 <= window.limit <= most


def test_backoff_doubles_up_to_a_limit():
    assert throttle.backoff(1) < throttle.backoff(2) < throttle.backoff(3) < throttle.backoff(1000) <= 30
