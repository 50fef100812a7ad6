"""The teachers that a server's callers may name."""

import pytest

from phrasemill.client import Client
from phrasemill.core.errors import InvalidInput, PermissionDenied
from phrasemill.synthesis import access, teachers
from phrasemill.v1.synthesis_pb2 import SynthesisOptions


@pytest.mark.parametrize("options", [{"base_url": "https://llm.example/v1"}, {"model": "/models/a"}, {"model": "../a"}])
def test_another_machine_or_a_folder_must_be_listed(monkeypatch, options):
    with pytest.raises(PermissionDenied, match="PHRASEMILL_TEACHERS"):
        access.check(SynthesisOptions(**options))
    monkeypatch.setenv("PHRASEMILL_TEACHERS", "https://llm.example/v1/, /models/a, ../a")
    access.check(SynthesisOptions(**options))


def test_the_servers_own_loopback_must_be_listed_too():
    with pytest.raises(PermissionDenied):
        access.check(SynthesisOptions(base_url="http://127.0.0.1:8080/v1"))


def test_a_plain_name_is_not_taken_for_a_folder_of_the_server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    assert teachers.choose(SynthesisOptions(model="mine")).name == "mine on this machine"
    with pytest.raises(InvalidInput):
        teachers.choose(SynthesisOptions(model="mine"), served=True)


def test_a_server_with_a_list_contacts_nothing_else(serve, start_teacher, questions, monkeypatch):
    mine, other = start_teacher(), start_teacher()
    monkeypatch.setenv("PHRASEMILL_TEACHERS", mine.url)
    with Client(serve("synthesis")) as client:
        for call in (client.estimate_synthesis, client.synthesize):
            with pytest.raises(PermissionDenied):
                call(questions(1), other.options(model=None))
        assert (client.synthesize(questions(1), mine.options()).kept, other.headers) == (2, [])
