from collections import Counter

import pytest

from phrasemill.flows.running import traffic
from phrasemill.v1.recipes_pb2 import Traffic


def test_queries_repeat_by_zipfs_law():
    stream = list(traffic.draw([str(rank) for rank in range(1, 101)], Traffic(requests=50_001, zipf=1), 0))
    counts = Counter(stream)
    assert len(stream) == 50_001
    assert [counts["1"] / counts[rank] for rank in ("2", "10")] == pytest.approx([2, 10], rel=0.1)
