"""A job on a cluster whose dashboard fails now and then. Ray's own client talks to a scripted dashboard."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from phrasemill.core.errors import Unavailable
from phrasemill.core.store import Store
from phrasemill.core.workspace import Workspace
from phrasemill.rpc.ray_launcher import cluster


class Dashboard(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/api/version" and self.server.has_started:
            return self.reply(200, {"ray_version": "2.61.0"})
        match self.server.polls.pop(0):
            case "silence":
                return self.server.closing.wait()
            case "hang up":
                return None
            case int(code):
                return self.reply(code, {"error": "job-404 failed"})
            case status:
                return self.reply(200, {"type": "SUBMISSION", "status": status, "entrypoint": "python"})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append(self.path)
        self.reply(200, {"job_id": "job", "submission_id": "job"})

    def reply(self, code, body):
        self.send_response(code)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def dashboard(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Dashboard) as server:
        server.polls, server.posts, server.closing, server.has_started = [], [], threading.Event(), True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name, value in {"NO_PROXY": "*", "RAY_AUTH_MODE": "disabled", "RAY_API_SERVER_ADDRESS": ""}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(cluster, "_POLL_SECONDS", 0)
        server.workspace = Workspace(Store().uri, "job")
        server.start = lambda: cluster.ClusterJob(
            f"http://127.0.0.1:{server.server_port}", server.workspace, "m", [], {}
        )
        yield server
        server.closing.set()
        server.shutdown()


@pytest.mark.slow
def test_failed_polls_neither_stop_a_job_nor_submit_it_again(dashboard, monkeypatch):
    monkeypatch.setattr(cluster, "_REPLY_SECONDS", 2)
    job = dashboard.start()
    dashboard.polls += [500, "hang up", "silence", 503, "RUNNING"]
    while dashboard.polls:
        job.check()
    assert dashboard.posts == ["/api/jobs/"]
    dashboard.polls.append(404)  # The cluster was restarted.
    job.check()
    assert dashboard.posts == ["/api/jobs/"] * 2


@pytest.mark.slow
def test_a_long_outage_is_an_error_only_if_the_job_is_silent_too(dashboard, monkeypatch):
    job = dashboard.start()
    dashboard.polls += [500] * 3
    monkeypatch.setattr(cluster, "_OUTAGE_SECONDS", 60)
    for step in (1, 2):
        job._heard -= 100
        dashboard.workspace.report(step, 9, "steps")
        job.check()
    job._heard -= 100
    with pytest.raises(Unavailable, match="cannot use the Ray cluster"):
        job.check()


@pytest.mark.slow
@pytest.mark.timeout(60)
def test_a_dashboard_that_never_answers_is_an_error_and_not_a_hang(dashboard, monkeypatch):
    monkeypatch.setattr(cluster, "_REPLY_SECONDS", 0.1)
    dashboard.has_started, dashboard.polls = False, ["silence"]
    with pytest.raises(Unavailable, match="cannot use the Ray cluster"):
        dashboard.start()
