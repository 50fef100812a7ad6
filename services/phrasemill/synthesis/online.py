"""Filling an order from an OpenAI-compatible server, many requests at a time."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress

import httpx2
import openai

from phrasemill.core.errors import Cancelled, Exhausted
from phrasemill.rpc.endpoint import Endpoint
from phrasemill.synthesis import protocol, sdk
from phrasemill.synthesis.budget import Hold
from phrasemill.synthesis.orders import Order
from phrasemill.synthesis.protocol import Bodies, Problem
from phrasemill.synthesis.tasks import Request
from phrasemill.synthesis.throttle import Throttle, backoff
from phrasemill.v1.synthesis_pb2 import SynthesisOptions

GRACE_SECONDS = 10
LONGEST_PAUSE_SECONDS = 600
_TICK_SECONDS = 0.25


class OnlineRun:
    """A fixed number of workers share one iterator of requests, so memory does not grow with the order."""

    def __init__(self, order: Order, endpoint: Endpoint, model: str, options: SynthesisOptions) -> None:
        self._order, self._endpoint, self._model, self._options = order, endpoint, model, options
        self._client = sdk.connect(endpoint, options.timeout)
        self._url = f"{endpoint.url}/chat/completions"  # Whole, since the SDK is slow to join a path to its base.
        self._bodies = Bodies(model, order.task, modern=endpoint.is_openai, unstored=endpoint.is_openai)
        self._throttle = Throttle(options.concurrency, options.timeout / 8)
        self._budget_queue, self._settled = asyncio.Lock(), asyncio.Event()
        self._error: Exception | None = None
        self._reached = False

    async def run(self) -> None:
        requests = self._order.missing()
        count = min(self._options.concurrency, self._order.total - self._order.done)
        async with self._client:
            workers = asyncio.gather(*(self._work(requests) for _ in range(count)), return_exceptions=True)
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

    async def _work(self, requests: Iterator[Request]) -> None:
        try:
            while self._error is None and (request := next(requests, None)):
                await self._obtain(request)
        except Exception as error:
            self._error = self._error or error

    async def _obtain(self, request: Request) -> None:
        failures = 0
        while (problem := await self._try(request)) is not None:
            if problem.status == 429:  # The throttle has slowed everyone, and the request is not at fault.
                continue
            failures += 1
            if not problem.may_pass or failures > self._options.retries:
                self._order.fail(request.key, problem.failure())
                self._order.check()
                return
            await asyncio.sleep(backoff(failures))

    async def _try(self, request: Request) -> Problem | None:
        await self._throttle.enter()
        try:
            hold = await self._hold(request)
            try:
                if self._error:
                    return None
                return await self._send(request)
            finally:
                self._order.budget.release(hold)
                self._settled.set()
        except Exception as error:
            self._error = self._error or error  # Before the next request gets this one's place.
            raise
        finally:
            self._throttle.leave()

    async def _hold(self, request: Request) -> Hold:
        order = self._order
        async with self._budget_queue:
            while (hold := order.budget.hold(*order.task.most_tokens(request.source))) is None:
                if not order.budget.held.requests:
                    raise order.budget.exhausted(order.done, order.total)
                await self._next_settlement()
        return hold

    async def _next_settlement(self) -> None:
        self._settled.clear()
        await self._settled.wait()

    async def _send(self, request: Request) -> Problem | None:
        """One try. The body goes as bytes and the reply is read as plain JSON: the SDK's models cost more than HTTP."""
        task, bodies, started = self._order.task, self._bodies, time.monotonic()
        try:
            response = await self._client.post(self._url, cast_to=httpx2.Response, content=bodies(request.source))
        except openai.APIError as error:
            problem = sdk.problem(error, self._endpoint)
            if problem.wants_modern_cap and not bodies.modern:
                self._bodies = Bodies(self._model, task, modern=True)
                return await self._send(request)
            wait = protocol.asked_wait(error.response.headers) if isinstance(error, openai.APIStatusError) else 0
            return self._react(problem, request, started, wait)
        body = protocol.decode(response.content)
        if (reply := protocol.read_reply(body, task.likely_tokens(request.source)[0])) is None:
            problem = Problem.read(response.status_code, body, self._endpoint.key)
            return self._react(problem._replace(codes=problem.codes or "not a completion"), request, started, 0)
        self._order.deliver(request.key, reply)
        self._reached = True
        self._throttle.succeeded(started)
        if wait := protocol.asked_wait(dict(response.headers.items())):
            self._throttle.pause(min(wait, LONGEST_PAUSE_SECONDS))
        return None

    def _react(self, problem: Problem, request: Request, started: float, wait: float) -> Problem:
        """Stop, slow down or count a loss, as the problem calls for."""
        throttle, unreachable = self._throttle, sdk.is_unreachable(problem)
        if problem.fatal(self._endpoint) or (unreachable and not self._reached):
            raise sdk.as_error(problem, self._endpoint)
        if problem.status < 300 and not unreachable:  # The server may have written, and billed, what did not arrive.
            self._order.budget.lose(*self._order.task.likely_tokens(request.source))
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
