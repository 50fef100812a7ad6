import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.scoring import batch

LONG = "x" * (batch.MAX_CHARACTERS + 1)


def test_chunks_cover_every_segment_once_with_its_own_texts():
    numbers = range(9000)
    hypotheses, sources = [f"hypothesis {n}" for n in numbers], [f"source {n}" for n in numbers]
    references = [[f"reference {n}"] * (1 + n % 3) for n in numbers]
    flat, counts = [text for group in references for text in group], [len(group) for group in references]
    chunks = list(batch.chunks([hypotheses, sources], flat, counts, sources, first=100))
    assert len(chunks) > 2
    seen = [
        (
            ours.first + s,
            text,
            rival.hypotheses[s],
            ours.sources[s],
            ours.references[ours.groups[s] : ours.groups[s + 1]],
        )
        for ours, rival in chunks
        for s, text in enumerate(ours.hypotheses)
    ]
    assert seen == list(zip(range(100, 9100), hypotheses, sources, sources, references, strict=True))


def test_blank_references_are_missing_unless_there_is_no_other():
    ((chunk,),) = batch.chunks([["a", "b", "c"]], ["", "x", " ", "", "", "y", "z"], [3, 2, 2], [])
    assert (chunk.references, chunk.counts.tolist()) == (["x", "", "y", "z"], [1, 1, 2])


@pytest.mark.parametrize(
    ("systems", "references", "counts", "sources", "message"),
    [
        ([["a", "b"]], ["a"], [], [], "2 hypotheses but references for 1"),
        ([["a"]], ["a", "b"], [], [], "1 hypotheses but references for 2.*reference_counts"),
        ([[]], ["a"], [], [], "0 hypotheses but references for 1"),
        ([["a"]], ["a", "b"], [3], [], "add up to 3 but there are 2"),
        ([["a"]], ["a"], [], ["a", "b"], "1 hypotheses but the source for 2"),
        ([["a"], []], ["a"], [], [], "rival 1 for 0"),
        ([["a", "b"]], ["a"], [1, 0], [], "segment 12 has no reference"),
        (
            [["a", LONG]],
            ["a", "b"],
            [],
            [],
            "the hypothesis of segment 12 has 50,001 characters, over the limit of 50,000",
        ),
        ([["a", "b"]], ["a", "a", "b", LONG], [2, 2], [], "a reference of segment 12 has 50,001"),
        ([["a"]], ["a"], [], [LONG], "the source of segment 11 has 50,001"),
        ([["a"]], ["a"] * 10_001, [10_001], [], "segment 11 has 10,001 references"),
        ([["a"]], [LONG[1:]] * 40, [40], [], "segment 11 has 2,000,001 characters in all"),
    ],
)
def test_errors_name_the_cause(systems, references, counts, sources, message):
    with pytest.raises(InvalidInput, match=message):
        list(batch.chunks(systems, references, counts, sources, first=10))


def test_a_text_at_the_limit_is_scored(client):
    text = "a " * (batch.MAX_CHARACTERS // 2)
    assert [round(each.score, 6) for each in client.score([text], [text]).values()] == [100, 100, 0]
