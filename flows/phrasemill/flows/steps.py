"""What the flows share: how a flow and a step are declared, and the client that they call."""

import functools
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar, copy_context
from typing import Any, ParamSpec, TypeVar, cast

import httpx
from prefect import Flow, flow, get_run_logger, states, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import SyncPrefectClient
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound

from phrasemill.client import Client
from phrasemill.core import errors
from phrasemill.core.leases import Lease
from phrasemill.core.readers import description
from phrasemill.core.store import Store
from phrasemill.flows import ledger, summary
from phrasemill.v1.cleaning_result_pb2 import CleaningResult
from phrasemill.v1.training_result_pb2 import TrainingResult

P = ParamSpec("P")
R = TypeVar("R")
_RETRY_SECONDS = [2.0, 10.0, 30.0]
_WATCH_SECONDS = 2

given_client: ContextVar[Client | None] = ContextVar("given_client", default=None)
"""A caller's own client. It is not a parameter, because Prefect stores parameters and a client holds a token."""


class Withheld(errors.InvalidInput):
    """What Prefect is told in place of an error that may quote the user's text, such as a file's first row."""

    original: errors.PhrasemillError


@contextmanager
def connected() -> Iterator[Client]:
    if client := given_client.get():
        yield client
    else:
        with Client() as client, _holding(given_client, client):
            yield client


def pipeline(name: str) -> Callable[[Callable[P, dict[str, Any]]], Flow[P, Any]]:
    """A Prefect flow that returns a report. If it is cancelled or interrupted, so are its jobs."""

    def decorate(function: Callable[P, dict[str, Any]]) -> Flow[P, Any]:
        @functools.wraps(function)
        def run(*arguments: P.args, **named: P.kwargs) -> Any:
            with (
                withholding(),
                connected() as client,
                closing(Lease(Store())) as lease,
                _holding(ledger.current, own := ledger.Ledger(client, lease)),
            ):
                try:
                    with _watching(own):
                        figures = function(*arguments, **named)
                except BaseException as error:
                    was_asked = own.cancelled.is_set()
                    if not isinstance(error, Exception):
                        own.cancel()
                    elif was_asked:
                        return states.Cancelled(message="The run and its jobs were cancelled.")
                    raise
            summarise(figures)
            return figures

        return flow(name=name, persist_result=False)(run)

    return decorate


def step(function: Callable[P, R]) -> Callable[P, R]:
    """A Prefect task that is tried again if a service is away. Jobs are the cache, so Prefect's is off."""

    @functools.wraps(function)
    def run(*arguments: P.args, **named: P.kwargs) -> R:
        with withholding(), ledger.current.get().step(function.__name__):
            return function(*arguments, **named)

    decorate = task(
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(_RETRY_SECONDS),
        retry_delay_seconds=_RETRY_SECONDS,
        retry_condition_fn=_is_passing,
    )
    return decorate(run)


def _is_passing(task: Any, run: Any, state: Any) -> bool:
    return isinstance(state.data, errors.Unavailable)


@contextmanager
def withholding() -> Iterator[None]:
    """Prefect stores an error's message and its causes, so it gets only those that cannot quote the input."""
    try:
        yield
    except Withheld:
        raise
    except Exception as raised:
        if not isinstance(error := errors.explain(raised), errors.InvalidInput):
            raise error from None
        where = "withheld"
        with suppress(OSError):
            where = f"in {errors.record(error)}"
        withheld = Withheld(f"bad input ({error.reason}); the message may quote it, so it is {where}", error.reason)
        withheld.original = error
        raise withheld from None


@contextmanager
def _holding(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def _watching(own: ledger.Ledger) -> Iterator[None]:
    """Prefect only marks a run as cancelling. Acting on that is left to whoever runs it."""
    context, ended = FlowRunContext.get(), threading.Event()
    assert context and context.flow_run
    api, run_id = cast(SyncPrefectClient, context.client), context.flow_run.id

    def is_cancelled() -> bool:
        try:
            state = api.read_flow_run(run_id).state
        except ObjectNotFound:
            return True
        return bool(state and (state.is_cancelling() or state.is_cancelled()))

    def watch() -> None:
        while not ended.wait(_WATCH_SECONDS):
            with suppress(httpx.HTTPError, RuntimeError):  # Prefect is away, or the run has just ended.
                if is_cancelled():
                    own.cancel()

    threading.Thread(target=copy_context().run, args=[watch], daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def summarise(figures: dict[str, Any]) -> None:
    create_markdown_artifact(summary.markdown(figures), key=f"phrasemill-{figures['flow']}")


def say(message: str) -> None:
    """Tell Prefect's log and the terminal. The message must hold none of the user's text."""
    get_run_logger().info(message)
    logging.getLogger("phrasemill.flows").info(message)


def say_read(result: CleaningResult) -> None:
    """Only the terminal is told which columns were read, since what passes for a column's name may be a cell."""
    for line in description.describe(result.readings):
        logging.getLogger("phrasemill.flows").info(line)


def say_cleaned(name: str, result: CleaningResult) -> None:
    say_read(result)
    say(f"cleaned {name}: kept {result.kept:,} of {result.read:,} rows")


def say_trained(name: str, result: TrainingResult) -> None:
    loss = f", dev loss {result.dev_loss.per_character:.3f} nats a character" if result.HasField("dev_loss") else ""
    left_out = "".join(f"; left out {count:,} texts as {reason}" for reason, count in result.left_out.items())
    say(f"trained {name}: {result.steps:,} steps in {result.seconds:.0f} s{loss}{left_out}")
