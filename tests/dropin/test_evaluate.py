"""`evaluate` fetches each metric's code from the hub, so these call the libraries that the code wraps, as it does."""

import math
from collections import Counter
from types import SimpleNamespace

import pytest
import sacrebleu
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from phrasemill.core.errors import InvalidInput
from phrasemill.dropin import evaluate

IMPORT = "from phrasemill.dropin import evaluate"
PROGRAM = """
results = {}
for name, arguments in settings.items():
    metric = evaluate.load(name)
    metric.add(prediction=hypotheses[0], reference=references[0])
    metric.add_batch(predictions=hypotheses[1:2], references=references[1:2])
    results[name] = metric.compute(predictions=hypotheses[2:], references=references[2:], **arguments)
"""


def test_a_program_gets_sacrebleus_figures_under_evaluates_keys(run, texts):
    hypotheses, sets = texts["hypotheses"], [texts["first"], texts["second"]]
    settings = {"sacrebleu": {"lowercase": True}, "chrf": {"word_order": 2}, "ter": {"ignore_punct": True}}
    results = run(IMPORT, PROGRAM, hypotheses=hypotheses, references=list(zip(*sets, strict=True)), settings=settings)
    expected = {
        "sacrebleu": (
            sacrebleu.corpus_bleu(hypotheses, sets, lowercase=True),
            "score counts totals precisions bp sys_len ref_len",
        ),
        "chrf": (sacrebleu.corpus_chrf(hypotheses, sets, word_order=2), "score char_order word_order beta"),
        "ter": (sacrebleu.corpus_ter(hypotheses, sets, no_punct=True), "score num_edits ref_length"),
    }
    for name, (score, keys) in expected.items():
        assert list(results[name].items()) == [(key, pytest.approx(getattr(score, key))) for key in keys.split()]


@pytest.mark.slow
def test_a_program_gets_the_figures_of_rouge_score_and_jiwer_from_0_to_1(run, texts):
    import jiwer
    from rouge_score.rouge_scorer import RougeScorer

    hypotheses, references = texts["hypotheses"], texts["second"]
    settings = {"wer": {}, "cer": {}, "rouge": {"use_stemmer": True, "use_aggregator": False}}
    results = run(IMPORT, PROGRAM, hypotheses=hypotheses, references=references, settings=settings)
    for name in ("wer", "cer"):
        assert results[name] == pytest.approx(getattr(jiwer, name)(references, hypotheses))
    names = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
    each = list(map(RougeScorer(names, use_stemmer=True).score, references, hypotheses))
    assert results["rouge"] == {name: pytest.approx([one[name].fmeasure for one in each]) for name in names}
    means = evaluate.load("rouge").compute(predictions=hypotheses, references=references, use_stemmer=True)
    assert means == {name: pytest.approx(sum(results["rouge"][name]) / 3) for name in names}


@pytest.mark.slow
def test_rouge_takes_the_callers_tokenizer():
    from rouge_score.rouge_scorer import RougeScorer

    ours, theirs, names = "猫が 座る\n犬が走る", "犬が 歩く\n\n猫が座る", ["rouge2", "rougeL", "rougeLsum"]
    expected = RougeScorer(names, tokenizer=SimpleNamespace(tokenize=list)).score(theirs, ours)
    result = evaluate.load("rouge").compute(predictions=[ours], references=[theirs], rouge_types=names, tokenizer=list)
    assert result == {name: pytest.approx(each.fmeasure) for name, each in expected.items()}


@pytest.mark.slow
def test_bertscore_has_lists_for_the_segments(texts):
    import bert_score

    pair = {"predictions": texts["hypotheses"], "references": texts["second"]}
    how = {"model_type": "distilbert-base-uncased", "lang": "en", "rescale_with_baseline": True}
    result = evaluate.load("bertscore").compute(**pair, **how)
    for key, expected in zip(("precision", "recall", "f1"), bert_score.score(*pair.values(), **how), strict=True):
        assert result[key] == pytest.approx(expected.tolist(), abs=1e-4)


def plain_bleu(hypotheses, references, order, smooth):
    """BLEU of token lists from its definition, with the shortest reference's length and add-one smoothing."""
    precisions = []
    for n in range(1, order + 1):
        matches = total = 0
        for ours, group in zip(hypotheses, references, strict=True):
            mine, *theirs = (Counter(zip(*(each[i:] for i in range(n)), strict=False)) for each in (ours, *group))
            matches += sum(min(count, max(each[gram] for each in theirs)) for gram, count in mine.items())
            total += mine.total()
        precisions.append((matches + smooth) / (total + smooth) if total or smooth else 0)
    shortest = sum(min(map(len, group)) for group in references)
    return math.prod(precisions) ** (1 / order) * min(1, math.exp(1 - shortest / sum(map(len, hypotheses))))


@pytest.mark.filterwarnings("ignore:BLEU is 0")
@settings(max_examples=60)
@given(st.data(), st.integers(1, 4), st.booleans(), st.sampled_from([None, list]))
def test_bleu_is_the_variant_that_evaluate_has(corpora, data, order, smooth, tokenizer):
    hypotheses, references = data.draw(corpora)
    assume(any(hypotheses))
    split = tokenizer or (lambda text: Tokenizer13a()(text).split())
    expected = plain_bleu([*map(split, hypotheses)], [[*map(split, each)] for each in references], order, smooth)
    arguments = {"max_order": order, "smooth": smooth, "tokenizer": tokenizer}
    result = evaluate.load("bleu").compute(predictions=hypotheses, references=references, **arguments)
    assert result["bleu"] == pytest.approx(expected)


def test_combined_metrics_prefix_the_keys_that_they_share():
    both = evaluate.combine(["chrf", "ter"])
    both.add("a b c d", "a b c e")
    result = both.compute()
    assert (result["ter_score"], result["num_edits"], result["char_order"]) == (25, 1, 6)
    assert "chrf_score" in result and "score" not in result


def test_an_unsupported_argument_is_refused_and_what_was_added_stays():
    metric = evaluate.load("ter")
    metric.add(prediction="a b c d", reference="a b c e")
    with pytest.raises(TypeError, match="does not take 'no_punct'; its arguments are: normalized, ignore_punct"):
        metric.compute(no_punct=True)
    with pytest.raises(InvalidInput, match="segment 2 is a NoneType"):
        metric.compute(predictions=[None], references=["a"])
    assert metric.compute()["score"] == 25
    with pytest.raises(InvalidInput, match="no segments"):
        metric.compute()
    with pytest.raises(TypeError, match="num_process"):
        evaluate.load("ter", num_process=2)


@pytest.mark.parametrize(("name", "message"), [("meteor", "NLTK's"), ("accuracy", "the metrics are sacrebleu, bleu")])
def test_a_metric_that_would_differ_or_is_missing_is_refused(name, message):
    with pytest.raises(InvalidInput, match=message):
        evaluate.load(name)
