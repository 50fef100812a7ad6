"""The local teacher: runs an instruction-tuned LLM in this process, in batches, through `transformers`."""

import itertools
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from jinja2 import TemplateError
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from phrasemill.core import gpus, hub
from phrasemill.core.errors import InvalidInput
from phrasemill.nn import devices, int8
from phrasemill.nn.search import Sampling, draw
from phrasemill.synthesis.budget import Hold
from phrasemill.synthesis.decoding import Decoder, TreeDecoder, choose_decoder
from phrasemill.synthesis.orders import Order
from phrasemill.synthesis.prompts import Chat
from phrasemill.synthesis.tasks import Failure, Reply, Request, Task

_TREE_ROWS, _PADDED_ROWS = 64, 48
_BATCH_TOKENS = 4096
"""The most that a batch may read, or write. In a tree, attention costs every token the length of the whole batch."""
_ROWS_TO_SORT = 8 * _TREE_ROWS
_TOP_K = 50
_GREEDY_TEMPERATURE = 1e-6
_COOLEST, _WARMING, _WARMEST = 0.6, 0.02, 1.0
_MARK = "\ue000question\ue000"

Row = tuple[Request, list[int]]
"""A request, and its tokens after those that all requests share."""


class LocalModel:
    """The turns before the source are encoded once for all requests, and a row leaves its batch when it ends."""

    def __init__(self, folder: Path, precision: str = "auto") -> None:
        logging.disable_progress_bar()
        devices.limit_kernel_cache()
        self._device = gpus.choose_device()
        is_int8 = precision == "auto" and int8.is_supported(self._device)
        dtype = devices.choose_precision(precision, self._device)
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            if not self._tokenizer.chat_template:
                raise ValueError("it has no chat template")
            with hub.loading:
                model: Any = AutoModelForCausalLM.from_pretrained(
                    folder, dtype="auto" if is_int8 else dtype, use_safetensors=True, trust_remote_code=False
                )
        except (OSError, ValueError) as error:
            raise _unusable("cannot be loaded", error, "name an instruction model") from None
        ends = model.generation_config.eos_token_id
        self._ends = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._window = getattr(model.config, "max_position_embeddings", 1 << 30)
        self._decoders: dict[tuple[int, ...], Decoder] = {}
        try:
            self._kind = choose_decoder(model)
            if is_int8 and self._kind is TreeDecoder:  # Other models' layers may read their weights directly.
                int8.quantize(model)
            for parameter in model.parameters() if is_int8 else ():  # Not buffers: rotary frequencies need float32.
                parameter.data = parameter.data.to(dtype)
            self._model = model.to(self._device).eval()
            self._try_a_batch()
        except (AttributeError, IndexError, KeyError, TypeError, ValueError, NotImplementedError) as error:
            fix = "run it in a server, such as `transformers serve`, and give --base-url"
            raise _unusable("cannot run in this process", error, fix) from None

    @torch.inference_mode()
    def _try_a_batch(self) -> None:
        """Do once what `write` does, so that a model that keeps its state in another way is refused as it loads."""
        decoder = self._kind(self._model, [])
        decoder.start([[1], [1]])
        decoder.step([0], [1])

    @torch.inference_mode()
    def fill(self, order: Order) -> None:
        prompt, requests = order.task.prompt, order.missing()
        frames = [self.frame(chat) for chat in prompt.chats]
        while chunk := list(itertools.islice(requests, _ROWS_TO_SORT)):
            branches: defaultdict[int, list[Row]] = defaultdict(list)
            for request in chunk:
                head, tail = frames[branch := prompt.branch(request.source)]
                ids = self.encode(prompt.chats[branch].question(request.source)) + tail
                if len(head) + len(ids) + self._longest(order.task, ids) <= self._window:
                    branches[branch].append((request, ids))
                else:
                    order.fail(request.key, Failure("bad_request", "too long for the model's context"))
            for branch, rows in branches.items():
                self._fill_rows(order, sorted(rows, key=lambda row: -len(row[1])), frames[branch][0])

    def _fill_rows(self, order: Order, rows: list[Row], head: list[int]) -> None:
        while rows:
            holds: list[Hold] = []
            for _, ids in rows[: self._batch_size(order.task, rows)]:
                hold = order.budget.hold(len(head) + len(ids), self._longest(order.task, ids))
                if hold is None:
                    break
                holds.append(hold)
            if not holds:
                raise order.budget.exhausted(str(order))
            batch, rows = rows[: len(holds)], rows[len(holds) :]
            for request, reply in self.write(order.task, batch, head, order.report):
                order.deliver(request.key, reply)
            for hold in holds:
                order.budget.release(hold)
            order.check()

    def _batch_size(self, task: Task, rows: list[Row]) -> int:
        """How many of the rows, which come longest first, go at once."""
        if self._kind is not TreeDecoder:
            return _PADDED_ROWS
        longest = max(len(ids := rows[0][1]), self._longest(task, ids))
        return max(1, min(_TREE_ROWS, _BATCH_TOKENS // longest))

    def frame(self, chat: Chat) -> tuple[list[int], list[int]]:
        """The tokens before and after the last turn's text."""
        messages = [*chat.opening, {"role": "user", "content": _MARK}]
        try:
            text = self._tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        except TemplateError as error:
            raise _unusable("refuses the prompt", error, "give a --prompt with only the turns that it takes") from None
        head, _, tail = text.rpartition(_MARK)
        head_ids, tail_ids = self._tokenizer([head, tail], add_special_tokens=False).input_ids
        return head_ids, tail_ids

    def encode(self, text: str) -> list[int]:
        """Tokenise a user's text. One that spells a control token stays plain text."""
        return list(self._tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids)

    @staticmethod
    def _longest(task: Task, ids: list[int]) -> int:
        """The most tokens to write. Past twice the question's length, a small model is no longer rewriting."""
        return min(task.max_tokens, 2 * len(ids)) if task.rewriting else task.max_tokens

    def write(
        self, task: Task, rows: list[Row], head: list[int], report: Callable[[], None]
    ) -> Iterator[tuple[Request, Reply]]:
        """Sample a reply for each row, and yield it when it ends. `head` is the tokens that all rows begin with."""
        if (key := tuple(head)) not in self._decoders:
            self._decoders[key] = self._kind(self._model, head)
        decoder = self._decoders[key]
        # Each request has its own random stream, so its neighbours in the batch do not decide its draws.
        live = [(request, ids, random.Random(request.key), list[int]()) for request, ids in rows]
        sampling = Sampling(1.0, _TOP_K, task.settings["top_p"])

        def uniform(indices: torch.Tensor) -> torch.Tensor:
            streams = [stream for _, _, stream, _ in live]
            return torch.tensor([streams[index].random() for index in indices.tolist()], device=self._device)

        scores = decoder.start([ids for _, ids in rows])
        while live:
            report()
            temperatures = torch.tensor([[temperature(task, request)] for request, *_ in live], device=self._device)
            chosen = draw(scores / temperatures, sampling, uniform).tolist()
            going = []
            for index, ((request, ids, _, written), token) in enumerate(zip(live, chosen, strict=True)):
                written.append(token)
                if token not in self._ends and len(written) < self._longest(task, ids):
                    going.append(index)
                    continue
                finish = "stop" if token in self._ends else "length" if len(written) == task.max_tokens else "ramble"
                text = self._tokenizer.decode(written, skip_special_tokens=True)
                yield request, Reply(text, finish, len(head) + len(ids), len(written))
            if live := [live[index] for index in going]:
                scores = decoder.step(going, [chosen[index] for index in going])


def temperature(task: Task, request: Request) -> float:
    """With `warming`, a source's first rewrite is sampled at 0.6, and each further one a little hotter, up to 1.

    At 0.6 the teacher writes far fewer wrong rewrites than at 0.9, but soon repeats itself.
    """
    if task.rewriting and task.settings.get("warming"):
        return min(_COOLEST + _WARMING * request.sample, _WARMEST)
    return max(float(task.settings["temperature"]), _GREEDY_TEMPERATURE)


def _unusable(problem: str, error: Exception, fix: str) -> InvalidInput:
    why = str(error).partition("\n")[0][:120]
    return InvalidInput(f"the teacher {problem} ({why}); {fix}", "BAD_MODEL")
