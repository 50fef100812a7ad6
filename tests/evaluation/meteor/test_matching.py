"""Which words can match."""

import pytest

from phrasemill.evaluation.meteor import formula, statistics


@pytest.mark.parametrize(
    ("hypothesis", "reference", "kind", "words"),
    [
        ("Jazz", "jazz", formula.EXACT, [1, 1]),
        ("zorbing", "zorbed", formula.STEM, [1, 1]),
        ("sofas", "couch", formula.SYNONYM, [1, 1]),
        ("passed away", "died", formula.PARAPHRASE, [2, 1]),
    ],
)
def test_each_kind_of_match(hypothesis, reference, kind, words):
    row = statistics([hypothesis], [[reference]])[0]
    by_kind = row[formula.MATCHED : formula.CHUNKS].reshape(4, 2, 2).sum(axis=1)
    assert by_kind.tolist() == [words if each == kind else [0, 0] for each in range(4)]


def test_more_matches_than_the_first_buffer_holds():
    row = statistics(["zz " * 70], [["zz " * 71]])[0]
    assert row[formula.MATCHED] == 70
