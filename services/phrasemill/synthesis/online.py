"""Sends the LLM requests that have no cached reply to an OpenAI-compatible server, concurrently and with retries."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Iterator
from contextlib import suppress

import httpx2
import openai

from phrasemill.core.errors import Cancelled, CannotProceed, Exhausted, Unavailable
from phrasemill.synthesis import protocol, sdk
from phrasemill.synthesis.budget import Hold
from phrasemill.synthesis.endpoint import Endpoint
from phrasemill.synthesis.orders import Order
from phrasemill.synthesis.protocol import Bodies, Problem
from phrasemill.synthesis.tasks import Reply, Request
from phrasemill.synthesis.throttle import Throttle, backoff
from phrasemill.v1.synthesis_pb2 import SynthesisOptions

GRACE_SECONDS = 10
LONGEST_PAUSE_SECONDS = 600
CONTROL_SOURCE = "The library opens at nine."
"""The text of the control request. It is harmless and public, so a failure on it is the teacher's fault."""
_TICK_SECONDS = 0.25


class OnlineRun:
    """A fixed number of workers share one iterator of requests, so memory does not grow with the order."""

    def __init__(self, order: Order, endpoint: Endpoint, model: str, options: SynthesisOptions) -> None:
        self._order, self._endpoint, self._model, self._options = order, endpoint, model, options
        self._client = sdk.connect(endpoint, options.timeout)
        self._url = f"{endpoint.url}/chat/completions"  # Whole, since the SDK is slow to join a path to its base.
        self._bodies = Bodies(model, order.task, modern=endpoint.is_openai, unstored=endpoint.is_openai)
        self._throttle = Throttle(options.concurrency, options.timeout / 8)
        self._gate, self._settled = asyncio.Lock(), asyncio.Event()
        self._error: Exception | None = None
        self._reached = self._has_whole_reply = False

    async def run(self) -> None:
        order = self._order
        count = min(self._options.concurrency, order.total - order.done)
        requests = order.missing()
        async with self._client:
            await self._supervise(*(self._work(requests) for _ in range(count)))
            if order.teacher_may_be_failing(finished=True):
                await self._supervise(self._control())

    async def probe(self) -> None:
        """Send requests one at a time until a reply comes whole, which shows that the settings work."""
        requests = itertools.takewhile(lambda _: not self._has_whole_reply, self._order.missing())
        async with self._client:
            await self._supervise(self._work(requests))

    async def control(self) -> None:
        """Raise if the teacher fails even on `CONTROL_SOURCE`."""
        async with self._client:
            await self._supervise(self._control())

    async def _supervise(self, *jobs: Awaitable[None]) -> None:
        """Report progress until the jobs end, one of them fails, or the run is cancelled."""
        workers = asyncio.gather(*map(self._noting_errors, jobs), return_exceptions=True)
        while not workers.done() and self._error is None:
            await asyncio.wait([workers], timeout=_TICK_SECONDS)
            try:
                self._order.report(f"{self._order.budget.held.requests} in flight")
            except Cancelled as error:
                self._error = self._error or error
        with suppress(TimeoutError):  # Requests in flight are paid for, so their replies are worth a short wait.
            async with asyncio.timeout(GRACE_SECONDS):
                while self._order.budget.held.requests:
                    await self._next_settlement()
        workers.cancel()
        await asyncio.gather(workers, return_exceptions=True)
        if self._error:
            raise self._error

    async def _noting_errors(self, job: Awaitable[None]) -> None:
        try:
            await job
        except Exception as error:
            self._error = self._error or error

    async def _work(self, requests: Iterator[Request]) -> None:
        while self._error is None and (request := next(requests, None)):
            await self._obtain(request)

    async def _obtain(self, request: Request) -> None:
        order, failures = self._order, 0
        while (problem := await self._try(request)) is not None:
            if problem.status == 429:  # The throttle has slowed everyone, and the request is not at fault.
                continue
            failures += 1
            if not problem.is_retryable or failures > self._options.retries:
                order.fail(request.key, problem.failure())
                async with self._gate:  # Nothing more is sent until the control request is answered.
                    may_be_the_key = problem.status == 403 and not self._reached
                    if self._error is None and (may_be_the_key or order.teacher_may_be_failing()):
                        await self._control()
                break
            await asyncio.sleep(backoff(failures))
        order.check()

    async def _control(self) -> None:
        """Send the control request, to tell a teacher that fails on everything from one that refuses some sources.

        The reason for refusing the control request can be shown in full, since it cannot quote a user's text.
        """
        order = self._order
        for failures in itertools.count(1):
            hold = await self._hold(CONTROL_SOURCE)
            try:
                answer = await self._send(None)
            finally:
                self._release(hold)
            if isinstance(answer, Reply):
                order.budget.lose(answer.input_tokens, answer.output_tokens)
                order.failures_in_a_row = 0
                return
            if not answer.is_retryable:
                problem = f"the teacher refuses every request ({answer.in_full})"
                fix = "check the account, the model's name, the prompt and the settings"
                raise CannotProceed(f"{problem}; {order}; {fix}", "BAD_REQUESTS")
            if failures > self._options.retries:
                problem = f"the teacher fails on every request ({answer.in_full})"
                raise Unavailable(f"{problem}; {order}; run this again to send the rest", "TEACHER_FAILING")
            await asyncio.sleep(backoff(failures))

    async def _try(self, request: Request) -> Problem | None:
        await self._throttle.enter()
        try:
            async with self._gate:
                hold = await self._hold(request.source)
            try:
                if self._error:
                    return None
                if isinstance(answer := await self._send(request.source), Problem):
                    return answer
                self._order.deliver(request.key, answer)
                return None
            finally:
                self._release(hold)
        except Exception as error:
            self._error = self._error or error  # Before the next request gets this one's place.
            raise
        finally:
            self._throttle.leave()

    async def _hold(self, source: str) -> Hold:
        order = self._order
        while (hold := order.budget.hold(*order.task.most_tokens(source))) is None:
            if not order.budget.held.requests:
                raise order.budget.exhausted(str(order))
            await self._next_settlement()
        return hold

    def _release(self, hold: Hold) -> None:
        self._order.budget.release(hold)
        self._settled.set()

    async def _next_settlement(self) -> None:
        self._settled.clear()
        await self._settled.wait()

    async def _send(self, source: str | None) -> Reply | Problem:
        """Send one request once. With no `source`, it is the control request.

        The body goes as bytes and the reply is read as plain JSON: the SDK's models cost more than HTTP.
        """
        order, bodies, started = self._order, self._bodies, time.monotonic()
        text = CONTROL_SOURCE if source is None else source
        likely_tokens = order.task.likely_tokens(text)
        try:
            response = await self._client.post(self._url, cast_to=httpx2.Response, content=bodies(text))
        except openai.APIError as error:
            problem = sdk.problem(error, self._endpoint)
            if problem.wants_modern_cap and not bodies.modern:
                self._bodies = Bodies(self._model, order.task, modern=True)
                return await self._send(source)
            if not problem.status and not sdk.is_unreachable(problem):
                order.budget.lose(*likely_tokens)  # The server may have written, and billed, what did not arrive.
            wait = protocol.asked_wait(error.response.headers) if isinstance(error, openai.APIStatusError) else 0
            return self._react(problem, source, started, wait)
        body = protocol.decode(response.content)
        if (reply := protocol.read_reply(body, likely_tokens[0])) is None:
            order.budget.lose(*likely_tokens)
            problem = Problem.read(response.status_code, body, self._endpoint.key)
            return self._react(problem._replace(codes=problem.codes or "not a completion"), source, started, 0)
        self._reached = True
        self._has_whole_reply = self._has_whole_reply or not order.is_lost_to_the_cap(reply)
        if self._has_whole_reply:  # Until then requests go alone, so that too low a token cap costs only a few.
            self._throttle.succeeded(started)
        if wait := protocol.asked_wait(dict(response.headers.items())):
            self._throttle.pause(min(wait, LONGEST_PAUSE_SECONDS))
        return reply

    def _react(self, problem: Problem, source: str | None, started: float, wait: float) -> Problem:
        """Stop or slow down, as the problem calls for."""
        throttle = self._throttle
        if fatal := problem.fatal(self._endpoint, source):
            raise fatal
        if sdk.is_unreachable(problem) and not self._reached:
            raise sdk.as_error(problem, self._endpoint)
        if problem.status in (429, 503, 529) or problem.codes == "timeout":
            throttle.overloaded(started)
        if wait > LONGEST_PAUSE_SECONDS or (
            problem.status == 429 and throttle.refusals > 2 * self._options.retries + 2
        ):
            when = f"in {wait / 60:,.0f} minutes" if wait > LONGEST_PAUSE_SECONDS else "later"
            message = f"{self._endpoint.url} keeps to its rate limit ({problem}); run this again {when} to continue"
            raise Exhausted(message, "RATE_LIMITED")
        if problem.status == 429 and throttle.limit < 2:
            wait = max(wait, backoff(throttle.refusals - 2))
        throttle.pause(wait)
        return problem
