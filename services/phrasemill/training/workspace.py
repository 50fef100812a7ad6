"""A training job's folder, through which the service and the processes that train talk to each other."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from google.protobuf.message import Message

from phrasemill.core.errors import explain
from phrasemill.core.store import Store
from phrasemill.v1.jobs_pb2 import Failure, Job, Progress

M = TypeVar("M", bound=Message)


@dataclass(frozen=True)
class Workspace:
    """It lies in the store, so every node of a cluster that can read the corpora can use it."""

    folder: Path

    @property
    def store(self) -> Store:
        return Store(self.folder.parent.parent)

    def read(self, name: str, cls: type[M]) -> M | None:
        try:
            return cls.FromString((self.folder / f"{name}.pb").read_bytes())
        except FileNotFoundError:
            return None

    def write(self, name: str, message: Message) -> None:
        draft = self.folder / f"{name}.{os.getpid()}.draft"
        draft.write_bytes(message.SerializeToString())
        draft.replace(self.folder / f"{name}.pb")

    def has(self, name: str) -> bool:
        return (self.folder / f"{name}.pb").exists()

    def remove(self, name: str) -> None:
        (self.folder / f"{name}.pb").unlink(missing_ok=True)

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
