"""The time limits on a bucket's requests, against a server that is slow."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from phrasemill.core import bucket


class SlowToReceive(BaseHTTPRequestHandler):
    def do_PUT(self):
        body = b""
        while len(body) < int(self.headers["Content-Length"]) and (part := self.rfile.read(2**17)):
            body += part
            time.sleep(0.05)
        self.server.received.append(body)
        self.send_response(200)
        self.send_header("ETag", "1")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowToReceive) as server:
        server.received = []
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        for name, value in (("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", "b"), ("no_proxy", "127.0.0.1")):
            monkeypatch.setenv(name, value)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_an_upload_may_outlast_the_read_timeout(server, monkeypatch, tmp_path):
    monkeypatch.setattr(bucket, "READ_SECONDS", 0.1)
    (file := tmp_path / "file").write_bytes(bytes(2**20))
    bucket.Bucket("s3://some-bucket").put("file", file)
    assert server.received == [file.read_bytes()]
