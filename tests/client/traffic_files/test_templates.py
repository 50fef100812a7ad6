"""A bad template is refused early, and a secret in one is never shown."""

import pytest

from phrasemill.client import traffic_files
from phrasemill.core import options
from phrasemill.core.errors import InvalidInput

URL = "http://localhost/s?index=SECRET&q={query}"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"url": None}, "files.url must be a whole address"),
        ({"url": "localhost/SECRET?q={query}"}, "files.url must be a whole address"),
        ({"url": "http://localhost:SECRET/{query}"}, "files.url must be a whole address"),
        ({"url": "http://{query}.localhost/SECRET"}, "no placeholder in its host"),
        ({"url": "http://localhost/SECRET#q={query}"}, "%23"),
        ({"url": "http://localhost/SECRET?q={q}"}, "has no {query}"),
        ({"body": '["SECRET", {query}]'}, "inside quotes"),
        ({"body": '["SECRET", "\\{query}"]'}, "inside quotes"),
        ({"body": '<q key="SECRET">{query}</q>'}, "must be JSON"),
        ({"body": '["SECRET", "{query}"]', "headers": ["content-type: text/xml"]}, "Content-Type must agree"),
        ({"headers": ["A: b", "SECRET"]}, "fix item 2"),
        ({"headers": ["A: SECRET\r\nB: c"]}, "fix item 1"),
        ({"headers": ["Cookie: SECRET={user}"]}, "no placeholder"),
        ({"headers": ["a: SECRET", "A: c"]}, "A twice"),
        ({"url": "http://localhost/SECRET?q=${query}"}, "before a placeholder"),
        ({"url": "http://jo:SECRET@localhost/?q={query}"}, "url seems to hold a credential"),
        ({"url": "http://localhost/?q={query}&apiKey=SECRET"}, "url seems to hold a credential"),
        ({"headers": ["authorization: Bearer SECRET"]}, "headers seems to hold a credential"),
        ({"headers": ["X-Typesense-Api-Key: SECRET"]}, "headers seems to hold a credential"),
        ({"body": '{"api_key": "SECRET"}'}, "send it in a header"),
        ({"body": "a=${SECRET}"}, "send it in a header"),
        ({"formats": "text"}, "files.formats=text,csv,k6"),
    ],
)
def test_a_bad_template_is_refused_unquoted(given, message):
    with pytest.raises(InvalidInput, match=message) as caught:
        traffic_files.check({"formats": "k6", "url": URL} | given, "files.")
    assert "SECRET" not in str(caught.value)


def test_names_that_only_resemble_a_credentials_pass():
    url, body = "http://localhost/?key={query}&author=jo&keyword=a", '{"ranges": [{"key": "cheap"}], "max_tokens": 3}'
    assert traffic_files.names({"formats": "vegeta", "url": url, "body": body}) == ["vegeta.jsonl"]


def test_a_report_withholds_the_template_and_its_copy_asks_for_it():
    given = {"formats": "vegeta", "url": URL, "body": "key=SECRET", "headers": ["X-Tenant: SECRET"]}
    shared = options.shareable(traffic_files.check(given))
    assert "SECRET" not in str(shared) and list(shared.formats) == ["vegeta"]
    with pytest.raises(InvalidInput, match="put yours back"):
        traffic_files.check(shared)
