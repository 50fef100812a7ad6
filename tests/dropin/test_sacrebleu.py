import inspect
import json
import pickle

import pytest
import sacrebleu as original
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput
from phrasemill.dropin import sacrebleu

PROGRAM = """
sets = [first, second]
scores = [
    sacrebleu.corpus_bleu(hypotheses, sets, lowercase=True),
    sacrebleu.raw_corpus_bleu(hypotheses, sets),
    sacrebleu.corpus_chrf(hypotheses, sets, word_order=2, remove_whitespace=False),
    sacrebleu.corpus_ter(hypotheses, [first, [None, *second[1:]]], case_sensitive=True),
    sacrebleu.sentence_bleu(hypotheses[2], [first[2], second[2]]),
    sacrebleu.sentence_chrf(hypotheses[1], first[1:2], beta=1),
    sacrebleu.sentence_ter(hypotheses[1], second[1:2], normalized=True),
]
results = [str(each) for each in scores]
for metric in (
    sacrebleu.metrics.BLEU(references=sets, trg_lang="zh", max_ngram_order=2),
    sacrebleu.metrics.CHRF(references=sets, lowercase=True),
    sacrebleu.metrics.TER(references=sets, no_punct=True),
):
    results.append(str(metric.get_signature()))
    score = metric.corpus_score(hypotheses, None, n_bootstrap=50)
    signature = metric.get_signature()
    results += [score.format(1, signature=signature.format(short=True)), score.format(score_only=True)]
    results += [score.format(signature=str(signature), is_json=True), round(float(score._ci), 2)]
"""


@pytest.mark.parametrize("remote", [False, True])
def test_a_program_gives_the_same_with_only_its_import_changed(run, texts, serve, monkeypatch, remote):
    if remote:
        monkeypatch.setenv("PHRASEMILL_EVALUATION_ADDRESS", serve("evaluation"))
    assert run("from phrasemill.dropin import sacrebleu", PROGRAM, **texts) == run("import sacrebleu", PROGRAM, **texts)


@pytest.mark.parametrize("name", sacrebleu.__all__)
def test_arguments_have_sacrebleus_names_order_and_defaults(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (sacrebleu, original))
    assert [(key, each.default) for key, each in ours.items()] == [(key, each.default) for key, each in theirs.items()]


@pytest.mark.filterwarnings("ignore:BLEU is 0")
@settings(max_examples=60)
@given(st.data(), st.sampled_from(["exp", "floor", "add-k", "none"]))
def test_every_number_of_a_result_is_sacrebleus(corpora, data, smoothing):
    hypotheses, references = data.draw(corpora)
    for name, arguments in (("corpus_bleu", [smoothing]), ("corpus_chrf", []), ("corpus_ter", [])):
        sets = list(zip(*references, strict=True))
        ours, theirs = (getattr(module, name)(hypotheses, sets, *arguments) for module in (sacrebleu, original))
        for key, value in json.loads(json.dumps(ours.to_dict())).items():
            assert value == pytest.approx(getattr(theirs, key), rel=1e-13)


def test_a_note_becomes_a_warning_unless_forced(recwarn):
    lines = ["this is a sentence ."] * 100
    sacrebleu.corpus_bleu(lines, [lines], force=True)
    assert not recwarn
    with pytest.warns(UserWarning, match="look tokenised"):
        sacrebleu.corpus_bleu(lines, [lines])


def test_slips_that_sacrebleu_would_score_are_refused():
    with pytest.raises(InvalidInput, match="reference set 1 must be a list"):
        sacrebleu.corpus_bleu(["a b", "c d"], ["a b", "c d"])
    with pytest.raises(InvalidInput, match="2 in hypotheses but 1 in references"):
        sacrebleu.corpus_bleu(["a b", "c d"], [["a b"], ["c d"]])
    with pytest.raises(TypeError, match="list of strings"):
        sacrebleu.sentence_bleu("a b", "a b")


def test_a_metric_and_its_result_can_go_to_another_process():
    metric = sacrebleu.BLEU(smooth_method="add-k")
    result = metric.sentence_score("a b c d", ["a b c e"])
    metric, copy = pickle.loads(pickle.dumps((metric, result)))
    assert copy.to_dict() == result.to_dict() == metric.sentence_score("a b c d", ["a b c e"]).to_dict()
