"""Sends the LLM requests that have no cached reply through OpenAI's Batch API.

A batch is recorded before it is created and forgotten only after its replies are stored, so a run that is killed at any
point finds it again and does not pay twice.
"""

import asyncio
import functools
import time
from contextlib import suppress
from typing import Any, Final

import openai
from openai.types import Batch

from phrasemill.core.errors import CannotProceed
from phrasemill.synthesis import protocol, sdk
from phrasemill.synthesis.budget import Hold, Tally
from phrasemill.synthesis.endpoint import Endpoint
from phrasemill.synthesis.online import OnlineRun
from phrasemill.synthesis.orders import Order
from phrasemill.synthesis.protocol import Bodies, Problem
from phrasemill.synthesis.replies import OpenBatch
from phrasemill.synthesis.tasks import Failure
from phrasemill.v1.synthesis_pb2 import SynthesisOptions

MAX_FILE_BYTES = 100_000_000  # Half the API's limit, as a file is built in memory.
MAX_OPEN = 8
MAX_UNPROBED = 20
"""A run with more requests than this first tries its settings online, where an answer takes seconds and not a day."""
LEAST_SHARE = 1 / 3
"""When a spending cap splits the requests into rounds, each round must hold at least this share of them."""
_PATH: Final = "/v1/chat/completions"
_ENDED = ("completed", "failed", "expired", "cancelled")


