"""What the flows share: how a step is declared, and the client that it calls."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from phrasemill.client import Client
from phrasemill.core import corpus
from phrasemill.core.errors import Unavailable
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.cleaning_result_pb2 import CleaningResult
from phrasemill.v1.training_result_pb2 import TrainingResult

P = ParamSpec("P")
R = TypeVar("R")
_RETRY_SECONDS = [2.0, 10.0, 30.0]

given_client: ContextVar[Client | None] = ContextVar("given_client", default=None)
"""A caller's own client. It is not a parameter, because Prefect stores parameters and a client holds a token."""


@contextmanager
def connected() -> Iterator[Client]:
    if client := given_client.get():
        yield client
    else:
        with Client() as client:
            yield client


def step(function: Callable[P, R]) -> Callable[P, R]:
    """A Prefect task that is tried again if a service is away. Jobs are the cache, so Prefect's is off."""
    decorate = task(
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(_RETRY_SECONDS),
        retry_delay_seconds=_RETRY_SECONDS,
        retry_condition_fn=_is_passing,
    )
    return decorate(function)


def _is_passing(task: Any, run: Any, state: Any) -> bool:
    return isinstance(state.data, Unavailable)


def say(message: str) -> None:
    """Tell Prefect's log and the terminal. The message must hold none of the user's text."""
    get_run_logger().info(message)
    logging.getLogger("phrasemill.flows").info(message)


def say_cleaned(name: str, result: CleaningResult) -> None:
    say(f"cleaned {name}: kept {result.kept:,} of {result.read:,} rows")


def say_trained(name: str, result: TrainingResult) -> None:
    loss = f", dev loss {result.dev_loss.per_character:.3f} nats a character" if result.HasField("dev_loss") else ""
    left_out = "".join(f"; left out {count:,} texts as {reason}" for reason, count in result.left_out.items())
    say(f"trained {name}: {result.steps:,} steps in {result.seconds:.0f} s{loss}{left_out}")


def rows(client: Client, artifact: Artifact) -> Iterator[list[str]]:
    with client.opened(artifact) as folder:
        for batch in corpus.read_groups(folder / corpus.FILE):
            yield from batch
