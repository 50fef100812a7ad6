"""A job's working folder, through which the service and its worker processes exchange messages."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from google.protobuf.message import Message

from phrasemill.core.errors import explain
from phrasemill.core.store import Store
from phrasemill.v1.jobs_pb2 import Failure, Job, Progress

M = TypeVar("M", bound=Message)


class Workspace:
    """The folder lies in the store, so every node of a cluster that can read the corpora can use it."""

    def __init__(self, store: str, name: str, cache: str | None = None) -> None:
        self.store, self.name = Store(store, cache), name
        self.folder = self.store.workspace(name)
        """This machine's copy. A file in it reaches the others by `store.push`, and is fetched by `store.pull`."""

    @property
    def address(self) -> list[str]:
        """The arguments that open this workspace in another process."""
        return [self.store.uri, self.name]

    def read(self, name: str, cls: type[M]) -> M | None:
        return cls.FromString(self._path(name).read_bytes()) if self.has(name) else None

    def write(self, name: str, message: Message) -> None:
        draft = self.folder / f"{name}.{os.getpid()}.draft"
        draft.write_bytes(message.SerializeToString())
        self.store.push(draft.replace(self._path(name)))

    def has(self, name: str) -> bool:
        return self.store.pull(self._path(name))

    def remove(self, name: str) -> None:
        self.store.drop(self._path(name))

    def report(self, done: int = 0, total: int = 0, unit: str = "", note: str = "") -> None:
        self.write("progress", Progress(done=done, total=total, unit=unit, note=note))

    @contextmanager
    def reporting_failure(self) -> Iterator[None]:
        """Make an error in the block the job's outcome. The service ends every process once there is one."""
        try:
            yield
        except Exception as raised:
            error = explain(raised)
            print(f"error: {error}", flush=True)  # A full disk may leave no room for the outcome.
            self.write("outcome", Job(failure=Failure(code=error.code, reason=error.reason, message=str(error))))

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.pb"
