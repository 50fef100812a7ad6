import itertools

import pytest
import torch
import transformers
from fixtures.models import made_up_pairs
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core import hub
from phrasemill.nn import importing, registry
from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.saved import SavedModel
from phrasemill.nn.search import Sampling, beam_search, draw, sample
from phrasemill.nn.stepping import Pace
from phrasemill.v1.model_pb2 import Shape


@pytest.mark.parametrize("fixed", [False, True])
@settings(max_examples=20)
@given(st.integers(0, 1000), st.sampled_from([0, 1, 3]), st.sampled_from([0.3, 0.8, 1.0]), st.sampled_from([0.5, 1.5]))
def test_draws_follow_the_distribution_that_transformers_defines(device, fixed, seed, top_k, top_p, temperature):
    generator = torch.Generator().manual_seed(seed)
    scores = torch.randn(1, 8, generator=generator)
    expected = transformers.TemperatureLogitsWarper(temperature)(None, scores)
    expected = transformers.TopKLogitsWarper(top_k)(None, expected) if top_k else expected
    expected = transformers.TopPLogitsWarper(top_p)(None, expected).softmax(-1)[0]
    sampling = Sampling(temperature, top_k, top_p)
    many = scores.to(device).expand(20_000, -1)
    drawn = draw(many, sampling, lambda rows: torch.rand(len(rows), generator=generator).to(device), fixed=fixed)
    shares = drawn.cpu().bincount(minlength=8) / 20_000
    assert (shares[expected == 0] == 0).all()
    assert (shares - expected).abs().max() < 0.015


def test_a_sample_that_does_not_end_is_not_cut_short(query_model):
    saved = SavedModel.load(query_model)
    arguments = (saved.model, saved.tokenizer.prefix(), saved.tokenizer.special.end, 50)
    samples = sample(*arguments, 19, Sampling(0.5), torch.Generator().manual_seed(0))
    texts = saved.tokenizer.decode([tokens for tokens in samples if tokens is not None])
    assert 0 < len(texts) < 50
    assert all(len(text) < 19 and len(text.split()) == 4 for text in texts)


@pytest.mark.parametrize("shape", [{"cell": "lstm"}, {"cell": "gru", "window": 2}], ids=str)
@pytest.mark.parametrize("limit", [3, 1])
@pytest.mark.parametrize("pace", [Pace.WATCHED, Pace.QUEUED])
@torch.no_grad()
def test_samples_follow_the_model(device, shape, limit, pace):
    torch.manual_seed(0)
    sizes = {"layers": 1, "width": 4, "embedding": 4, "vocabulary": 3, "max_tokens": 9}
    model = registry.build(Shape(architecture="recurrent", **sizes, **shape)).eval()
    for parameter in model.parameters():
        parameter *= 2
    prefix, end, count = [0, 1], 2, 20_000
    generator = torch.Generator(device).manual_seed(0)
    samples = sample(model.to(device), prefix, end, count, limit, Sampling(), generator, pace=pace)
    texts = [list(text) for length in range(limit) for text in itertools.product([0, 1], repeat=length)]
    assert len(samples) == count == sum(map(samples.count, [None, *texts]))
    for text in texts:
        batch = Batch.of(None, Sequences.of([[1, *text, end]], device), 0)
        chance = model(batch).softmax(-1).gather(1, batch.labels[:, None])[1:].prod().item()
        for half in (samples[: count // 2], samples[count // 2 :]):  # The short ones do not come first.
            assert half.count(text) == pytest.approx(chance * len(half), abs=4 * (chance * len(half)) ** 0.5 + 1)


def test_beams_do_not_depend_on_the_batch_and_their_scores_are_the_models(device, paraphrase_model):
    saved = SavedModel.load(paraphrase_model)
    saved.model.to(device)
    texts = ["?", *(pair[0] for pair in made_up_pairs(3, seed=9)), "Where are cheap old red bikes in ohio? " * 4]
    sources, special = saved.tokenizer.encode(texts), saved.tokenizer.special

    def search(some):
        return beam_search(
            saved.model, Sequences.of(some, device), [special.start], special.end, 4, [20 + len(s) for s in some]
        )

    for source, found in zip(sources, search(sources), strict=True):
        assert [each.tokens for each in found] == [each.tokens for each in search([source])[0]]
        assert len({tuple(each.tokens) for each in found}) == 4
        for each in found:
            target = Sequences.of([[*each.tokens, special.end]], device)
            batch = Batch.of(Sequences.of([source], device), target, special.start)
            forced = -torch.nn.functional.cross_entropy(saved.model(batch), batch.labels)
            assert each.score == pytest.approx(forced.item(), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("beams", [1, 4])
def test_bart_equals_generate(beams):
    folder = hub.snapshot("facebook/bart-base")
    saved = importing.load(folder, Shape(max_tokens=64))
    theirs = transformers.BartForConditionalGeneration.from_pretrained(folder)
    texts = ["How can I learn to swim as an adult?", "Why?", "The last ferry to the the island leaves midnight"]
    sources, prefix = saved.tokenizer.encode(texts), saved.tokenizer.prefix()
    ours = beam_search(saved.model.eval(), Sequences.of(sources), prefix, 2, beams, [40] * 3)
    theirs.generation_config = transformers.GenerationConfig(eos_token_id=2, pad_token_id=1, decoder_start_token_id=2)
    for source, found in zip(sources, ours, strict=True):
        inputs = {"input_ids": torch.tensor([source]), "decoder_input_ids": torch.tensor([prefix])}
        outputs = theirs.generate(**inputs, num_beams=beams, num_return_sequences=beams, max_new_tokens=40).tolist()
        assert [each.tokens for each in found] == [output[2 : output.index(2, 1)] for output in outputs]


@pytest.mark.slow
@pytest.mark.parametrize("beams", [1, 4])
@pytest.mark.parametrize("start", ["Thank you for your", "She opened the door and"])
def test_gpt2_equals_generate(beams, start):
    folder = hub.snapshot("distilbert/distilgpt2")
    saved = importing.load(folder, Shape(max_tokens=96))
    prefix, stop = saved.tokenizer.prefix(start, 20), saved.tokenizer.core.token_to_id(".")
    limit = 40 if beams == 1 else 12  # Given longer, every beam of this small model ends in a loop.
    (found,) = beam_search(saved.model.eval(), None, prefix, stop, beams, [limit])
    outputs = transformers.GPT2LMHeadModel.from_pretrained(folder).generate(
        torch.tensor([prefix]), num_beams=beams, num_return_sequences=beams, max_new_tokens=limit, eos_token_id=stop
    )
    # `generate` also returns texts that it cut short, which this search leaves out.
    finished = [output[: output.index(stop)] for output in outputs[:, len(prefix) :].tolist() if stop in output]
    assert finished
    assert [each.tokens for each in found[: len(finished)]] == finished


@pytest.mark.slow
def test_compiled_steps_find_the_same(compiler, device, paraphrase_model):
    saved = SavedModel.load(paraphrase_model)
    saved.model.to(device)
    sources = Sequences.of(saved.tokenizer.encode([pair[0] for pair in made_up_pairs(5, seed=3)]), device)
    plain = beam_search(saved.model, sources, [2], 2, 3, [24] * 5)
    saved.model.compile_steps()
    compiled = beam_search(saved.model, sources, [2], 2, 3, [24] * 5)
    assert [[each.tokens for each in found] for found in compiled] == [
        [each.tokens for each in found] for found in plain
    ]
