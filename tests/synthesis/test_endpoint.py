"""Addresses, and where a key may go. Nothing here is sent anywhere but to the mocks."""

import pytest

from phrasemill.core import errors
from phrasemill.synthesis.endpoint import Endpoint

KEY = "sk-test-0123456789abcdef"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


@pytest.mark.parametrize(
    ("configured", "address", "gets_key"),
    [
        ("", "https://API.openai.com:443/v1/", True),
        ("", "http://api.openai.com/v1", False),
        ("", "https://api.openai.com.example/v1", False),
        ("", "http://127.0.0.1:8080/v1", False),
        ("https://llm.example/v1", "https://llm.example/v1/chat/completions", True),
        ("https://llm.example/v1", "https://api.openai.com/v1", False),
        ("https://llm.example/v1", "https://llm.example:8443/v1", False),
        ("https://llm.example/team/v1", "https://llm.example/other/v1", False),
    ],
)
def test_a_key_belongs_to_one_address(monkeypatch, configured, address, gets_key):
    monkeypatch.setenv("OPENAI_BASE_URL", configured)
    assert Endpoint.parse(address).key == (KEY if gets_key else "")


@pytest.mark.parametrize(
    "address", ["localhost:80", "ftp://h/v1", "http://h:port", f"https://u:{KEY}@h/v1", f"https://h/v1?key={KEY}", KEY]
)
def test_a_bad_address_is_refused_and_not_quoted(address):
    with pytest.raises(errors.InvalidInput) as raised:
        Endpoint.parse(address)
    assert KEY not in str(raised.value)


def test_only_loopback_is_this_machine():
    hosts = ["localhost", "127.0.0.2", "[::1]", "localhost.example", "192.0.2.1"]
    assert [Endpoint.parse(f"http://{host}/v1").on_this_machine for host in hosts] == [True, True, True, False, False]


@pytest.mark.parametrize("batch", [False, True])
def test_another_server_gets_nothing_from_the_environment(client, start_teacher, questions, monkeypatch, batch):
    mine, other = start_teacher(), start_teacher()
    monkeypatch.setenv("OPENAI_BASE_URL", mine.url)
    for name in ("OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: private")
    client.synthesize(questions(2), other.options(batch=batch, poll_seconds=0.01, model=None))
    assert other.headers
    assert KEY not in str(other.headers) and "private" not in str(other.headers)
    client.synthesize(questions(3), mine.options(batch=batch, poll_seconds=0.01))
    assert {(sent["Authorization"], sent["X-Gateway-Key"]) for sent in mine.headers} == {(f"Bearer {KEY}", "private")}


def test_neither_a_redirect_nor_a_proxy_takes_requests_elsewhere(client, start_teacher, questions, monkeypatch):
    mine, other = start_teacher(), start_teacher()
    monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    mine.script = lambda *_: mine.raw(307, b"", {"Location": f"{other.url}/chat/completions"})
    with pytest.raises(errors.CannotProceed, match="redirects"):
        client.synthesize(questions(2), mine.options())
    assert (len(mine.requests), other.headers) == (1, [])


def test_a_key_that_a_server_quotes_reaches_no_file_or_message(client, teacher, questions, monkeypatch, home):
    monkeypatch.setenv("OPENAI_BASE_URL", teacher.url)
    teacher.key = "another"
    with pytest.raises(errors.Unauthenticated, match="refused the key") as raised:
        client.synthesize(questions(50), teacher.options())
    assert (KEY in str(raised.value), len(teacher.headers)) == (False, 1)
    teacher.key = KEY
    teacher.script = lambda source, *_: teacher.error(400, message=f"no, {KEY}") if " 2?" in source else None
    assert client.synthesize(questions(5), teacher.options()).unanswered == 2
    assert not [path for path in home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
