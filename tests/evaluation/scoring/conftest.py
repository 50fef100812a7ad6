"""sacreBLEU as the oracle, and text that is hard to tokenise."""

import numpy as np
import pytest
from hypothesis import strategies as st

from phrasemill.core.lines import read_lines
from phrasemill.core.options import build, resolve
from phrasemill.evaluation.scoring import batch, registry
from phrasemill.v1.scoring_pb2 import ScoreOptions

PIECES = [
    *"aab cA  5 0..,,--'\"()$;&<>/\n\r\t\x00\x1c\x85\xa0\u2028\u3000\u200béİΣßſ猫。😀",
    *[
        "the ",
        "cat ",
        "The ",
        "'s",
        "'s ",
        "&amp;",
        "&AMP;",
        "&lt;",
        "&gt;",
        "&quot;",
        "amp;",
        "<skipped>",
        "-\n",
        "\n-",
    ],
]


@pytest.fixture(scope="session")
def texts():
    return st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=25).map("".join)


@pytest.fixture(scope="session")
def segments(texts):
    """Lists of a hypothesis and its references. A blank reference stands alone: beside another it would be missing."""
    references = st.lists(texts.filter(str.strip), min_size=1, max_size=3) | st.lists(texts, min_size=1, max_size=1)
    return st.lists(st.tuples(texts, references), min_size=1, max_size=4)


@pytest.fixture
def agrees(client):
    """Asserts that a metric's statistics, scores and signature are exactly those of sacreBLEU's `original`."""

    def check(name, original, pairs, **options):
        hypotheses, references = map(list, zip(*pairs, strict=True))
        counts = [len(group) for group in references]
        sets = [[group[at] if at < len(group) else None for group in references] for at in range(max(counts))]
        expected = original._extract_corpus_statistics(hypotheses, sets)

        metric = registry.select(resolve(build(ScoreOptions, {"metrics": [name], **options})), False)[name]
        chunks = batch.chunks([hypotheses], [text for group in references for text in group], counts, [])
        rows = np.vstack([metric.statistics(batches[0]) for batches in chunks]).astype(float)
        assert rows.tolist() == expected
        scores = [original._compute_score_from_stats(row).score for row in expected]
        assert metric.scores(rows).tolist() == pytest.approx(scores, rel=1e-13)  # Python 3.12 changed how sum rounds

        result, corpus = (
            client.score(hypotheses, references, [name], **options)[name],
            original._aggregate_and_compute(expected),
        )
        assert (result.name, result.signature) == (corpus.name, str(original.get_signature()))
        assert result.details == corpus._verbose
        assert result.score == pytest.approx(corpus.score, rel=1e-13)

    return check


@pytest.fixture
def agrees_with_rouge_score(client):
    """Asserts that each segment's precision, recall and F1 are exactly those of `rouge-score`, and the scores means."""
    from rouge_score.rouge_scorer import RougeScorer

    def check(pairs, stem=False):
        names = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
        original = RougeScorer(names, use_stemmer=stem)
        expected = [original.score_multi(references, hypothesis) for hypothesis, references in pairs]
        scores = client.score(
            *zip(*pairs, strict=True), names, segments=True, rouge={"stem": stem, "tokenize": "ascii"}
        )
        for name, ours in scores.items():
            theirs, parts = 100 * np.array([each[name] for each in expected]).T, ours.segment_parts
            assert [parts.precisions, parts.recalls, ours.segments] == theirs.tolist()
            assert [ours.precision, ours.recall, ours.score] == pytest.approx(theirs.mean(1), rel=1e-12)

    return check


@pytest.fixture
def agrees_with_jiwer(client):
    """Asserts that WER, CER and their counts are exactly those of `jiwer`, which takes one reference a segment."""
    import jiwer

    def check(pairs):
        hypotheses, references = map(list, zip(*((ours, theirs[0]) for ours, theirs in pairs), strict=True))
        scores = client.score(hypotheses, references, ["wer", "cer"])
        for name, process in {"wer": jiwer.process_words, "cer": jiwer.process_characters}.items():
            theirs, counts = process(references, hypotheses), ("hits", "substitutions", "deletions", "insertions")
            assert [getattr(scores[name].errors, each) for each in counts] == [getattr(theirs, each) for each in counts]
            assert scores[name].score == 100 * getattr(theirs, name)

    return check


@pytest.fixture(scope="session")
def wmt22(data):
    """Each system's lines by its name, and the references as A and B."""
    return {path.name.split(".")[-3]: list(read_lines(path)) for path in sorted((data / "wmt22").glob("*.en.gz"))}