class BatchRun:
    def __init__(self, order: Order, endpoint: Endpoint, model: str, options: SynthesisOptions) -> None:
        self._order, self._endpoint, self._options = order, endpoint, options
        self._client = sdk.connect(endpoint, options.timeout, options.retries)
        self._bodies = Bodies(model, order.task, modern=True, unstored=endpoint.is_openai)
        self._online = functools.partial(OnlineRun, order, endpoint, model, options)
        self._holds: dict[str, list[Hold]] = {}
        self._size, self._most_open = options.batch_requests, MAX_OPEN
        self._last_problem = "the batch ended without it"

    async def run(self, *, submit: bool = True) -> None:
        """Collect the batches of earlier runs and, if `submit`, send what is still missing."""
        async with self._client:
            try:
                await self._collect_until(0)
                if submit:
                    await self._send_missing()
            except openai.APIError as error:
                raise sdk.as_error(sdk.problem(error, self._endpoint), self._endpoint) from None

    async def _send_missing(self) -> None:
        order, idle_rounds = self._order, 0
        if self._check_room() > MAX_UNPROBED:
            await self._online().probe()
        while idle_rounds <= self._options.retries and (missing := self._check_room()):
            before = (order.done, self._size, self._most_open)
            await self._round(missing)
            idle_rounds += before == (order.done, self._size, self._most_open)
        for request in order.missing():
            order.fail(request.key, Failure("failed", self._last_problem))
        if order.teacher_may_be_failing(finished=True):
            await self._online().control()

    def _check_room(self, round_size: int | None = None) -> int:
        """Count the missing requests, and raise if the caps would let too few of them go at once."""
        order, need = self._order, Tally()
        for request in order.missing():
            need.add(*order.budget.bound(*order.task.most_tokens(request.source), batched=True))
        share = order.budget.share_left_for(need)
        if share < 1 and share * need.requests < LEAST_SHARE * (round_size or need.requests):
            raise order.budget.too_low_for_batches(str(order), need)
        return need.requests

    async def _round(self, size: int) -> None:
        """Send each of the `size` missing requests once, in as few batches as the limits and the caps allow."""
        order, content = self._order, bytearray()
        holds: list[Hold] = []
        for request in order.missing():
            head = f'{{"custom_id": "{request.key.hex()}", "method": "POST", "url": "{_PATH}", "body": '
            line = head.encode() + self._bodies(request.source) + b"}\n"
            if len(holds) >= self._size or len(content) + len(line) > MAX_FILE_BYTES:
                await self._submit(content, holds)
                await self._collect_until(self._most_open - 1)
            while (hold := order.budget.hold(*order.task.most_tokens(request.source), batched=True)) is None:
                if not order.budget.held.requests:
                    raise order.budget.exhausted(str(order))
                await self._submit(content, holds)
                await self._collect_until(0)
                self._check_room(size)
            holds.append(hold)
            content += line
        await self._submit(content, holds)
        await self._collect_until(0)

    async def _submit(self, content: bytearray, holds: list[Hold]) -> None:
        """Send a batch, and empty the two arguments."""
        if not holds:
            return
        order = self._order
        order.report("uploading a batch")
        file = await self._client.files.create(file=("requests.jsonl", bytes(content)), purpose="batch")
        self._holds[file.id] = holds.copy()
        content.clear()
        holds.clear()
        order.store.put_batch(order.task.id, opened := OpenBatch(file.id, order.task.max_tokens))
        once = self._client.with_options(max_retries=0)  # If only the answer were lost, a second try would pay twice.
        try:
            batch = await once.batches.create(input_file_id=file.id, endpoint=_PATH, completion_window="24h")
        except openai.APIError as error:
            problem = sdk.problem(error, self._endpoint)
            if problem.fatal(self._endpoint) or not problem.is_retryable:
                await self._forget(opened)
                raise
            self._last_problem = str(problem)
            await self._rest(self._options.poll_seconds)
        else:
            order.store.put_batch(order.task.id, opened._replace(batch_id=batch.id))

    async def _collect_until(self, left: int) -> None:
        order, wait = self._order, 0.5
        while len(batches := order.store.batches(order.task.id)) > left:
            for opened in batches:
                if (batch := await self._find(opened)) is None:
                    await self._forget(opened)
                elif batch.status in _ENDED:
                    await self._collect(opened, batch)
            if len(order.store.batches(order.task.id)) > left:
                await self._rest(wait := min(2 * wait, self._options.poll_seconds))

    async def _rest(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (remaining := until - time.monotonic()) > 0:
            self._order.report("waiting for batches")
            await asyncio.sleep(min(remaining, 0.5))

    async def _find(self, opened: OpenBatch) -> Batch | None:
        if opened.batch_id:
            try:
                return await self._client.batches.retrieve(opened.batch_id)
            except openai.NotFoundError:
                return None
        async for batch in self._client.batches.list(limit=100):
            if batch.input_file_id == opened.file_id:
                self._order.store.put_batch(self._order.task.id, opened._replace(batch_id=batch.id))
                return batch
        return None

    async def _collect(self, opened: OpenBatch, batch: Batch) -> None:
        """Store whatever came back. Either file can be absent, and an expired or cancelled batch returns a part."""
        files = [file_id for file_id in (batch.output_file_id, batch.error_file_id) if file_id]
        problems: dict[bytes, Problem] = {}
        for file_id in files:
            with suppress(openai.NotFoundError):  # The file has expired, so its requests are sent again.
                async with self._client.files.with_streaming_response.content(file_id) as response:
                    async for line in response.iter_lines():
                        problems |= self._take(protocol.decode(line.encode()), opened.max_tokens)
        size = len(self._holds.get(opened.file_id, ())) or self._size
        await self._forget(opened, *files)
        errors = (batch.errors.data if batch.errors else None) or []
        refusals = [Problem.read(0, error.to_dict(), self._endpoint.key) for error in errors]
        requests = self._order.requests() if problems else ()
        of_sources = [(problems[key], source) for key, source in requests if key in problems]
        for problem, source in (*of_sources, *((refusal, None) for refusal in refusals)):
            self._last_problem = str(problem)
            if fatal := problem.fatal(self._endpoint, source):
                raise fatal
        if batch.status == "failed":
            if "token_limit_exceeded" not in self._last_problem or (size, self._most_open) == (1, 1):
                why = self._last_problem if refusals else "no reason given"
                raise CannotProceed(f"batch {batch.id} failed ({why}); check the model and settings", "BATCH_FAILED")
            self._size, self._most_open = min(self._size, max(1, size // 2)), 1  # The account's queue is smaller.
        if self._order.teacher_may_be_failing():
            await self._online().control()
        self._order.check()

    def _take(self, row: Any, max_tokens: int) -> dict[bytes, Problem]:
        """Handle one line of a result file, and return its problem, if any, by its `custom_id`: the request's key."""
        order = self._order
        try:
            key, response = bytes.fromhex(row["custom_id"]), row.get("response") or {}
        except (TypeError, KeyError, ValueError):
            return {}
        status, body = response.get("status_code") or 0, response.get("body")
        if status == 200 and (reply := protocol.read_reply(body, order.task.likely_tokens("")[0])):
            if order.store.get(key, max_tokens) is None:
                order.deliver(key, reply, batch_cap=max_tokens)
            return {}
        problem = Problem.read(status, body or row.get("error"), self._endpoint.key)
        if not problem.is_retryable:
            order.fail(key, problem.failure())
        return {key: problem}

    async def _forget(self, opened: OpenBatch, *result_files: str) -> None:
        """Drop the batch's record, release its budget, and delete its files, which hold the user's text."""
        self._order.store.drop_batch(opened)
        for hold in self._holds.pop(opened.file_id, []):
            self._order.budget.release(hold)
        for file_id in (opened.file_id, *result_files):
            with suppress(openai.APIError):
                await self._client.files.delete(file_id)
