"""A Ray node keeps its copy of a bucket's files for as long as one of the training's processes lives."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from fixtures.servers import wait_until
from fixtures.stores import publish

from phrasemill.core import node_cache
from phrasemill.core.store import Store
from phrasemill.core.workspace import Workspace

WORKER = """
import sys
from phrasemill.core import node_cache
with node_cache.opened(["s3://some-bucket", "job"]) as address:
    print(address[2], flush=True)
    sys.stdin.read()
"""


def test_the_copy_goes_when_the_last_process_is_killed():
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        first, last = (stack.enter_context(subprocess.Popen([sys.executable, "-c", WORKER], **pipes)) for _ in "ab")
        (cache,) = {Path(each.stdout.readline().strip()) for each in (first, last)}
        (cache / "corpus").write_text("a private query")
        first.communicate()
        assert (cache / "corpus").exists()
        last.kill()
    wait_until(lambda: not cache.parent.exists(), 30)


@pytest.mark.slow
def test_a_worker_leaves_nothing_of_what_it_read(bucket, elsewhere):
    corpus = publish(store := Store(), {"rows": b"a private query"})
    home = elsewhere(store).root.parents[1]

    def copies():
        return list(home.rglob("rows"))

    def work(address, device):
        Workspace(*address).store.folder(corpus.id)
        assert copies()

    node_cache.run(work, [store.uri, "job"], "cpu")
    wait_until(lambda: not copies(), 30)
