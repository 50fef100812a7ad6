"""What counts as a real log's head: the queries of so many users that a team could share them as they are."""

from collections.abc import Iterator
from pathlib import Path

from phrasemill.core import corpus
from phrasemill.v1.assessment_pb2 import AssessOptions

PEOPLE, DEVICES = 15, 25


def min_users(options: AssessOptions, user_kind: str = corpus.PERSON) -> int:
    return options.head_users or (PEOPLE if user_kind == corpus.PERSON else DEVICES)


def of_corpus(file: Path, options: AssessOptions) -> Iterator[str]:
    """The head of a `queries` corpus. One that counts no users has none."""
    import polars as pl

    if "users" in pl.read_parquet_schema(file):
        is_head = pl.col("users") >= min_users(options, corpus.user_kind(file))
        yield from pl.scan_parquet(file, glob=False).filter(is_head).select("text").collect()["text"]
