"""Real k6 replays the files against a loopback server, which must receive exactly the traffic."""

import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import polars as pl
import pytest
from fixtures.servers import find_tool

from phrasemill.client import traffic_files


class Recorder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = {"method": self.command, "url": urlsplit(self.path), "headers": self.headers, "body": body}
        self.server.requests.append(request | {"time": time.monotonic()})
        self.send_response(204)
        self.end_headers()

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def replay(tmp_path):
    """Writes the files with a template for this path, runs k6, and gives the requests that arrived."""
    k6, server = find_tool("k6"), ThreadingHTTPServer(("127.0.0.1", 0), Recorder)
    server.requests = []
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def run(searches, path, *settings, **options):
        url = f"http://127.0.0.1:{server.server_port}{path}"
        traffic_files.write_folder([searches], tmp_path, {"formats": "k6", "url": url, **options})
        command = [k6, "run", "--no-usage-report", "--address=127.0.0.1:0", "--quiet", tmp_path / "k6.js"]
        environment = {"HOME": str(tmp_path), "K6_AUTO_EXTENSION_RESOLUTION": "false"}  # It has no proxy either.
        subprocess.run([*command, *(f"--env={each}" for each in settings)], env=environment, check=True, timeout=120)
        return server.requests

    yield run
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("path", "options", "query_of"),
    [
        ("/s?q={query}&n=1", {}, lambda request: parse_qs(request["url"].query)["q"][0]),
        ("/s/{query}/all", {}, lambda request: unquote(request["url"].path.split("/")[2])),
        ("/s", {"body": "n=1&q={query}"}, lambda request: parse_qs(request["body"])["q"][0]),
        ("/s", {"body": '{"q": "{query}"}', "method": "GET"}, lambda request: json.loads(request["body"])["q"]),
    ],
    ids=["parameter", "path", "form", "json"],
)
def test_one_virtual_user_sends_each_query_in_order(replay, traffic, path, options, query_of):
    searches = traffic(20)
    assert list(map(query_of, replay(searches, path, "VUS=1", **options))) == searches["text"].to_list()


def test_many_send_each_once_at_its_own_pace(replay, traffic):
    searches = traffic(175)  # Four seconds of traffic.
    began = time.monotonic()
    requests = replay(searches, "/s", "SPEED=4", body='["{user}", "{query}"]', headers=['X-Shop: "a", \\b'])
    assert sorted(json.loads(each["body"]) for each in requests) == sorted([str(u), t] for _, u, t in searches.rows())
    assert requests[-1]["time"] - began >= 1
    sent = {(each["method"], each["headers"]["X-Shop"], each["headers"]["Content-Type"]) for each in requests}
    assert sent == {("POST", '"a", \\b', "application/json")}


def test_credentials_come_from_the_environment_and_no_query_can_ask_for_them(replay, traffic):
    searches, path = traffic()[:1].with_columns(text=pl.lit("${KEY}")), "/s?q={query}&key=${KEY}"
    options = {"body": '["{query}"]', "headers": ["Authorization: Bearer ${KEY}"]}
    with pytest.raises(subprocess.CalledProcessError):
        replay(searches, path, **options)
    (request,) = replay(searches, path, "KEY=a&b", **options)
    assert parse_qs(request["url"].query) == {"q": ["${KEY}"], "key": ["a&b"]} and request["body"] == '["${KEY}"]'
    assert request["headers"]["Authorization"] == "Bearer a&b"
