"""Makes the paths of a recipe's input files absolute, and expands their glob patterns."""

import glob
import os
from pathlib import Path

from phrasemill.core import store
from phrasemill.core.errors import NotFound
from phrasemill.flows.schedules.folders import is_output


def anchored(name: str, folder: Path) -> str:
    path = folder / Path(name).expanduser()
    if glob.escape(name) != name and not path.exists():  # A pattern, to which its folder's brackets are text.
        path = glob.escape(str(folder.absolute())) / Path(name).expanduser()
    return name if store.is_artifact_id(name) and not path.exists() else os.path.normpath(path.absolute())


def matches(pattern: str, out: Path) -> list[str]:
    """The files that match, except empty ones, which log rotation leaves, and the outputs of earlier runs."""
    if glob.escape(pattern) == pattern or Path(pattern).exists():
        return [pattern]
    paths = map(Path, sorted(glob.glob(pattern, recursive=True)))  # noqa: PTH207  Path.glob takes no absolute pattern.
    found = [str(path) for path in paths if path.is_file() and path.stat().st_size and not is_output(path, out)]
    if not found:
        raise NotFound(f"no file with rows matches {pattern}; check the pattern", "NO_INPUT")
    return found
