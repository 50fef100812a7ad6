"""The folders in which Phrasemill keeps its state (PHRASEMILL_HOME) and its cache (PHRASEMILL_CACHE)."""

import os
from pathlib import Path


def home(name: str) -> Path:
    """The folder `name` under PHRASEMILL_HOME, made so that only its owner can enter it."""
    if not (root := os.environ.get("PHRASEMILL_HOME")):
        import platformdirs

        root = platformdirs.user_data_dir("phrasemill", appauthor=False)
    return private_folder(Path(root).expanduser().absolute() / name)


def cache_folder() -> Path:
    """The folder for what can be rebuilt and holds no users' text, such as compiled tables."""
    if not (root := os.environ.get("PHRASEMILL_CACHE")):
        import platformdirs

        root = platformdirs.user_cache_dir("phrasemill", appauthor=False)
    return private_folder(Path(root).expanduser().absolute())


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path
