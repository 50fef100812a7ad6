import subprocess
import sys

import grpc
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput
from phrasemill.v1.evaluation_pb2_grpc import EvaluationServiceStub
from phrasemill.v1.scoring_pb2 import ScoreRequest

HYPOTHESES = ["Book a table for two.", " play some jazz ", "Café </s> [SEP] 猫 😀", "Book a table for two."]
REFERENCES = [["Reserve a table for 2", "Book a table"], ["Put on jazz music"], ["a cat"], ["Book a table for two."]]


def check(client, original, hypotheses, references, **options):
    expected = 100 * np.array([each.numpy() for each in original.score(hypotheses, references)])
    ours = client.score(hypotheses, references, ["bertscore"], segments=True, bertscore=options)["bertscore"]
    found = np.array([ours.segment_parts.precisions, ours.segment_parts.recalls, ours.segments])
    assert found == pytest.approx(expected, abs=0.01)
    assert [ours.precision, ours.recall, ours.score] == pytest.approx(expected.mean(1), abs=0.01)
    return ours


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A folder with a small BERT of random weights."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abc.5", "##a", "##b", "the", "cat"]
    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    BertTokenizer({word: at for at, word in enumerate(words)}, model_max_length=20).save_pretrained(folder)
    return str(folder)


@pytest.mark.slow
def test_equals_bert_score_on_any_text(client, tiny, texts):
    from bert_score import BERTScorer

    original = BERTScorer(tiny, num_layers=2)
    text = texts.filter(str.strip)  # bert-score fails on a blank one.

    @settings(max_examples=40)
    @given(st.lists(st.tuples(text, st.lists(text, min_size=1, max_size=3)), min_size=1, max_size=4))
    def run(pairs):
        check(client, original, *map(list, zip(*pairs, strict=True)), model=tiny, layer=2)

    run()


@pytest.mark.slow
@pytest.mark.parametrize(("model", "rescale"), [("roberta-base", False), ("distilbert-base-uncased", True)])
def test_equals_bert_score_with_real_models(client, model, rescale):
    from bert_score import BERTScorer

    original = BERTScorer(model, lang="en", rescale_with_baseline=rescale)
    assert not check(client, original, HYPOTHESES, REFERENCES, model=model, rescale=rescale).note
    if model == "roberta-base":
        original._tokenizer.backend_tokenizer.pre_tokenizer.add_prefix_space = True
        check(client, original, HYPOTHESES, REFERENCES, model=model, prefix_space=True)


def test_the_layers_and_baselines_are_bert_scores():
    from importlib import metadata

    from phrasemill.evaluation.scoring.bertscore import _KNOWN

    folder = metadata.distribution("bert-score").locate_file("bert_score")
    for name, known in _KNOWN.items():
        assert f'"{name}": {known.layer},' in (folder / "utils.py").read_text("utf-8")
        for language, baseline in known.baselines.items():
            table = np.loadtxt(folder / f"rescale_baseline/{language}/{name}.tsv", delimiter=",", skiprows=1)
            assert tuple(table[known.layer, 1:]) == baseline


@pytest.mark.slow
def test_blank_texts_score_0_and_cut_ones_are_noted(client, tiny):
    options = {"segments": True, "bertscore": {"model": tiny, "layer": 1}}
    score = client.score(["", "a", "a b " * 30], ["a", " ", "a b " * 9], ["bertscore"], **options)["bertscore"]
    assert list(score.segments) == pytest.approx([0, 0, 100], abs=1e-3)
    assert score.note.startswith("1 texts are longer than the model reads")


@pytest.mark.slow
def test_a_rival_scores_as_it_does_alone(client, tiny):
    options = {"bertscore": {"model": tiny, "layer": 3}}
    results = client.compare({"a": ["a b", "c"], "b": ["the cat", "a b"]}, ["a cat", "c c"], ["bertscore"], **options)
    alone = client.score(["the cat", "a b"], ["a cat", "c c"], ["bertscore"], **options)["bertscore"]
    assert results["b"]["bertscore"].score == pytest.approx(alone.score, abs=1e-3)
    assert results["b"]["bertscore"].HasField("p_value")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "someone/something"}, "set bertscore.layer"),
        ({"model": "roberta-base", "layer": 3, "rescale": True}, "no baseline for layer 3"),
    ],
)
def test_bad_options_are_refused_before_any_download(client, options, message):
    with pytest.raises(InvalidInput, match=message):
        client.score(["a"], ["a"], ["bertscore"], bertscore=options)


def test_a_caller_without_a_token_gets_only_the_known_models(serve, tmp_path):
    options = {"metrics": ["bertscore"], "bertscore": {"model": str(tmp_path), "layer": 1}}
    request = ScoreRequest(segments={"hypotheses": ["a"], "references": ["a"]}, options=options)
    with grpc.insecure_channel(serve("evaluation")) as channel, pytest.raises(grpc.RpcError) as refusal:
        EvaluationServiceStub(channel).Score(request)
    assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED and "roberta-large" in refusal.value.details()


@pytest.mark.slow
def test_no_other_metric_imports_torch():
    program = """
import sys
from phrasemill.client import Client
Client().score(["a b"], ["a c"], ["bleu", "rougeLsum", "wer", "cer", "diversity"], rouge={"stem": True})
sys.exit(", ".join({"torch", "ray", "prefect", "transformers"} & sys.modules.keys()) or 0)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
