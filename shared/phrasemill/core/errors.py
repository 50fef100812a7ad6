"""The errors that users see: one line that names the cause and the fix, a gRPC status code and a stable reason."""

import errno
import traceback
from datetime import UTC, datetime

from phrasemill.core import settings


class PhrasemillError(Exception):
    """The base of every error that Phrasemill raises on purpose, the same in-process and over the network."""

    code = "INTERNAL"

    def __init__(self, message: str, reason: str | None = None) -> None:
        super().__init__(" ".join(message.splitlines()))
        self.reason = reason or self.code


class InvalidInput(PhrasemillError):
    """A request or file is wrong, or past a limit."""

    code = "INVALID_ARGUMENT"


class NotFound(PhrasemillError):
    code = "NOT_FOUND"


class CannotProceed(PhrasemillError):
    """The request is sound, but something else must change before it can succeed."""

    code = "FAILED_PRECONDITION"


class Exhausted(PhrasemillError):
    """A queue, disk, memory or budget ran out."""

    code = "RESOURCE_EXHAUSTED"


class Unavailable(PhrasemillError):
    """A service cannot be reached. Trying again may help."""

    code = "UNAVAILABLE"


class Unauthenticated(PhrasemillError):
    code = "UNAUTHENTICATED"


class Unimplemented(PhrasemillError):
    code = "UNIMPLEMENTED"


class DeadlineExceeded(PhrasemillError):
    code = "DEADLINE_EXCEEDED"


class Cancelled(PhrasemillError):
    code = "CANCELLED"


def from_code(code: str, message: str, reason: str | None = None) -> PhrasemillError:
    """Rebuild an error that crossed a process boundary."""
    classes = {cls.code: cls for cls in PhrasemillError.__subclasses__()}
    return classes.get(code, PhrasemillError)(message, reason or code)


def explain(error: Exception) -> PhrasemillError:
    """Turn any exception into one that may be shown to a caller.

    An unexpected exception can quote private text, so its details go to a file that only the owner can read.
    """
    if isinstance(error, PhrasemillError):
        return error
    if isinstance(error, MemoryError):
        return Exhausted("out of memory; use a smaller input or a machine with more", "OUT_OF_MEMORY")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Exhausted("the disk is full; free some space and run this again", "DISK_FULL")
    if isinstance(error, OSError) and error.filename:
        cls = NotFound if isinstance(error, FileNotFoundError) else CannotProceed
        return cls(f"{error.filename}: {error.strerror}; check the path and its permissions", "FILE_ERROR")
    log = settings.home("logs") / "errors.log"
    with log.open("a", encoding="utf-8", errors="backslashreplace") as file:
        print(datetime.now(UTC).isoformat(), "".join(traceback.format_exception(error)), file=file)
    return PhrasemillError(f"internal error ({type(error).__name__}); the details are in {log}")
