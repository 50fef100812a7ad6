"""The errors that users see: one line that names the cause and the fix, a gRPC status code and a stable reason."""

import errno
import os
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from phrasemill.core import installation, settings

# Libraries written in C and Rust pass on the system's words, but not its error number.
_DISK_FULL = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "database or disk is full")
# What C++, Rust, torch, OpenBLAS and the loader say when an allocation fails.
_OUT_OF_MEMORY = re.compile(
    r"std::bad_alloc|memory allocation (of \d+ bytes |still )?failed|can(not|'t) allocate memory|MemoryError"
    r"|failed to map segment|out of memory",
    re.IGNORECASE,
)
_OUT_OF_GPU_MEMORY = re.compile(r"CUDA (error: )?out of memory|CU(BLAS|DNN)_STATUS_\w*ALLOC\w*_FAILED")


class PhrasemillError(Exception):
    """The base of every error that Phrasemill raises on purpose, the same in-process and over the network."""

    code = "INTERNAL"

    def __init__(self, message: str, reason: str | None = None) -> None:
        super().__init__(" ".join(message.splitlines()).encode(errors="backslashreplace").decode())
        self.reason = reason or self.code


class InvalidInput(PhrasemillError):
    """A request or file is wrong, or past a limit."""

    code = "INVALID_ARGUMENT"


class NotFound(PhrasemillError):
    code = "NOT_FOUND"


class CannotProceed(PhrasemillError):
    """The request is sound, but something else must change before it can succeed."""

    code = "FAILED_PRECONDITION"


class Damaged(CannotProceed):
    """A stored file is corrupt. Over the network, this becomes a `CannotProceed` with the same reason."""

    REASON = "DAMAGED_ARTIFACT"

    def __init__(self, message: str) -> None:
        super().__init__(message, self.REASON)


class Exhausted(PhrasemillError):
    """A queue, disk, memory or budget ran out."""

    code = "RESOURCE_EXHAUSTED"


class Unavailable(PhrasemillError):
    """A service cannot be reached. Trying again may help."""

    code = "UNAVAILABLE"


class Unauthenticated(PhrasemillError):
    code = "UNAUTHENTICATED"


class PermissionDenied(PhrasemillError):
    """The caller is known, and may not do this."""

    code = "PERMISSION_DENIED"


class Unimplemented(PhrasemillError):
    code = "UNIMPLEMENTED"


class DeadlineExceeded(PhrasemillError):
    code = "DEADLINE_EXCEEDED"


class Cancelled(PhrasemillError):
    code = "CANCELLED"


def check_version(what: object, found: int, known: int) -> None:
    """Refuse a stored format that is newer than its reader. A file without a version counts as the first."""
    if found > known:
        raise CannotProceed(f"{what} was written by a newer Phrasemill; upgrade to open it", "NEWER_FORMAT")


def from_code(code: str, message: str, reason: str | None = None) -> PhrasemillError:
    """Rebuild an error that crossed a process boundary."""
    classes = {cls.code: cls for cls in PhrasemillError.__subclasses__()}
    return classes.get(code, PhrasemillError)(message, reason or code)


def says_out_of_memory(text: str) -> bool:
    return _OUT_OF_MEMORY.search(text) is not None


def memory_limit_hint() -> str:
    """A hint to add to an unexplained failure if `ulimit -v` is set, since libraries then fail in obscure ways."""
    with suppress(ImportError):
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            return f", perhaps out of memory, which `ulimit -v` limits to {limit / 1e9:,.1f} GB"
    return ""


def explain(error: BaseException) -> PhrasemillError:
    """Turn any exception into one that may be shown to a caller.

    An unexpected exception can quote private text, so its details go to a file that only the owner can read.
    """
    if isinstance(error, PhrasemillError):
        return error
    if missing := _not_installed(error):
        return missing
    if isinstance(error, RuntimeError) and _OUT_OF_GPU_MEMORY.search(str(error)):
        fix = "stop what else runs on it, or name another in CUDA_VISIBLE_DEVICES, which may be empty for the CPU"
        return Exhausted(f"the GPU ran out of memory; {fix}", "OUT_OF_MEMORY")
    if isinstance(error, MemoryError) or (
        not isinstance(error, LookupError | ValueError) and says_out_of_memory(str(error))
    ):
        return Exhausted("out of memory; use a smaller input or a machine with more", "OUT_OF_MEMORY")
    if any(words in str(error) for words in _DISK_FULL):
        return Exhausted("the disk is full; free some space and run this again", "DISK_FULL")
    if isinstance(error, OSError) and error.filename:
        cls = NotFound if isinstance(error, FileNotFoundError) else CannotProceed
        return cls(f"{error.filename}: {error.strerror}; check the path and its permissions", "FILE_ERROR")
    try:
        log = record(error)
    except OSError as unwritable:
        if unwritable.errno in (errno.ENOSPC, errno.EDQUOT):  # Which is then the likely cause.
            return explain(unwritable)
        return PhrasemillError(f"internal error ({type(error).__name__}); make PHRASEMILL_HOME writable for details")
    return PhrasemillError(f"internal error ({type(error).__name__}){memory_limit_hint()}; the details are in {log}")


@contextmanager
def explained_imports() -> Iterator[None]:
    """Turn a failed import into advice on what to install, in code whose errors do not pass through `explain`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise _not_installed(error) or error from None


@contextmanager
def explained_file_errors() -> Iterator[None]:
    """The same for a file that cannot be read or written."""
    try:
        yield
    except OSError as error:
        raise explain(error) from None


def _not_installed(error: BaseException) -> PhrasemillError | None:
    advice = isinstance(error, ModuleNotFoundError) and error.name and installation.advice(error.name)
    return CannotProceed(advice, "NOT_INSTALLED") if advice else None


def record(error: BaseException) -> Path:
    """Append an error to the log that only the owner can read, and return that file."""
    with (log := settings.home("logs") / "errors.log").open("a", encoding="utf-8", errors="replace") as file:
        print(datetime.now(UTC).isoformat(), "".join(traceback.format_exception(error)), file=file)
    return log
