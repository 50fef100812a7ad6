from collections import OrderedDict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.evaluation.traffic import counting


def plain_hits(requests, size):
    cache, hits = OrderedDict(), 0
    for query in requests:
        hits += cache.pop(query, False)
        cache[query] = True
        if len(cache) > size:
            cache.popitem(last=False)
    return hits


@given(st.lists(st.integers(0, 12), max_size=120))
def test_hits_are_those_of_a_plain_lru_cache(requests):
    sizes = np.array([1, 2, 3, 7, 20])
    assert counting.lru_hits(np.array(requests, np.int32), sizes).tolist() == [plain_hits(requests, n) for n in sizes]


@given(st.lists(st.sampled_from([0, 1, 64, 128, 2**63, 2**64 - 1]) | st.integers(0, 2**64 - 1)))
def test_numbers_lead_back_to_their_hashes(hashes):
    numbers, distinct = counting.numbered(np.array(hashes, np.uint64))
    assert distinct.tolist() == list(dict.fromkeys(hashes)) and distinct[numbers].tolist() == hashes


def test_a_long_pause_ends_a_session_and_nobody_has_none():
    users, times = np.array([0, 1, 0, counting.NOBODY, 0, 1], np.int32), np.array([0, 1, 10, 15, 20, 20])
    assert counting.session_lengths(users, times, 10).tolist() == [3, 1, 1]
