"""The local teacher: runs an instruction-tuned LLM in this process, in batches, through `transformers`."""

import copy
import functools
import itertools
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from jinja2 import TemplateError
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer
from transformers.utils import logging

from phrasemill.core import gpus
from phrasemill.core.errors import InvalidInput
from phrasemill.nn import devices
from phrasemill.nn.search import Sampling, draw
from phrasemill.synthesis.budget import Hold
from phrasemill.synthesis.orders import Order
from phrasemill.synthesis.prompts import Chat
from phrasemill.synthesis.tasks import Failure, Reply, Request, Task

_ROWS = 48
_ROWS_TO_SORT = 8 * _ROWS
_TOP_K = 50
_GREEDY_TEMPERATURE = 1e-6
_MARK = "\ue000question\ue000"

Row = tuple[Request, list[int]]
"""A request, and its tokens after those that all requests share."""


class LocalModel:
    """The turns before the source are encoded once for all requests, and a row leaves its batch when it ends."""

    def __init__(self, folder: Path) -> None:
        logging.disable_progress_bar()
        self._device = gpus.choose_device()
        dtype = devices.choose_precision("auto", self._device)
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            if not self._tokenizer.chat_template:
                raise ValueError("it has no chat template")
            model: Any = AutoModelForCausalLM.from_pretrained(
                folder, dtype=dtype, use_safetensors=True, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise _unusable("cannot be loaded", error, "name an instruction model") from None
        self._model = model.to(self._device).eval()
        ends = model.generation_config.eos_token_id
        self._ends = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._window = getattr(model.config, "max_position_embeddings", 1 << 30)
        try:
            layers = self.read([]).layers
            self._skips_padding = all(type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers)
            self._try_a_batch()
        except (AttributeError, IndexError, KeyError, TypeError, ValueError, NotImplementedError) as error:
            fix = "run it in a server, such as `transformers serve`, and give --base-url"
            raise _unusable("cannot run in this process", error, fix) from None

    @torch.inference_mode()
    def _try_a_batch(self) -> None:
        """Do once what `write` does, so that a model that keeps its state in another way is refused as it loads."""
        cache, tokens = self.read([]), torch.ones((2, 1), dtype=torch.long, device=self._device)
        for rows in (2, 1):
            output = self._model(tokens[:rows], cache=cache, use_cache=True, logits_to_keep=1)
            if output.get("cache") is not cache:
                raise ValueError("it does not use the cache of transformers")
            cache.reorder_cache(tokens.new_zeros(1))

    @torch.inference_mode()
    def fill(self, order: Order) -> None:
        prompt, requests = order.task.prompt, order.missing()
        frames = [self.frame(chat) for chat in prompt.chats]
        read = functools.cache(lambda branch: self.read(frames[branch][0] if self._skips_padding else []))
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
                self._fill_rows(order, sorted(rows, key=lambda row: -len(row[1])), frames[branch][0], read(branch))

    def _fill_rows(self, order: Order, rows: list[Row], head: list[int], shared: DynamicCache) -> None:
        while rows:
            holds: list[Hold] = []
            for _, ids in rows[:_ROWS]:
                hold = order.budget.hold(len(head) + len(ids), self._longest(order.task, ids))
                if hold is None:
                    break
                holds.append(hold)
            if not holds:
                raise order.budget.exhausted(str(order))
            batch, rows = rows[: len(holds)], rows[len(holds) :]
            for request, reply in self.write(order.task, batch, head, copy.deepcopy(shared), order.report):
                order.deliver(request.key, reply)
            for hold in holds:
                order.budget.release(hold)
            order.check()

    def read(self, ids: list[int]) -> DynamicCache:
        cache = DynamicCache(config=self._model.config)
        if ids:
            self._model(torch.tensor([ids], device=self._device), cache=cache, use_cache=True, logits_to_keep=1)
        return cache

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
        self, task: Task, rows: list[Row], head: list[int], cache: Any, report: Callable[[], None]
    ) -> Iterator[tuple[Request, Reply]]:
        """Sample a reply for each row, and yield it when it ends.

        `cache` holds `head`, the tokens that all rows begin with, if the model can skip the padding after them.
        Convolutional and recurrent layers cannot, so there each row has its own `head`, after its padding.
        """
        shared, unread = (len(head), []) if self._skips_padding else (0, head)
        inputs = [unread + ids for _, ids in rows]
        width = max(map(len, inputs))
        tokens = torch.tensor([[0] * (width - len(ids)) + ids for ids in inputs], device=self._device)
        mask = torch.tensor([[1] * shared + [0] * (width - len(ids)) + [1] * len(ids) for ids in inputs]).to(tokens)
        cache.reorder_cache(tokens.new_zeros(len(rows)))
        # Each request has its own random stream, so its neighbours in the batch do not decide its draws.
        live = [(request, ids, random.Random(request.key), list[int]()) for request, ids in rows]
        sampling = Sampling(max(task.settings["temperature"], _GREEDY_TEMPERATURE), _TOP_K, task.settings["top_p"])

        def uniform(indices: torch.Tensor) -> torch.Tensor:
            streams = [stream for _, _, stream, _ in live]
            return torch.tensor([streams[index].random() for index in indices.tolist()], device=self._device)

        while live:
            report()
            positions = mask.cumsum(1)[:, -tokens.shape[1] :] - 1
            output = self._model(
                tokens, attention_mask=mask, position_ids=positions, cache=cache, use_cache=True, logits_to_keep=1
            )
            chosen = draw(output.logits[:, -1], sampling, uniform)
            going = []
            for index, ((request, ids, _, written), token) in enumerate(zip(live, chosen.tolist(), strict=True)):
                written.append(token)
                if token not in self._ends and len(written) < self._longest(task, ids):
                    going.append(index)
                    continue
                finish = "stop" if token in self._ends else "length" if len(written) == task.max_tokens else "ramble"
                text = self._tokenizer.decode(written, skip_special_tokens=True)
                yield request, Reply(text, finish, len(head) + len(ids), len(written))
            if 0 < len(going) < len(live):
                cache.reorder_cache(torch.tensor(going, device=self._device))
            live, tokens = [live[index] for index in going], chosen[going, None]
            mask = torch.nn.functional.pad(mask[going], (0, 1), value=1)


def _unusable(problem: str, error: Exception, fix: str) -> InvalidInput:
    why = str(error).partition("\n")[0][:120]
    return InvalidInput(f"the teacher {problem} ({why}); {fix}", "BAD_MODEL")
