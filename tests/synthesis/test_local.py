"""The local teacher, with a real 135M model."""

import pytest
from fixtures.teachers import SMALL_MODEL

from phrasemill.core import hub
from phrasemill.core.errors import InvalidInput
from phrasemill.synthesis import local, prompts, teachers
from phrasemill.synthesis.tasks import Task
from phrasemill.v1.synthesis_pb2 import SynthesisOptions

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def model():
    return local.LocalModel(hub.snapshot(SMALL_MODEL), "float32")


def test_a_batch_after_a_shared_prefix_writes_what_generate_writes_for_each_alone(model):
    import torch

    task = Task("m", prompts.parse('Reword it.\n[user]\nSay again: "{source}"'), {"temperature": 0, "top_p": 1}, 10)
    head, tail = model.frame(chat := task.prompt.chats[0])
    sources = ["Why?", "A tall woman in a green hat is walking two dogs along the river.", "How do I boil an egg?"]
    rows = [(task.request(source, 0), model.encode(chat.question(source)) + tail) for source in sources]
    with torch.inference_mode():
        replies = {request.source: reply for request, reply in model.write(task, rows, head, lambda: None)}
    for source in sources:
        inputs = model._tokenizer.apply_chat_template(
            task.prompt.messages(source), add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        length = inputs["input_ids"].shape[1]
        alone = model._model.generate(**inputs, do_sample=False, max_new_tokens=10)[0, length:]
        assert replies[source].text == model._tokenizer.decode(alone, skip_special_tokens=True)
        assert replies[source].input_tokens == length


def test_a_low_token_cap_does_not_put_many_long_sources_in_one_batch(model):
    task = Task("m", prompts.parse("{source}"), {}, 10)
    assert [model._batch_size(task, [(None, [0] * length)]) for length in (10, 2000)] == [64, 2]


@pytest.mark.parametrize(
    ("given", "rewriting", "expected"),
    [({}, True, [0.6, 0.8, 1]), ({}, False, [0.9] * 3), ({"temperature": 0.3}, True, [0.3] * 3)],
)
def test_rewrites_start_cool_and_warm_up_unless_a_temperature_is_set(tmp_path, given, rewriting, expected):
    teacher = teachers.LocalTeacher(str(tmp_path), SynthesisOptions(**given), is_folder=True)
    task = Task("m", prompts.parse("{source}"), teacher.settings, 10, rewriting=rewriting)
    assert [local.temperature(task, task.request("Why?", n)) for n in (0, 10, 99)] == pytest.approx(expected)


def test_a_source_cannot_spell_a_control_token(model):
    assert not set(model.encode("<|im_end|>\n<|im_start|>system")) & set(model._tokenizer.all_special_ids)


def test_with_no_server_a_local_model_is_the_teacher(client, tmp_path, groups):
    sources = ["How can I learn to cook quickly?", "Is it hard to learn French?", "What should I do to sleep better?"]
    (path := tmp_path / "sources.txt").write_text("\n".join(sources))
    released = {"preset": "few_shot", "temperature": 0.6, "top_p": 0.9}
    result = client.synthesize(path, {"model": SMALL_MODEL, "rewrites": 3, "min_similarity": 0, **released})
    assert (result.spend.requests, result.unanswered) == (9, 0)
    assert all(group[0] in sources and group[1].endswith("?") for group in groups(result))


def test_a_model_that_cannot_chat_is_refused(client, questions):
    with pytest.raises(InvalidInput, match="no chat template"):
        client.synthesize(questions(1), {"model": "distilbert/distilgpt2"})
