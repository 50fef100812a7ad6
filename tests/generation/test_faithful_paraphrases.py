"""What `paraphrase` adds to a model's candidates: the check, sentences, sampling, and models from the hub."""

import json
from types import SimpleNamespace

import pytest
from fixtures.models import made_up_pairs

from phrasemill.client.models import is_hub_name
from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import build, resolve
from phrasemill.generation.batcher import Batcher
from phrasemill.generation.paraphrases import paraphrase
from phrasemill.nn.hypothesis import Hypothesis
from phrasemill.nn.tokenizer import Tokenizer
from phrasemill.v1.generation_pb2 import ParaphraseOptions
from phrasemill.v1.model_pb2 import ModelCard, Shape

PAIRS = made_up_pairs(8)
SOURCES = [source for source, _ in PAIRS]


def rewritten(texts, beams, **options):
    """What comes of a model whose beam for each source is given, likeliest first."""
    tokenizer = Tokenizer.of_characters([], 300)

    def search(sources, prefix, width, limits, check):
        found = (tokenizer.encode(beams.get(source, [source])[:width]) for source in tokenizer.decode(sources))
        return [[Hypothesis(tokens[:-1], -rank) for rank, tokens in enumerate(beam)] for beam in found]

    card, backend = ModelCard(shape=Shape(max_tokens=80)), SimpleNamespace(search=search)
    model = SimpleNamespace(card=card, tokenizer=tokenizer, backend=backend, batcher=Batcher())
    return paraphrase(model, texts, resolve(build(ParaphraseOptions, options)), 1, lambda: None)


@pytest.mark.slow
def test_the_best_faithful_candidate_is_given_even_from_the_wider_beam():
    wrong = [f"send {amount} dollars to maria" for amount in range(30, 35)]
    beams = {"send 40 dollars to maria": [*wrong, "send 40 dollars to laura", "transfer $40 to maria"]}
    assert rewritten(list(beams), beams)[0].texts == ["transfer $40 to maria"]
    assert rewritten(list(beams), beams, faithful=False)[0].texts == wrong[:1]


@pytest.mark.slow
def test_a_text_with_no_faithful_candidate_gets_none_and_a_reason():
    beams = {"Pay {amount} to {payee}": ["Pay {amount}"], "my iPad broke": ["my tablet broke"]}
    lost, renamed, copied, blank = rewritten([*beams, "Hello", " "], beams, protect=["iPad"])
    assert (lost.texts, lost.reason, lost.detail, lost.rejected) == ([], "slots", "lost {payee}", "Pay {amount}")
    assert (renamed.reason, copied.reason, blank.reason) == ("protected", "none", "")


@pytest.mark.slow
def test_an_annotated_entity_keeps_its_annotation():
    beams = {"book a table for two": ["reserve a table for two"]}
    assert rewritten(["book a table for [two](size)"], beams)[0].texts == ["reserve a table for [two](size)"]


def test_each_sentence_is_rewritten_and_one_with_no_paraphrase_stays():
    beams = {"It is big.": ["It is large", "It is huge."], "Is it far?": ["Is it distant?"]}
    text = "It is big.  Ask Dr. Lee. Is it far? " * 3
    (found,) = rewritten([text], beams, faithful=False, count=2)
    assert found.texts == [" ".join([f"It is {size}. Ask Dr. Lee. Is it distant?"] * 3) for size in ("large", "huge")]
    with pytest.raises(InvalidInput, match="line 1 is too long"):
        rewritten([text], beams, faithful=False, by_sentence=False)


def test_a_sentence_gets_back_its_stop_and_a_protected_term_is_not_split():
    beams = {"Pay {x}.": ["Send {x}"], "下雨。": ["有雨"], "Is Yahoo! Mail up?": ["Does Yahoo! Mail work"]}
    (found,) = rewritten(["Pay {x}. 下雨。Is Yahoo! Mail up?"], beams, faithful=False, protect=["yahoo! mail"])
    assert found.texts == ["Send {x}. 有雨。Does Yahoo! Mail work"]


def test_samples_follow_their_own_source_and_their_seed(client, paraphrase_model):
    def sampled(**options):
        return client.paraphrase(paraphrase_model, SOURCES, {"sample": True, "faithful": False, "count": 3, **options})

    assert sampled(temperature=0.01, precision="float32") == [[target] for _, target in PAIRS]
    assert sampled(temperature=2) == sampled(temperature=2) != sampled(temperature=2, seed=1)
    with pytest.raises(InvalidInput, match="int8 is for beam search"):
        sampled(precision="int8")


@pytest.mark.slow
def test_a_folder_of_transformers_is_taken_as_it_is(client, paraphrase_model, hub_folder, tmp_path):
    client.download(client.export(paraphrase_model), tmp_path / "exported")
    options = {"faithful": False, "precision": "float32"}
    assert client.paraphrase(tmp_path / "exported", SOURCES, options) == [[target] for _, target in PAIRS]
    with pytest.raises(InvalidInput, match="no sequence-to-sequence model"):
        client.paraphrase(hub_folder("gpt2"), SOURCES)


def test_a_mistyped_path_is_no_name_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    assert is_hub_name("google/flan-t5-small") and is_hub_name("google/flan-t5-small@main")
    assert not any(map(is_hub_name, ["out/modle", "./a/b", "../b", "a/b/c", "/a", "queries@current", tmp_path]))


@pytest.mark.slow
def test_the_command_says_why_a_line_is_blank(phrasemill, paraphrase_model):
    done = phrasemill("paraphrase", paraphrase_model, "--json", input="Where are {count} cheap hotels in oslo?\n")
    assert json.loads(done.stdout)["reason"] == "slots"
    assert "line 1 is blank" in done.stderr and "lost {count}" in done.stderr
