"""The score that statistics give."""

import numpy as np
import pytest

from phrasemill.evaluation.meteor import aggregate, formula, statistics


def test_a_score_worked_from_the_paper_s_formula():
    row = np.zeros(formula.COLUMNS)
    row[:4] = 4, 5, 1, 2
    row[formula.MATCHED + 4 * formula.EXACT :][:4] = 1, 1, 1, 1
    row[formula.MATCHED + 4 * formula.SYNONYM :][:2] = 1, 1
    row[formula.CHUNKS] = 2
    precision, recall = 1.6 / 2.5, 1.6 / 2.75
    mean = precision * recall / (0.85 * precision + 0.15 * recall)
    assert aggregate(row) == pytest.approx(100 * mean * (1 - 0.6 * (2 / 3) ** 0.2))


def test_any_leading_shape_is_kept():
    rows = statistics(["a cat", "dogs ran", ""], [["the cat"], ["a dog runs"], ["x"]])
    assert aggregate(np.stack([rows, rows])).tolist() == [aggregate(rows).tolist()] * 2
    assert aggregate(rows[0]).shape == ()


def test_a_corpus_of_whole_matches_bears_no_penalty():
    texts = ["play some jazz", "book a table"]
    assert aggregate(statistics(texts, [[text] for text in texts]).sum(0)) == 100
