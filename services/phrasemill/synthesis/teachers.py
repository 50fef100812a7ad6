"""Chooses the teacher, the LLM that writes paraphrases: an OpenAI-compatible server, or a model in this process."""

import asyncio
import hashlib
import re
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from phrasemill.core import hub
from phrasemill.core.errors import InvalidInput
from phrasemill.synthesis import access
from phrasemill.synthesis.endpoint import OPENAI, Endpoint
from phrasemill.synthesis.orders import Order
from phrasemill.v1.synthesis_pb2 import SynthesisOptions

if TYPE_CHECKING:
    from phrasemill.synthesis.local import LocalModel

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_OLLAMA_CLOUD = re.compile(r"[:-]cloud(:latest)?$", re.IGNORECASE)  # A local Ollama passes these on to ollama.com.


class Teacher(ABC):
    name: str
    """What messages and reports call it."""
    identity: str
    """What stands for it in the cache keys of its replies."""
    settings: dict[str, Any]
    preset: str
    remote = False

    @abstractmethod
    def fill(self, order: Order) -> None:
        """Get a reply or a failure for each missing request, or raise."""


class ServerTeacher(Teacher):
    preset = "published"

    def __init__(self, endpoint: Endpoint, options: SynthesisOptions) -> None:
        self._endpoint, self._options = endpoint, options
        if endpoint.is_openai and not options.model:
            raise InvalidInput("OpenAI has many models; name one with --model", "NO_MODEL")
        self._model = options.model or self._only_model()
        self.remote = not endpoint.on_this_machine or bool(_OLLAMA_CLOUD.search(self._model))
        self.name = f"{self._model} at {endpoint.url}"
        # A server on this machine keeps its replies when it moves to another port. No other can answer for it.
        self.identity = f"{self._model} at {'this machine' if endpoint.on_this_machine else endpoint.url}"
        given = {field.name: value for field, value in options.ListFields()}
        self.settings = {name: given[name] for name in ("temperature", "top_p", "reasoning_effort") if name in given}
        if options.stop:
            self.settings["stop"] = list(options.stop)

    def _only_model(self) -> str:
        from phrasemill.synthesis import sdk

        return asyncio.run(sdk.only_model(self._endpoint))

    def fill(self, order: Order) -> None:
        from phrasemill.synthesis.batch import BatchRun
        from phrasemill.synthesis.online import OnlineRun

        how = (order, self._endpoint, self._model, self._options)
        if self._options.batch or order.store.batches(order.task.id):
            asyncio.run(BatchRun(*how).run(submit=self._options.batch))
        if not self._options.batch:
            asyncio.run(OnlineRun(*how).run())


class LocalTeacher(Teacher):
    preset = "varied"

    def __init__(self, model: str, options: SynthesisOptions, *, is_folder: bool) -> None:
        if options.batch or options.stop or options.reasoning_effort:
            raise InvalidInput("batch, stop and reasoning_effort need a server; give --base-url", "INVALID_OPTION")
        if is_folder:
            self._folder = Path(model).absolute()
            files = sorted(path for path in self._folder.iterdir() if path.is_file())
            revision = repr([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])
        else:
            self._folder = hub.snapshot(model)
            revision = self._folder.name
        self.name = f"{model} on this machine"
        self.identity = f"local {hashlib.sha256(revision.encode()).hexdigest()}"
        self.settings = {
            "temperature": options.temperature if options.HasField("temperature") else 0.9,
            "top_p": options.top_p or 0.95,
            "seed": options.seed,
        }
        if not options.HasField("temperature"):
            self.settings["warming"] = True

    @cached_property
    def _model(self) -> "LocalModel":
        from phrasemill.synthesis.local import LocalModel

        return LocalModel(self._folder)

    def fill(self, order: Order) -> None:
        order.report("loading the teacher")
        self._model.fill(order)


def choose(options: SynthesisOptions, *, served: bool = False) -> Teacher:
    """The teacher that the options name. Text goes only to an address that the user gave; a key is not enough."""
    if served:
        access.check(options)
    if options.base_url:
        return ServerTeacher(Endpoint.parse(options.base_url), options)
    model = options.model or DEFAULT_MODEL
    is_folder = (not served or model in access.listed()) and Path(model).is_dir()
    if is_folder or "/" in model:
        return LocalTeacher(model, options, is_folder=is_folder)
    if endpoint := Endpoint.configured():
        return ServerTeacher(endpoint, options)
    raise InvalidInput(
        f"{model!r} is neither a folder nor OWNER/NAME on the hub; for a server add --base-url, such as {OPENAI}",
        "NO_ADDRESS",
    )
