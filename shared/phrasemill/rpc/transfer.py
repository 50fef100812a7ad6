"""Sends an artifact's files as a stream of chunks, and writes and verifies such a stream."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import file_in
from phrasemill.v1.artifacts_pb2 import Artifact, ArtifactFile, Chunk

_CHUNK_BYTES = 2**20


def to_chunks(files: Iterable[Path]) -> Iterator[Chunk]:
    for path in files:
        with path.open("rb") as file:
            yield Chunk(name=path.name, data=file.read(_CHUNK_BYTES))
            while data := file.read(_CHUNK_BYTES):
                yield Chunk(name=path.name, data=data)


def write_chunks(chunks: Iterable[Chunk], manifest: Artifact, folder: Path) -> list[ArtifactFile]:
    """Write the files that `manifest` lists into `folder`, and return them with their hashes.

    Any other file is refused, as is another size or, where the manifest gives one, another hash.
    """
    missing, written = {file.name: file for file in manifest.files}, []
    for name, parts in itertools.groupby(chunks, key=lambda chunk: chunk.name):
        listed, digest = missing.get(name, ArtifactFile(size=-1)), hashlib.sha256()
        with file_in(folder, name).open("wb") as file:
            for part in parts:
                if file.tell() + len(data := part.data) > listed.size:
                    raise _mismatch(name)
                file.write(data)
                digest.update(data)
            if file.tell() == listed.size:
                if listed.sha256.lower() not in ("", digest.hexdigest()):
                    raise _mismatch(name)
                written.append(ArtifactFile(name=name, size=missing.pop(name).size, sha256=digest.hexdigest()))
    if missing:
        raise InvalidInput(f"{min(missing)[:255]} arrived incomplete; send it again")
    return written


def _mismatch(name: str) -> InvalidInput:
    return InvalidInput(f"{name} does not match its manifest; it changed while it was sent, or is damaged")
