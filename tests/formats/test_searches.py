"""A stored `searches` corpus opens as it was saved. Cleaning wrote the example from searches/log.tsv."""

import shutil
from datetime import datetime
from pathlib import Path

import polars as pl

from phrasemill.core import corpus
from phrasemill.core.store import Store

SAVED = Path(__file__).with_name("searches")


def test_it_opens_and_cleaning_still_gives_the_same_rows(client, tmp_path):
    store = Store(shutil.copytree(SAVED / "store", tmp_path / "store"))
    (artifact,) = store
    file = store.folder(artifact.id, corpus.SEARCHES) / corpus.FILE
    assert (artifact.format_version, corpus.time_grain(file), corpus.user_kind(file)) == (
        1,
        corpus.SECOND,
        corpus.PERSON,
    )
    assert pl.read_parquet(file).select("text", pl.col("user").is_null(), "time", "results").rows() == [
        ("Green tea", False, datetime(2024, 1, 31, 13, 5, 7, 120_000), 12),
        ("milk", False, None, 0),
        ("milk", True, datetime(2024, 2, 1), None),
    ]
    with client.opened(client.clean_queries([SAVED / "log.tsv"], {"searches": True}).searches) as folder:
        assert pl.read_parquet(folder / corpus.FILE).equals(pl.read_parquet(file))
