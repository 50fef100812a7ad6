import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.cleaning.memo import UNKNOWN, Memo
from phrasemill.cleaning.reasons import VERDICTS

crowded = st.builds(lambda high, low: (high << 20) + low, st.sampled_from([0, 1, 2, 2**44 - 1]), st.integers(0, 3))
hashes = crowded | st.integers(0, 2**64 - 1)


def array(values):
    return np.array(list(values), np.uint64)


@given(st.dictionaries(hashes, st.integers(0, len(VERDICTS) - 1)), st.lists(hashes))
def test_a_hash_has_its_own_verdict_or_none(verdicts, others):
    memo = Memo()
    for each, verdict in verdicts.items():
        memo.put(array([each]), np.uint8([verdict]))
        assert memo.get(array([each])).tolist() == [verdict]
    asked = [*verdicts, *others]
    for each, found in zip(asked, memo.get(array(asked)), strict=True):
        assert found in (verdicts.get(each), UNKNOWN)
