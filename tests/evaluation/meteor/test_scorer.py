"""The public functions: known scores, additivity, limits and threads."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.meteor import MAX_WORDS, aggregate, scorer, statistics
from phrasemill.evaluation.meteor.formula import COLUMNS, WORDS

CAT = "the cat was sat on the mat", "the cat sat on the mat"


def score(hypothesis, *references):
    return float(aggregate(statistics([hypothesis], [references])[0]))


def test_the_release_s_example():
    assert score(*CAT) == pytest.approx(51.19556177223324, abs=1e-13)


@pytest.mark.slow
@pytest.mark.parametrize("locale", ["tr_TR.UTF-8", "de_DE.ISO-8859-1", "C"])
def test_the_locale_changes_nothing(locale):
    pair = ["THE CAT IS IN IT \u2019", "the cat is in it, \xe9"]
    code = (
        "from phrasemill.evaluation.meteor import *\n"
        f"print(aggregate(statistics({[CAT[0], pair[0]]!a}, {[[CAT[1]], pair[1:]]!a})).tolist())"
    )
    env = {**os.environ, "LC_ALL": locale, "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert printed.strip() == str([score(*CAT), score(*pair)])


def test_bars_are_text():
    assert score("table", "book a ||| table") == pytest.approx(8.5409, abs=5e-5)


def test_words_with_one_java_hash_differ():
    assert score("an", "c0") == 0


@pytest.mark.parametrize("pair", [("", ""), ("", "play some jazz"), ("jazz", ""), (" ", "\n")])
def test_empty_text_scores_zero(pair):
    assert score(*pair) == 0


@pytest.mark.parametrize("mark", ["\n", "\r", "\r\n", "\u2028", "\x85", "\x00", "\ud800"])
def test_a_line_break_stays_inside_its_segment(mark):
    rows = statistics([f"play{mark}jazz", CAT[0]], [[f"play{mark}jazz"], [CAT[1]]])
    assert aggregate(rows).tolist() == [100, score(*CAT)]


def test_the_first_best_reference_wins():
    assert score(CAT[0], "a dog", CAT[1], "the mat") == score(*CAT)
    assert statistics(["jazz"], [["tax law", "a tax law"]])[0, WORDS + 1] == 2


def test_no_segments():
    rows = statistics([], [])
    assert rows.shape == (0, COLUMNS)
    assert aggregate(rows.sum(0)) == 0


@given(st.lists(st.tuples(st.text(), st.lists(st.text(), min_size=1, max_size=3)), min_size=1))
def test_a_segment_ignores_its_neighbours(segments):
    together = statistics(*zip(*segments, strict=True))
    assert together.tolist() == [statistics([h], [r])[0].tolist() for h, r in segments]
    assert ((aggregate(together) >= 0) & (aggregate(together) <= 100)).all()


def test_batches_and_threads_change_nothing(monkeypatch):
    hypotheses = [f"the {n} cats were running w{n}ed" for n in range(300)]
    references = [[f"a cat w{n}ing ran", f"{n % 7} cats"][: 1 + n % 2] for n in range(300)]
    monkeypatch.setattr(scorer, "_BATCH_CHARACTERS", 500)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(statistics, [hypotheses] * 8, [references] * 8))
    monkeypatch.undo()
    assert (np.array(results) == statistics(hypotheses, references)).all()


def test_mismatched_counts_are_both_named():
    with pytest.raises(InvalidInput, match="2 hypotheses but references for 1"):
        statistics(["a", "b"], [["a"]])


@pytest.mark.parametrize("group", [[], "a string"])
def test_references_come_in_a_list(group):
    with pytest.raises(InvalidInput, match="segment 2 needs a list"):
        statistics(["a", "b"], [["a"], group])


def test_the_longest_segment_is_scored():
    text = " ".join(f"w{n}" for n in range(MAX_WORDS))
    assert score(text, text) == 100


def test_a_longer_segment_is_refused_by_number(monkeypatch):
    long = "secret " * (MAX_WORDS + 1)
    with pytest.raises(InvalidInput, match="a reference of segment 2 has 2,001 words") as refusal:
        statistics(["a", "b", "c"], [["a", "a"], ["b", long], ["c"]])
    assert "secret" not in str(refusal.value)
    monkeypatch.setattr(scorer, "_BATCH_CHARACTERS", 1)
    with pytest.raises(InvalidInput, match="the hypothesis of segment 103"):
        statistics(["a", "b", long], [["a"], ["b"], ["c"]], first=100)


def test_a_huge_segment_is_refused_before_it_is_split():
    with pytest.raises(InvalidInput, match="segment 1 has 10,000,000 characters"):
        statistics(["?" * 10_000_000], [["a"]])
