"""Bodies, replies and headers."""

import json
from email.utils import formatdate
from time import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletion, completion_create_params

from phrasemill.synthesis import prompts, protocol
from phrasemill.synthesis.tasks import Reply, Task

JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["text", "type", "content", "code", "error", "prompt_tokens"]), inner)
    ),
    max_leaves=6,
)


@given(st.text() | st.text().map(lambda text: text + "?"))
def test_a_body_holds_the_source_as_data_and_only_fields_that_the_sdk_knows(source):
    settings = {"temperature": 1, "top_p": 1, "stop": ["x"], "reasoning_effort": "low"}
    task = Task("m", prompts.preset("few_shot"), settings, 9)
    body = json.loads(protocol.Bodies("m", task, modern=True, unstored=True)(source))
    messages = task.prompt.messages(source)
    assert body == {"model": "m", "max_completion_tokens": 9, "store": False, "messages": messages, **settings}
    assert body.keys() <= completion_create_params.CompletionCreateParamsBase.__annotations__.keys()


def test_the_mocks_completion_is_one_that_the_sdk_accepts(teacher):
    assert ChatCompletion.model_validate(teacher.reply("text").body).usage.total_tokens == 40


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"text": None}, Reply("", "stop", 30, 10)),
        ({"text": None, "refusal": "No."}, Reply("No.", "refusal", 30, 10)),
        ({"text": "so", "finish": "content_filter"}, Reply("so", "refusal", 30, 10)),
        ({"text": "so", "finish": "length"}, Reply("so", "length", 30, 10)),
        ({"text": "so", "finish": "MAX_TOKENS"}, Reply("so", "length", 30, 10)),
        ({"text": "so", "finish": "model_length"}, Reply("so", "length", 30, 10)),
        ({"text": "so", "finish": "SAFETY"}, Reply("so", "refusal", 30, 10)),
        ({"text": "so", "finish": "eos_token"}, Reply("so", "stop", 30, 10)),
        ({"text": "so", "finish": None}, Reply("so", "stop", 30, 10)),
        ({"text": "so", "finish": "error"}, None),
        ({"text": "12345678", "usage": None}, Reply("12345678", "stop", 7, 2)),
        ({"text": "half \ud83d"}, Reply("half ?", "stop", 30, 10)),
        ({"text": [{"type": "thinking"}, {"type": "text", "text": "so"}]}, Reply("so", "stop", 30, 10)),
    ],
)
def test_replies(teacher, given, expected):
    assert protocol.read_reply(teacher.reply(**given).body, 7) == expected


@given(JSON, JSON)
def test_no_json_breaks_the_readers(message, usage):
    reply = protocol.read_reply({"choices": [{"message": message}], "usage": usage}, 7)
    assert reply is None or (isinstance(reply.text, str) and reply.input_tokens >= 0)
    assert str(protocol.Problem.read(500, message, "")).startswith("HTTP 500")


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (200, {"error": {"code": 402, "message": "Pay"}}, "HTTP 402: Pay"),
        (200, {"choices": [{"error": {"code": 502, "message": "Down"}}]}, "HTTP 502: Down"),
        (400, [{"error": {"code": 400, "message": "No such field"}}], "HTTP 400: No such field"),
        (400, {"message": "Provider error", "metadata": {"raw": "No role"}}, "HTTP 400: Provider error: No role"),
        (400, {"error": "Two\nlines\x1b[2J"}, "HTTP 400: Two lines [2J"),
        (400, {"error": "Ours is mine, theirs sk-proj-ab***yz"}, "HTTP 400: Ours is [key], theirs [key]"),
        (400, {"error": "Bearer abc for Llama-3.1-8B"}, "HTTP 400: Bearer [key] for Llama-3.1-8B"),
    ],
)
def test_errors(status, body, expected):
    assert protocol.Problem.read(status, body, "mine").in_full == expected


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "2"}, 2),
        ({"retry-after": "2", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "soon"}, 0),
        ({"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "6m0.5s"}, 360.5),
        ({"x-ratelimit-remaining-tokens": "5", "x-ratelimit-reset-tokens": "1s"}, 0),
        ({"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "-1"}, 0),
    ],
)
def test_waits(headers, seconds):
    assert protocol.asked_wait(headers) == seconds


def test_a_wait_until_a_date():
    assert 50 < protocol.asked_wait({"retry-after": formatdate(time() + 60, usegmt=True)}) <= 60
