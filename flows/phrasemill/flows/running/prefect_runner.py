"""The runner under Prefect, which retries its steps, shows them, and can cancel them. Prefect gets no user's text."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar, cast

import httpx
from prefect import Task, get_run_logger, states
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import SyncPrefectClient
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.logging.loggers import PrefectLogAdapter

from phrasemill.client import Client
from phrasemill.core import errors
from phrasemill.flows.reports import flow_tables
from phrasemill.flows.reports.report import Report
from phrasemill.flows.running.runner import Runner

R = TypeVar("R")
NARRATION = "steps"
"""The child of Prefect's run logger that gets a run's progress, which tells it from Prefect's own messages."""
_RETRY_SECONDS = [2.0, 10.0, 30.0]
_WATCH_SECONDS = 2

given_client: ContextVar[Client | None] = ContextVar("given_client", default=None)
"""A caller's own client. It is not a parameter, because Prefect stores parameters and a client holds a token."""


class Withheld(errors.InvalidInput):
    """What Prefect is told in place of an error that may quote the user's text, such as a file's first row."""

    original: errors.PhrasemillError


class PrefectRunner(Runner):
    def task(self, action: str, name: str, work: Callable[[], R], after: Iterable[Any] = ()) -> R:
        """As a Prefect task, which is tried again if a service is away. Jobs are the cache, so Prefect's is off."""

        def attempt() -> R:
            with _withholding():
                return Runner.task(self, action, name, work)

        task = Task(
            attempt,
            name=action,
            task_run_name=f"{action} {name}".replace("{", "{{").replace("}", "}}"),
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(_RETRY_SECONDS),
            retry_delay_seconds=_RETRY_SECONDS,
            retry_condition_fn=lambda task, task_run, state: isinstance(state.data, errors.Unavailable),
        )
        return task(wait_for=list(after))

    def say(self, message: str) -> None:
        cast(PrefectLogAdapter, get_run_logger()).getChild(NARRATION).info(message)
        super().say(message)

    def summarise(self, report: Report) -> None:
        create_markdown_artifact(flow_tables.summary(report), key=f"phrasemill-{report['flow']}")


def in_flow(work: Callable[[Runner], Any]) -> Any:
    """The body of a Prefect flow: what `work` returns or, if the run was cancelled in Prefect, that state."""
    with _withholding(), ExitStack() as stack:
        client = given_client.get() or stack.enter_context(Client())
        runner = stack.enter_context(closing(PrefectRunner(client)))
        was_cancelled = stack.enter_context(_watching_for_cancellation(runner))
        try:
            return work(runner)
        except Exception:
            if was_cancelled.is_set():
                return states.Cancelled(message="The run and its jobs were cancelled.")
            raise


@contextmanager
def _withholding() -> Iterator[None]:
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
def _watching_for_cancellation(runner: Runner) -> Iterator[threading.Event]:
    """Prefect only marks a run as cancelling, so a thread polls for that, sets the event and cancels the jobs."""
    context, ended, was_cancelled = FlowRunContext.get(), threading.Event(), threading.Event()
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
                    was_cancelled.set()
                    runner.cancel()

    threading.Thread(target=copy_context().run, args=[watch], daemon=True).start()
    try:
        yield was_cancelled
    finally:
        ended.set()
