"""Child processes that cannot outlive their parent, even one that is killed.

The child holds a pipe from its parent on standard input, and ends itself when the pipe closes.
"""

import gc
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from phrasemill.core.errors import CannotProceed, says_out_of_memory

STOP_SECONDS = 20
_LAST_LINES = 100  # Room for a backtrace.


class Child:
    """`python -m MODULE`, in a process group of its own. The module must call `end_with_parent`."""

    def __init__(self, module: str, arguments: Sequence[str], log: Path, variables: Mapping[str, str]) -> None:
        self.log = log
        with log.open("ab") as output:
            self._start = output.tell()
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *arguments],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env={**os.environ, **variables},
                start_new_session=True,
            )

    def output(self) -> str:
        """What this child, and no earlier one, has written to the log: at most the last 64 KiB."""
        with self.log.open("rb") as file:
            file.seek(max(self._start, self.log.stat().st_size - 2**16))
            return file.read().decode(errors="replace")

    def ran_out_of_memory(self) -> bool:
        """Whether the end of its log says so. A library in C++ or Rust aborts the process when an allocation fails."""
        return says_out_of_memory("\n".join(self.output().splitlines()[-_LAST_LINES:]))

    def failure(self, what: str, reason: str) -> CannotProceed:
        """An error that quotes the child's own line of error, if it wrote one."""
        said = re.findall(r"^error: (.*)", self.output(), re.MULTILINE)
        if not said and self.ran_out_of_memory():
            said = ["out of memory; free some, or use a machine with more"]
        return CannotProceed(f"{what}: {said[-1]}" if said else f"{what}; see {self.log}", reason)

    def stop(self, *, ask: bool = True) -> None:
        """End the child and whatever it started. Without `ask`, it is expected to be ending already."""
        if ask:
            self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


@contextmanager
def starting() -> Iterator[None]:
    """For a child's large imports. What they make lives for ever, so collecting garbage meanwhile only costs time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def end_with_parent() -> None:
    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(STOP_SECONDS)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
