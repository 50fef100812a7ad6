"""Local teachers of other architectures, tiny and with random weights."""

import json
from contextlib import closing

import pytest
import torch

from phrasemill.core.errors import InvalidInput
from phrasemill.synthesis import local, prompts
from phrasemill.synthesis.budget import Budget
from phrasemill.synthesis.orders import Order, OrderContext
from phrasemill.synthesis.replies import ReplyStore
from phrasemill.synthesis.tasks import Task
from phrasemill.v1.synthesis_pb2 import SynthesisOptions

TURNS = "{% for turn in messages %}<s>{{ turn.content }}</s>{% endfor %}<s>"


@pytest.fixture
def load(hub_folder):
    def loaded(name, template=TURNS, precision="float32"):
        config = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "</s>", "chat_template": template}
        ((folder := hub_folder(name)) / "tokenizer_config.json").write_text(json.dumps(config))
        return local.LocalModel(folder, precision)

    return loaded


@pytest.mark.parametrize("name", ["llama", "lfm2", "qwen3.5"])
def test_a_batch_writes_what_generate_writes_for_each_source_alone(name, load, tmp_path):
    model, sources = load(name), ["a", "Where are the cheap red bikes in oslo?", "boats in rome"]
    task = Task("m", prompts.parse("Reword it."), {"temperature": 0, "top_p": 1}, 12)
    with closing(ReplyStore(tmp_path)) as store:
        context = OrderContext(store, Budget(SynthesisOptions(), remote=False), lambda *_: None)
        model.fill(order := Order(context, task, lambda: [(source, 0) for source in sources]))
        replies = [order.stored(request).reply for request in order.requests()]
    assert len({reply.output_tokens for reply in replies}) > 1  # So a row has left the batch before the others.
    head, tail = model.frame(task.prompt.chats[0])
    for source, reply in zip(sources, replies, strict=True):
        inputs = torch.tensor([head + model.encode(source) + tail])
        alone = model._model.generate(inputs, do_sample=False, max_new_tokens=reply.output_tokens)[0, inputs.shape[1] :]
        assert reply.text == model._tokenizer.decode(alone, skip_special_tokens=True)
        assert reply.input_tokens == inputs.shape[1]


@torch.inference_mode()
def test_the_default_precision_scores_nearly_as_float32_does(load):
    tokens = torch.arange(3, 200)[None]
    exact, quick = (load("llama", precision=each)._model for each in ("float32", "auto"))
    assert torch.equal(quick.model.rotary_emb.inv_freq, exact.model.rotary_emb.inv_freq)
    assert (quick(tokens).logits - exact(tokens).logits).norm() < 0.05 * exact(tokens).logits.norm()


def test_a_model_that_keeps_its_state_in_its_own_way_is_refused_as_it_loads(load):
    with pytest.raises(InvalidInput, match=r"cannot run in this process .*--base-url"):
        load("rwkv")


def test_a_template_that_refuses_a_turn_is_quoted(load):
    model = load("llama", "{{ raise_exception('System role not supported') }}")
    with pytest.raises(InvalidInput, match=r"System role not supported.*--prompt"):
        model.frame(prompts.preset("few_shot").chats[0])
