"""The artifact store: immutable folders of files, named by their content and published atomically."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from google.protobuf import json_format
from google.protobuf.message import Message

from phrasemill.core import settings
from phrasemill.core.errors import CannotProceed, InvalidInput, NotFound, check_version
from phrasemill.core.options import shareable, to_dict
from phrasemill.v1.artifacts_pb2 import Artifact, ArtifactFile

FORMAT_VERSION = 1
DRAFT_LOCK = "in-use"
_SMALL_BYTES = 2**28
_MANIFEST = "manifest.json"
_KIND = "[a-z_]{1,32}"
_ID = re.compile(_KIND + "-[0-9a-f]{24}")


def is_artifact_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def check_kind(kind: str) -> None:
    if not re.fullmatch(_KIND, kind):
        raise InvalidInput(f"{kind[:80]!r} is not a kind of artifact; use lower-case letters")


def describe(kind: str, files: Iterable[Path]) -> Artifact:
    """The manifest that `files` would have as an artifact. Equal names and contents give an equal id."""
    return _identified(kind, map(_hashed, files))


def _hashed(path: Path) -> ArtifactFile:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while data := file.read(2**21):  # `file_digest` takes less at a time, and so waits for other threads more.
            digest.update(data)
        return ArtifactFile(name=path.name, size=file.tell(), sha256=digest.hexdigest())


def _identified(kind: str, files: Iterable[ArtifactFile]) -> Artifact:
    check_kind(kind)
    artifact = Artifact(kind=kind, format_version=FORMAT_VERSION, files=sorted(files, key=lambda file: file.name))
    listing = "".join(f"{file.name}\0{file.sha256}\0" for file in artifact.files)
    artifact.id = f"{kind}-{hashlib.sha256(listing.encode()).hexdigest()[:24]}"
    return artifact


def file_in(folder: Path, name: str) -> Path:
    """`folder / name`, for a name that came from another machine and must not lead elsewhere."""
    if name in ("", ".", "..") or len(name.encode()) > 255 or re.search(r"[/\\\0]", name):
        raise InvalidInput(f"{name[:80]!r} is not a plain file name")
    return folder / name


def _version(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


def _sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


class Store:
    """Holds `artifacts/ID/files/*`, `artifacts/ID/manifest.json` and unfinished `work/`, in a folder or a bucket.

    The default is PHRASEMILL_STORE, or a folder under the home. A bucket has the last word on what exists, and
    `root` is then this machine's cache of it.
    """

    def __init__(self, root: str | Path | None = None) -> None:
        self.uri = str(root or os.environ.get("PHRASEMILL_STORE") or settings.home("store"))
        """Opens the same store in another process."""
        self.bucket = None
        if "://" in self.uri:
            from phrasemill.core.bucket import Bucket

            self.uri = self.uri.rstrip("/")
            self.bucket = Bucket(self.uri)
            self.root = settings.home("buckets") / hashlib.sha256(self.uri.encode()).hexdigest()[:16]
        else:
            self.root = Path(self.uri).expanduser().absolute()
            self.uri = str(self.root)
        self._artifacts = settings.private_folder(settings.private_folder(self.root) / "artifacts")
        self._work = settings.private_folder(self.root / "work")

    def workspace(self, name: str) -> Path:
        """A local folder for unfinished work that outlives its process.

        One that is named for an artifact holds what was derived from it, and is deleted with it.
        """
        return settings.private_folder(self._work / name)

    def push(self, path: Path) -> None:
        """Share a file under `root` with the other machines. They see all of it or none."""
        if self.bucket:
            self.bucket.put(self._key(path), path)

    def pull(self, path: Path) -> bool:
        """Refresh a file under `root` from what was pushed last. If nothing was, leave it and return False."""
        return self.bucket.fetch(self._key(path), path) if self.bucket else path.exists()

    def drop(self, path: Path) -> None:
        """Remove a file or a folder under `root`, and what was pushed of it."""
        key = self._key(path)
        if self.bucket:
            self.bucket.remove(key)
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder to fill and `publish`. Whatever is not published is removed."""
        from filelock import FileLock

        with tempfile.TemporaryDirectory(prefix="draft-", dir=self._work) as folder, FileLock(Path(folder, DRAFT_LOCK)):
            yield settings.private_folder(Path(folder, "artifact", "files"))

    def publish(
        self,
        draft: Path,
        kind: str,
        *,
        inputs: Iterable[str] = (),
        options: Message | None = None,
        counts: Mapping[str, int] | None = None,
        hashed: Sequence[ArtifactFile] = (),
    ) -> Artifact:
        """Turn a draft's files into an artifact. If the store has the same files already, they stay as they are.

        `hashed` lists them all, if they were hashed as they were written.
        """
        artifact = _identified(kind, hashed or map(_hashed, draft.iterdir()))
        artifact.inputs.extend(inputs)
        artifact.counts.update(counts or {})
        if options is not None:
            artifact.options.update(to_dict(shareable(options)))
        return self._publish(draft, artifact)

    def add(self, kind: str, files: Sequence[Path]) -> Artifact:
        """Copy local files in as an artifact, unless the store has them."""
        check_kind(kind)
        before = [_version(path) for path in files]
        artifact = None if self._is_small_and_new(kind, files) else describe(kind, files)
        if artifact and artifact.id in self:
            return self.get(artifact.id)
        with self.draft() as draft, ThreadPoolExecutor(1) as pool:
            hashing = pool.submit(lambda: artifact or describe(kind, files))
            for path in files:
                shutil.copyfile(path, draft / path.name)
                _sync(draft / path.name)
            described = hashing.result()
            for path, version in zip(files, before, strict=True):
                if _version(path) != version:
                    raise InvalidInput(f"{path} changed while it was read; try again when it is complete")
            return self._publish(draft, described)

    def _is_small_and_new(self, kind: str, files: Sequence[Path]) -> bool:
        """Whether no artifact has files of these names and sizes. They are then hashed while they are copied.

        Only small ones are, since an interrupt has to wait for the hash.
        """
        sizes = {path.name: path.stat().st_size for path in files}
        if self.bucket or sum(sizes.values()) > _SMALL_BYTES:
            return False
        for folder in self._artifacts.glob(f"{kind}-*"):
            with suppress(OSError):
                if all((folder / "files" / name).stat().st_size == size for name, size in sizes.items()):
                    return False
        return True

    def _publish(self, draft: Path, artifact: Artifact) -> Artifact:
        artifact.create_time.GetCurrentTime()
        manifest = draft.parent / _MANIFEST
        manifest.write_text(json_format.MessageToJson(artifact, preserving_proto_field_name=True), encoding="utf-8")
        if self.bucket and artifact.id not in self:
            for path in (*draft.iterdir(), manifest):  # The manifest goes last: without it, there is no artifact.
                self.bucket.put(f"artifacts/{artifact.id}/{path.relative_to(draft.parent).as_posix()}", path)
        self._keep(draft, artifact.id)
        return self.get(artifact.id)

    def __contains__(self, artifact_id: str) -> bool:
        return self._manifest(artifact_id) is not None

    def get(self, artifact_id: str, *kinds: str) -> Artifact:
        """The manifest of an artifact, which must be of one of `kinds` if any are given."""
        if (text := self._manifest(artifact_id)) is None:
            raise NotFound(f"the store has no artifact {artifact_id[:80]!r}; see `phrasemill data`", "NO_SUCH_ARTIFACT")
        artifact = json_format.Parse(text, Artifact(), ignore_unknown_fields=True)
        check_version(artifact_id, artifact.format_version, FORMAT_VERSION)
        if kinds and artifact.kind not in kinds:
            raise InvalidInput(f"{artifact_id} is of kind {artifact.kind}; this needs {' or '.join(kinds)}")
        return artifact

    def folder(self, artifact_id: str, *kinds: str) -> Path:
        """The local folder that holds an artifact's files, to be read only."""
        artifact, folder = self.get(artifact_id, *kinds), self._artifacts / artifact_id / "files"
        if self.bucket and not folder.exists():
            with self.draft() as draft:
                for file in artifact.files:
                    self.bucket.fetch(f"artifacts/{artifact_id}/files/{file.name}", file_in(draft, file.name))
                if describe(artifact.kind, draft.iterdir()).id != artifact_id:
                    raise CannotProceed(
                        f"{artifact_id} is damaged in {self.uri}; delete it and make it again", "DAMAGED_ARTIFACT"
                    )
                self._keep(draft, artifact_id)
        elif self.bucket:
            os.utime(folder)  # Pruning spares the copies that are in use.
        return folder

    def __iter__(self) -> Iterator[Artifact]:
        if self.bucket:
            names = {key.split("/")[1] for key in self.bucket.under("artifacts")}
        else:
            names = {path.name for path in self._artifacts.iterdir()}
        for name in sorted(names):
            with suppress(NotFound):
                yield self.get(name)

    def delete(self, artifact_id: str) -> None:
        folder = self._artifacts / self.get(artifact_id).id
        if self.bucket:
            self.bucket.remove(self._key(folder / _MANIFEST))
        with self.draft() as trash, suppress(FileNotFoundError):
            folder.rename(trash)
        self.drop(folder)
        self.drop(self._work / artifact_id)

    def _key(self, path: Path) -> str:
        if self.root not in path.parents or ".." in path.relative_to(self.root).parts:
            raise ValueError(f"{path} is not under {self.root}")
        return path.relative_to(self.root).as_posix()

    def _manifest(self, artifact_id: str) -> bytes | None:
        if not is_artifact_id(artifact_id):
            return None
        if self.bucket:
            return self.bucket.read(f"artifacts/{artifact_id}/{_MANIFEST}")
        try:
            return (self._artifacts / artifact_id / _MANIFEST).read_bytes()
        except FileNotFoundError:
            return None

    def _keep(self, draft: Path, artifact_id: str) -> None:
        """Move a finished draft into its place, in one step."""
        for path in draft.parent.rglob("*"):
            if path.is_file():
                _sync(path)
        try:
            draft.parent.rename(self._artifacts / artifact_id)
        except OSError:
            if not (self._artifacts / artifact_id).is_dir():
                raise
