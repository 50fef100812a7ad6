"""Which teacher the options name, and a real model behind a real server."""

import pytest

from phrasemill.core import hub
from phrasemill.core.errors import CannotProceed, InvalidInput
from phrasemill.synthesis import teachers
from phrasemill.v1.synthesis_pb2 import SynthesisOptions


def test_a_key_and_an_address_in_the_environment_choose_no_teacher(teacher, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    monkeypatch.setattr(hub, "snapshot", lambda name: tmp_path)
    with pytest.raises(InvalidInput, match="--base-url"):
        teachers.choose(SynthesisOptions(model="some-model"))
    monkeypatch.setenv("OPENAI_BASE_URL", teacher.url)
    assert teachers.choose(SynthesisOptions()).name == f"{teachers.DEFAULT_MODEL} on this machine"
    assert teachers.choose(SynthesisOptions(model="owner/name")).name == "owner/name on this machine"
    assert teachers.choose(SynthesisOptions(model="some-model")).name == f"some-model at {teacher.url}"
    assert not teacher.headers


def test_a_servers_only_model_is_the_default(client, teacher, questions):
    teacher.models = ["the-one"]
    assert client.synthesize(questions(1), teacher.options(model=None)).teacher == f"the-one at {teacher.url}"
    teacher.models = ["one", "two"]
    with pytest.raises(InvalidInput, match="--model"):
        client.synthesize(questions(1), teacher.options(model=None))


def test_replies_follow_a_local_server_to_a_new_port_but_not_to_another_machine():
    addresses = ["http://127.0.0.1:1/v1", "http://localhost:2/v1", "https://a.example/v1", "https://b.example/v1"]
    identities = [teachers.choose(SynthesisOptions(base_url=url, model="m")).identity for url in addresses]
    assert (identities[0] == identities[1], len(set(identities))) == (True, 3)


@pytest.mark.slow
def test_a_real_model_behind_a_real_server_makes_triplets(client, real_teacher, tmp_path, groups):
    sources = [
        "How can I learn to cook quickly?",
        "What is the best way to lose weight?",
        "Why do cats sleep so much?",
        "How do I make new friends in a big city?",
        "Is it hard to learn French?",
        "What should I do to sleep better?",
        "How can I save money on food?",
        "A woman is walking her dog in the park.",
        "Two children are playing with a ball on the beach.",
        "The train was late because of the snow.",
        "What are the best books about history?",
        "How do I start a small business?",
    ]
    (path := tmp_path / "sources.txt").write_text("\n".join(sources))
    result = client.synthesize(path, real_teacher.options(rewrites=3, min_rewrites=2))
    assert (result.spend.requests, result.unanswered) == (36, 0)
    assert result.spend.input_tokens > 36 * 100
    assert all(group[0] in sources and len(set(group)) == len(group) >= 3 for group in groups(result))
    assert result.groups >= 1


@pytest.mark.parametrize("model", ["gpt-oss:120b-cloud", "gemma4:cloud"])
def test_ollamas_cloud_models_count_as_on_another_machine(client, teacher, questions, model):
    assert client.estimate_synthesis(questions(2), teacher.options(model=model)).cap_tokens == 1_000_000
    assert not client.estimate_synthesis(questions(2), teacher.options(model="cloud-chat:7b")).HasField("cap_tokens")
    with pytest.raises(CannotProceed, match="query log is not sent"):
        client.synthesize(client.clean_queries([questions(2)]).corpus, teacher.options(model=model))
    assert not teacher.requests
