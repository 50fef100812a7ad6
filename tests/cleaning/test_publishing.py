import os
import subprocess
import sys

import polars as pl
import pyarrow.parquet as pq
import pytest

from phrasemill.cleaning import publishing
from phrasemill.core.errors import Cancelled, PhrasemillError
from phrasemill.core.store import Store
from phrasemill.rpc.jobs import JobContext

QUERIES = [f"a query that is long enough, number {n % 3000}" for n in range(5000)]


def test_a_corpus_has_one_id_however_its_rows_were_cut(client, write, request, monkeypatch):
    def clean():
        return client.clean_queries([write(QUERIES)]).corpus.id

    monkeypatch.setattr(publishing, "GROUP_ROWS", 700)
    roomy = clean()
    request.getfixturevalue("cramped")
    assert clean() == roomy


@pytest.mark.parametrize("kind", ["queries", "pairs"])
def test_few_rows_do_not_hold_on_to_the_text_of_all(client, write, monkeypatch, kind):
    held, write_rows = [], publishing.write_rows

    def measured(frames):
        for frame in frames:
            held.append(frame.to_arrow(compat_level=pl.CompatLevel.newest()).get_total_buffer_size())
            yield frame

    monkeypatch.setattr(publishing, "write_rows", lambda path, frames, *rest: write_rows(path, measured(frames), *rest))
    log = write([(text, f"not {text}") for text in QUERIES] if kind == "pairs" else QUERIES)
    getattr(client, f"clean_{kind}")([log], {"split": {"sample": 40, "dev": 0.5}})
    assert len(held) == 2 and max(held) < log.stat().st_size / 20


def test_long_rows_make_short_row_groups(client, write, monkeypatch):
    monkeypatch.setattr(publishing, "_GROUP_BYTES", 50_000)
    result = client.clean_queries([write(["tea", *["long " * 2000] * 50])], {"list_rejects": True})
    with client.opened(result.rejects) as folder:
        assert pq.read_metadata(folder / "rows.parquet").num_row_groups >= 8


def test_no_rejects_are_an_empty_list(client, write, tmp_path):
    result = client.clean_queries([write(["tea"])], {"list_rejects": True})
    client.save_corpus(result.rejects, tmp_path / "rejects.csv")
    assert (tmp_path / "rejects.csv").read_text() == "file,line,reason,text\n"


def test_a_job_that_is_cancelled_while_it_writes_leaves_nothing(client, write, home, cramped, monkeypatch):
    def progress(job, done, total=0, unit="", note=""):
        if note == "writing" and done > 4000:
            raise Cancelled("stop here")

    monkeypatch.setattr(JobContext, "progress", progress)
    with pytest.raises(Cancelled, match="stop here"):
        client.clean_queries([write(QUERIES)], {"list_rejects": True})
    assert not Store().ids()
    assert not [*home.rglob("*.arrow"), *home.rglob("*.parquet")]


def test_a_corpus_that_lacks_rows_is_not_published(client, write, monkeypatch):
    rows = publishing._rows
    monkeypatch.setattr(publishing, "_rows", lambda *arguments: rows(*arguments).head(1))
    with pytest.raises(PhrasemillError, match="internal error"):
        client.clean_queries([write(["tea", "map"])])
    assert not Store().ids()


def test_two_spilled_jobs_share_one_thread(write):
    code = """
import sys
from concurrent.futures import ThreadPoolExecutor
from phrasemill.cleaning import spill
from phrasemill.client import Client
from phrasemill.core.readers import source
source.BLOCK_BYTES, spill.MEMORY_BYTES = 4000, 0
with Client() as client, ThreadPoolExecutor(2) as pool:
    clean = lambda path: client.clean_queries([path], {"split.dev": 0.1, "list_rejects": True}).kept
    print(*pool.map(clean, sys.argv[1:]))
"""
    command, settings = [sys.executable, "-c", code, write(QUERIES), write(QUERIES)], {"POLARS_MAX_THREADS": "1"}
    assert subprocess.check_output(command, env=os.environ | settings, text=True, timeout=120) == "3000 3000\n"
