import dataclasses
import gzip
import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from phrasemill.client import Client, catalog
from phrasemill.core.errors import PhrasemillError

QUORA = b"id\tqid1\tqid2\tquestion1\tquestion2\tis_duplicate\n0\t1\t2\tWhy so?\tHow come?\t1\n"
TOPICS = gzip.compress(b"20001:1:tea\n20002:2:map\n")


def coco_archive():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name in ("captions_train2017", "captions_val2017", "instances_val2017"):
            captions = [{"image_id": 1, "caption": f"{name} {n}"} for n in range(2)]
            archive.writestr(f"annotations/{name}.json", json.dumps({"annotations": captions}))
    return file.getvalue()


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        body = {"/topics": TOPICS, "/coco": coco_archive()}.get(self.path, QUORA)
        self.send_response(404 if self.path == "/gone" else 200)
        self.send_header("Content-Type", "text/html" if self.path == "/login" else "application/octet-stream")
        self.send_header("Content-Length", len(body) + {"/cut": 9, "/huge": 2**40}.get(self.path, 0))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_corpus_is_listed_fetched_cleaned_shown_saved_and_removed(phrasemill, client, mirror, tmp_path):
    assert "non-commercial" in phrasemill("data").stdout
    fetched = phrasemill("data", "fetch", "qqp", "--url", f"{mirror}/qqp")
    assert "unchecked" in fetched.stderr
    raw = fetched.stdout.strip()
    corpus = client.clean_pairs([raw]).corpus.id
    assert [line.split()[0] for line in phrasemill("data", "list").stdout.splitlines()[1:]] == [corpus, raw]
    assert json.loads(phrasemill("data", "show", corpus).stdout)["inputs"] == [raw]
    phrasemill("data", "save", corpus, "--out", tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == "Why so?\tHow come?\n"
    assert phrasemill("data", "remove", raw, "groups-" + "0" * 24, check=False).returncode == 1
    assert len(client.artifacts()) == 2
    phrasemill("data", "remove", raw)
    assert [artifact.id for artifact in client.artifacts()] == [corpus]


def test_a_download_with_the_right_hash_reaches_a_remote_store(serve, mirror, monkeypatch):
    known = dataclasses.replace(catalog.find("trec-mq-2009"), md5=hashlib.md5(TOPICS).hexdigest())
    monkeypatch.setattr(catalog, "CORPORA", (known,))
    with Client(serve("cleaning")) as remote:
        assert remote.clean_queries(remote.fetch("trec-mq-2009", f"{mirror}/topics")).kept == 2


def test_only_the_captions_of_cocos_archive_are_kept(client, mirror):
    artifacts = client.fetch("coco", f"{mirror}/coco")
    assert [each.files[0].name for each in artifacts] == ["captions_train2017.json", "captions_val2017.json"]
    assert client.clean_pairs(artifacts).kept == 2


@pytest.mark.parametrize(
    ("name", "path", "message"),
    [
        ("trec-mq-2009", "/topics", "has the MD5"),
        ("qqp", "/gone", "404"),
        ("qqp", "/cut", "stopped after"),
        ("qqp", "/huge", "over 20 GiB"),
        ("qqp", "/login", "a web page"),
        ("coco", "/qqp", "not an archive"),
        ("paranmt", "/qqp", "no direct address"),
        ("aol", "/qqp", "choose one of"),
    ],
)
def test_a_bad_download_leaves_nothing(client, mirror, home, name, path, message):
    with pytest.raises(PhrasemillError, match=message):
        client.fetch(name, mirror + path)
    assert client.artifacts() == list((home / "downloads").iterdir()) == []


def test_only_web_addresses_are_fetched(client, tmp_path):
    (tmp_path / "own.tsv").write_bytes(QUORA)
    with pytest.raises(PhrasemillError, match="http or https"):
        client.fetch("qqp", (tmp_path / "own.tsv").as_uri())
