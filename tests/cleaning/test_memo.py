import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.cleaning.memo import Memo, representatives

crowded = st.builds(lambda high, low: (high << 20) + low, st.sampled_from([0, 1, 2, 2**44 - 1]), st.integers(0, 3))
hashes = crowded | st.integers(0, 2**64 - 1)


@given(st.dictionaries(hashes, st.integers(-(2**63), 2**63 - 1)), st.lists(hashes))
def test_a_hash_has_its_own_number_or_none(numbers, others):
    memo = Memo()
    for each, number in numbers.items():
        memo.put(np.uint64([each]), np.int64([number]))
        assert memo.get(np.uint64([each]))[1][0] == (each != 0)
    asked = [*numbers, *others]
    for each, number, is_known in zip(asked, *memo.get(np.array(asked, np.uint64)), strict=True):
        assert not is_known or number == numbers[each]


@given(st.lists(hashes))
def test_each_hash_has_an_equal_representative(values):
    values = np.array(values, np.uint64)
    chosen, twins = representatives(values)
    assert values[chosen][twins].tolist() == values.tolist()


def test_hashes_that_have_a_slot_each_lose_all_their_repeats():
    assert len(representatives(np.arange(1000, dtype=np.uint64) % 300)[0]) == 300


@given(st.lists(st.lists(hashes), max_size=3), st.integers(0, 9))
def test_recall_gives_what_the_work_would(frames, entries):
    memo = Memo(entries)
    for frame in (np.array(frame, np.uint64) for frame in frames):
        expected = (frame // 3).view(np.int64)
        assert memo.recall(frame, expected.take).tolist() == expected.tolist()
