import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.review.sampling import draw
from phrasemill.v1.review_pb2 import ReviewSystem


def systems(**outputs):
    return [ReviewSystem(name=name, outputs=texts) for name, texts in outputs.items()]


@given(st.lists(st.lists(st.sampled_from("abcdefgh"), min_size=1), min_size=1, max_size=4), st.integers(1, 6))
def test_the_key_leads_from_each_item_back_to_its_systems(outputs, size):
    items, key = draw(systems(**{f"s{number}": texts for number, texts in enumerate(outputs)}), [], size, 0)
    texts = {item.id: item.text for item in items}
    assert len(set(texts.values())) == len(items)
    assert {item for system in key.systems for item in system.items} == texts.keys()
    for system, own in zip(key.systems, outputs, strict=True):
        drawn = [texts[item] for item in system.items]
        assert len(drawn) == min(size, len(own))
        assert all(drawn.count(text) <= own.count(text) for text in drawn)


def test_systems_are_mixed_and_the_seed_decides():
    both = systems(**{name: [f"{name} {number}" for number in range(1_000)] for name in "ab"})
    items, key = draw(both, [], 100, 0)
    assert 80 < len(list(itertools.groupby(item.text[0] for item in items))) < 120
    assert max(int(item.text[2:]) for item in items) > 900
    assert draw(both, [], 100, 0) == (items, key)
    assert draw(both, [], 100, 1)[1].id != key.id


def test_with_sources_every_system_gets_the_same_rows():
    rows = [str(number) for number in range(50)]
    items, key = draw(systems(a=[f"a{row}" for row in rows], b=[f"b{row}" for row in rows]), rows, 10, 0)
    sources = {item.id: item.source for item in items}
    assert all(item.text[1:] == item.source for item in items)
    assert [sources[item] for item in key.systems[0].items] == [sources[item] for item in key.systems[1].items]


@pytest.mark.parametrize(
    ("given_systems", "sources", "message"),
    [
        ([], [], "1 to 20 systems"),
        (systems(a=["x"]) * 2, [], "a name of its own"),
        (systems(a=[]), [], "a has no outputs"),
        (systems(a=["x"]), ["s", "t"], "a has 1 outputs for 2 sources"),
        (systems(a=["x", "y" * 10_001]), [], "a, text 2: over 10,000 characters"),
    ],
)
def test_bad_requests_name_their_cause(given_systems, sources, message):
    with pytest.raises(InvalidInput, match=message):
        draw(given_systems, sources, 10, 0)
