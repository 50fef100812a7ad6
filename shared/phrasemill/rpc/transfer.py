"""An artifact's files as a stream of chunks, and back."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import file_in
from phrasemill.v1.artifacts_pb2 import Artifact, Chunk

_CHUNK_BYTES = 2**20


def to_chunks(files: Iterable[Path]) -> Iterator[Chunk]:
    for path in files:
        with path.open("rb") as file:
            yield Chunk(name=path.name, data=file.read(_CHUNK_BYTES))
            while data := file.read(_CHUNK_BYTES):
                yield Chunk(name=path.name, data=data)


def write_chunks(chunks: Iterable[Chunk], manifest: Artifact, folder: Path) -> None:
    """Write the files that `manifest` lists into `folder`, and refuse any other file or size."""
    missing = {file.name: file.size for file in manifest.files}
    for name, parts in itertools.groupby(chunks, key=lambda chunk: chunk.name):
        size = missing.get(name, -1)
        with file_in(folder, name).open("wb") as file:
            for part in parts:
                if file.tell() + len(data := part.data) > size:
                    raise InvalidInput(f"{name} does not match its manifest; did it change while it was sent?")
                file.write(data)
            if file.tell() == size:
                del missing[name]
    if missing:
        raise InvalidInput(f"{min(missing)[:255]} arrived incomplete; send it again")
