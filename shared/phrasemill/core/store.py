"""The artifact store: immutable folders of files, named by their content and published atomically."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from google.protobuf import json_format
from google.protobuf.message import Message

from phrasemill.core import settings
from phrasemill.core.errors import CannotProceed, InvalidInput, NotFound
from phrasemill.core.options import to_dict
from phrasemill.v1.artifacts_pb2 import Artifact, ArtifactFile

FORMAT_VERSION = 1
_ID = re.compile(r"[a-z_]{1,32}-[0-9a-f]{24}")


def is_artifact_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def describe(kind: str, files: Iterable[Path]) -> Artifact:
    """The manifest that `files` would have as an artifact. Equal names and contents give an equal id."""
    artifact = Artifact(kind=kind, format_version=FORMAT_VERSION)
    for path in sorted(files, key=lambda path: path.name):
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            artifact.files.append(ArtifactFile(name=path.name, size=file.tell(), sha256=digest))
    listing = "".join(f"{file.name}\0{file.sha256}\0" for file in artifact.files)
    artifact.id = f"{kind}-{hashlib.sha256(listing.encode()).hexdigest()[:24]}"
    if not is_artifact_id(artifact.id):
        raise InvalidInput(f"{kind!r} is not a kind of artifact; use lower-case letters")
    return artifact


def file_in(folder: Path, name: str) -> Path:
    """`folder / name`, for a name that came from another machine and must not lead elsewhere."""
    if name in ("", ".", "..") or len(name.encode()) > 255 or re.search(r"[/\\\0]", name):
        raise InvalidInput(f"{name[:80]!r} is not a plain file name")
    return folder / name


class Store:
    """Holds `artifacts/ID/manifest.json` and `artifacts/ID/files/*` under PHRASEMILL_STORE, or under the home."""

    def __init__(self, root: str | Path | None = None) -> None:
        root = root or os.environ.get("PHRASEMILL_STORE") or settings.home("store")
        if "://" in str(root):
            raise InvalidInput(f"the store must be a folder, not {root}; set PHRASEMILL_STORE to a path")
        self.root = Path(root).expanduser().absolute()
        self._artifacts = settings.private_folder(self.root / "artifacts")
        self._work = settings.private_folder(self.root / "work")

    def workspace(self, name: str) -> Path:
        """A folder for unfinished work that outlives its process, on the same disk as the artifacts.

        One that is named for an artifact holds what was derived from it, and is deleted with it.
        """
        return settings.private_folder(self._work / name)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder to fill and `publish`. Whatever is not published is removed."""
        with tempfile.TemporaryDirectory(prefix="draft-", dir=self._work) as folder:
            yield settings.private_folder(Path(folder) / "files")

    def publish(
        self,
        draft: Path,
        kind: str,
        *,
        inputs: Iterable[str] = (),
        options: Message | None = None,
        counts: Mapping[str, int] | None = None,
    ) -> Artifact:
        """Turn a draft's files into an artifact. If the store has the same files already, they stay as they are."""
        artifact = describe(kind, draft.iterdir())
        artifact.inputs.extend(inputs)
        artifact.counts.update(counts or {})
        artifact.create_time.GetCurrentTime()
        if options is not None:
            artifact.options.update(to_dict(options))
        manifest = draft.parent / "manifest.json"
        manifest.write_text(json_format.MessageToJson(artifact, preserving_proto_field_name=True), encoding="utf-8")
        for path in (*draft.iterdir(), manifest):
            with path.open("rb") as file:
                os.fsync(file.fileno())
        try:
            draft.parent.rename(self._artifacts / artifact.id)
        except OSError:
            if artifact.id not in self:
                raise
        return self.get(artifact.id)

    def __contains__(self, artifact_id: str) -> bool:
        return is_artifact_id(artifact_id) and (self._artifacts / artifact_id).is_dir()

    def get(self, artifact_id: str, *kinds: str) -> Artifact:
        """The manifest of an artifact, which must be of one of `kinds` if any are given."""
        if artifact_id not in self:
            raise NotFound(f"the store has no artifact {artifact_id[:80]!r}; see `phrasemill data`", "NO_SUCH_ARTIFACT")
        text = (self._artifacts / artifact_id / "manifest.json").read_text(encoding="utf-8")
        artifact = json_format.Parse(text, Artifact(), ignore_unknown_fields=True)
        if artifact.format_version > FORMAT_VERSION:
            raise CannotProceed(f"{artifact_id} was written by a newer Phrasemill; upgrade to open it", "NEWER_FORMAT")
        if kinds and artifact.kind not in kinds:
            raise InvalidInput(f"{artifact_id} is of kind {artifact.kind}; this needs {' or '.join(kinds)}")
        return artifact

    def folder(self, artifact_id: str, *kinds: str) -> Path:
        """The local folder that holds an artifact's files, to be read only."""
        return self._artifacts / self.get(artifact_id, *kinds).id / "files"

    def __iter__(self) -> Iterator[Artifact]:
        return (self.get(path.name) for path in sorted(self._artifacts.iterdir()) if path.name in self)

    def delete(self, artifact_id: str) -> None:
        with self.draft() as trash:
            shutil.move(self.folder(artifact_id).parent, trash)
            shutil.move(self.workspace(artifact_id), trash / "derived")
