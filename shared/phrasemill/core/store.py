"""The artifact store: immutable folders of files, named by their content and published atomically."""

import hashlib
import logging
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from google.protobuf import json_format
from google.protobuf.message import Message

from phrasemill.core import integrity, scratch, settings
from phrasemill.core.errors import Damaged, InvalidInput, NotFound, PhrasemillError, check_version
from phrasemill.core.options import shareable, to_dict
from phrasemill.v1.artifacts_pb2 import Artifact, ArtifactFile

FORMAT_VERSION = 1
DRAFT = "draft-"
LOG = "log"
USERS_FILES = ("file", LOG)
"""The kinds that are a user's file as it was given. A `log` is a copy that stays only while a command needs it."""
_MANIFEST = "manifest.json"
_DAMAGE_MARK = "damaged"  # An object in a bucket, beside the manifest of an artifact whose download failed its hash.
_KIND = "[a-z_]{1,32}"
_ID = re.compile(_KIND + "-[0-9a-f]{24}")
_log = logging.getLogger(__name__)


def is_artifact_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def ids_in(message: Message) -> list[str]:
    """The artifact ids that a request or a result names, at any depth."""
    return re.findall(f'"({_ID.pattern})"', str(message))


def check_kind(kind: str) -> None:
    if not re.fullmatch(_KIND, kind):
        raise InvalidInput(f"{kind[:80]!r} is not a kind of artifact; use lower-case letters")


def describe(kind: str, files: Iterable[Path]) -> Artifact:
    """The manifest that `files` would have as an artifact. Equal names and contents give an equal id."""
    return identified(kind, map(integrity.hashed, files))


def identified(kind: str, files: Iterable[ArtifactFile]) -> Artifact:
    check_kind(kind)
    artifact = Artifact(kind=kind, format_version=FORMAT_VERSION, files=sorted(files, key=lambda file: file.name))
    listing = "".join(f"{file.name}\0{file.sha256}\0" for file in artifact.files)
    artifact.id = f"{kind}-{hashlib.sha256(listing.encode()).hexdigest()[:24]}"
    return artifact


class HashedFiles:
    """Local files with the manifest that they would have, for those who need the id before they add the files."""

    def __init__(self, kind: str, files: Sequence[Path]) -> None:
        self.versions = {path: integrity.version(path) for path in files}
        self.artifact = describe(kind, files)


def file_in(folder: Path, name: str) -> Path:
    """`folder / name`, for a name that came from another machine and must not lead elsewhere."""
    if name in ("", ".", "..") or len(name.encode()) > 255 or re.search(r"[/\\\0]", name):
        raise InvalidInput(f"{name[:80]!r} is not a plain file name")
    return folder / name


def _damaged(artifact_id: str, fault: str) -> Damaged:
    return Damaged(
        f"{artifact_id} is damaged in the store ({fault}); repeat the command that made it, which makes it again"
    )


def _sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


class Store:
    """Holds `artifacts/ID/files/*`, `artifacts/ID/manifest.json` and unfinished `work/`, in a folder or a bucket.

    The default is PHRASEMILL_STORE, or a folder under the home. With a bucket, the bucket decides what exists, and
    `root` is then this machine's cache of it: `cache`, or a folder under the home.
    """

    def __init__(self, root: str | Path | None = None, cache: str | Path | None = None) -> None:
        self.uri = str(root or os.environ.get("PHRASEMILL_STORE") or settings.home("store"))
        """Opens the same store in another process."""
        self.bucket = None
        if "://" in self.uri:
            from phrasemill.core.bucket import Bucket

            self.uri = self.uri.rstrip("/")
            self.bucket = Bucket(self.uri)
            lasting = settings.home("buckets") / hashlib.sha256(self.uri.encode()).hexdigest()[:16]
            self.root = Path(cache or lasting)
        else:
            self.root = lasting = Path(self.uri).expanduser().absolute()
            self.uri = str(self.root)
        self.curves = lasting / "tensorboard"
        """This machine's folder for trainings' curves. It outlasts a `cache`."""
        self._artifacts = settings.private_folder(settings.private_folder(self.root) / "artifacts")
        self._work = settings.private_folder(self.root / "work")

    def workspace(self, name: str) -> Path:
        """A local folder for unfinished work that outlives its process.

        One that is named for an artifact holds what was derived from it, and is deleted with it.
        """
        return settings.private_folder(self._work / name)

    def push(self, path: Path) -> None:
        """Publish a file under `root` to the other machines. They see all of it or none."""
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
        with scratch.folder(self._work, DRAFT) as folder:
            yield settings.private_folder(folder / "artifact" / "files")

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
        """Turn a draft's files into an artifact. If the store has the same files intact, they stay as they are.

        `hashed` lists them all, if they were hashed as they were written.
        """
        artifact = identified(kind, hashed or map(integrity.hashed, draft.iterdir()))
        artifact.inputs.extend(inputs)
        artifact.counts.update(counts or {})
        if options is not None:
            artifact.options.update(to_dict(shareable(options)))
        return self._publish(draft, artifact)

    def add(self, kind: str, files: Sequence[Path]) -> Artifact:
        """Copy local files in as an artifact, unless the store has them intact."""
        return self.add_hashed(HashedFiles(kind, files))

    def add_hashed(self, hashed: HashedFiles) -> Artifact:
        if self.is_intact(hashed.artifact.id):
            return self.get(hashed.artifact.id)
        with self.draft() as draft:
            for path, version in hashed.versions.items():
                shutil.copyfile(path, draft / path.name)
                if integrity.version(path) != version:
                    raise InvalidInput(f"{path} changed while it was read; try again when it is complete")
            return self._publish(draft, identified(hashed.artifact.kind, hashed.artifact.files))

    def _publish(self, draft: Path, artifact: Artifact) -> Artifact:
        artifact.create_time.GetCurrentTime()
        manifest = draft.parent / _MANIFEST
        manifest.write_text(json_format.MessageToJson(artifact, preserving_proto_field_name=True), encoding="utf-8")
        was_damaged = artifact.id in self and not self.is_intact(artifact.id)
        if was_damaged:
            _log.warning(f"{artifact.id} was damaged in the store, and is made again")
        if self.bucket and (was_damaged or artifact.id not in self):
            for path in (*draft.iterdir(), manifest):  # The manifest goes last: without it, there is no artifact.
                self.bucket.put(f"artifacts/{artifact.id}/{path.relative_to(draft.parent).as_posix()}", path)
            self.bucket.remove(f"artifacts/{artifact.id}/{_DAMAGE_MARK}")
        self._keep(draft, artifact, replace=was_damaged)
        return self.get(artifact.id)

    def __contains__(self, artifact_id: str) -> bool:
        """Whether there is such an artifact, intact or not."""
        return self._manifest(artifact_id) is not None

    def get(self, artifact_id: str, *kinds: str) -> Artifact:
        """The manifest of an artifact, which must be of one of `kinds` if any are given. Its files are not checked."""
        if (text := self._manifest(artifact_id)) is None:
            raise NotFound(f"the store has no artifact {artifact_id[:80]!r}; see `phrasemill data`", "NO_SUCH_ARTIFACT")
        artifact = Artifact()
        with suppress(json_format.Error, UnicodeError):
            artifact = json_format.Parse(text, Artifact(), ignore_unknown_fields=True)
        check_version(artifact_id, artifact.format_version, FORMAT_VERSION)
        if (artifact.id, artifact.kind) != (artifact_id, artifact_id.partition("-")[0]) or not artifact.files:
            raise _damaged(artifact_id, "its manifest cannot be read")
        if kinds and artifact.kind not in kinds:
            raise InvalidInput(f"{artifact_id} is of kind {artifact.kind}; this needs {' or '.join(kinds)}")
        return artifact

    def verify(self, artifact_id: str, *kinds: str) -> Artifact:
        """As `get`, and check the files. Those in a bucket are not downloaded for it: `folder` checks their hashes."""
        artifact = self.get(artifact_id, *kinds)
        if self.bucket:
            fault = self._listed_fault(artifact)
        else:
            fault = integrity.fault(self._artifacts / artifact_id / "files", artifact.files)
        if fault:
            self.get(artifact_id)  # It may have been deleted meanwhile.
            raise _damaged(artifact_id, fault)
        return artifact

    def is_intact(self, artifact_id: str) -> bool:
        try:
            self.verify(artifact_id)
        except (NotFound, Damaged):
            return False
        return True

    def folder(self, artifact_id: str, *kinds: str) -> Path:
        """The local folder that holds an artifact's files, which match their hashes, to be read only."""
        if not self.bucket:
            return self._artifacts / self.verify(artifact_id, *kinds).id / "files"
        artifact, folder = self.get(artifact_id, *kinds), self._artifacts / artifact_id / "files"
        if integrity.fault(folder, artifact.files):
            with self.draft() as draft:
                for file in artifact.files:
                    self.bucket.fetch(f"artifacts/{artifact_id}/files/{file.name}", file_in(draft, file.name))
                if fault := integrity.fault(draft, artifact.files):
                    with suppress(PhrasemillError):  # So that whoever made it makes it again.
                        self.bucket.create(f"artifacts/{artifact_id}/{_DAMAGE_MARK}", b"")
                    raise _damaged(artifact_id, fault)
                self._keep(draft, artifact)
        os.utime(folder)  # Pruning spares the copies that are in use.
        return folder

    def ids(self, kind: str = "") -> list[str]:
        """The id of every artifact of a kind, or of any. In a bucket, that includes uploads with no manifest yet."""
        if self.bucket:
            names = {key.split("/")[1] for key in self.bucket.under("artifacts")}
        else:
            names = {path.name for path in self._artifacts.iterdir()}
        return sorted(name for name in names if is_artifact_id(name) and kind in ("", name.partition("-")[0]))

    def __iter__(self) -> Iterator[Artifact]:
        """Every manifest. Its `damage` says what is wrong, as far as that shows without reading the files."""
        for name in self.ids():
            try:
                artifact = self.get(name)
            except NotFound:
                continue
            except Damaged:
                yield Artifact(id=name, kind=name.partition("-")[0], damage="its manifest cannot be read")
                continue
            if fault := self._listed_fault(artifact):
                artifact.damage = fault
            yield artifact

    def delete(self, artifact_id: str) -> None:
        """Remove whatever there is of an artifact. The artifact service decides what users may delete."""
        if not is_artifact_id(artifact_id):
            raise ValueError(f"{artifact_id!r} is not an artifact's id")
        folder = self._artifacts / artifact_id
        if self.bucket:
            self.bucket.remove(self._key(folder / _MANIFEST))
        self._discard(folder)
        self.drop(folder)
        self.drop(self._work / artifact_id)

    def read_unchecked(self, artifact_id: str, name: str) -> bytes | None:
        """A small file below an artifact's folder as it is now, or None if it is missing."""
        return self.read_record(f"artifacts/{artifact_id}/{name}") if is_artifact_id(artifact_id) else None

    def read_record(self, key: str) -> bytes | None:
        """A small file by its path below the store, or None if it is missing."""
        if self.bucket:
            return self.bucket.read(key)
        try:
            return (self.root / key).read_bytes()
        except FileNotFoundError:
            return None

    def create_record(self, key: str, content: bytes) -> bool:
        """Write a small file whole, unless it exists. Of several writers at once, one succeeds."""
        if self.bucket:
            return self.bucket.create(key, content)
        settings.private_folder((path := self.root / key).parent)
        with self.draft() as draft, (draft / "record").open("wb", buffering=0) as file:
            file.write(content)
            os.fsync(file.fileno())
            try:
                os.link(file.name, path)  # Unlike a rename, it fails if another writer came first.
            except FileExistsError:
                return False
        return True

    def _key(self, path: Path) -> str:
        if self.root not in path.parents or ".." in path.relative_to(self.root).parts:
            raise ValueError(f"{path} is not under {self.root}")
        return path.relative_to(self.root).as_posix()

    def _manifest(self, artifact_id: str) -> bytes | None:
        text = self.read_unchecked(artifact_id, _MANIFEST)
        is_local = not self.bucket and is_artifact_id(artifact_id)
        if text is None and is_local and (self._artifacts / artifact_id).is_dir():
            # The folder arrived whole: just now, or it has lost its manifest since.
            return self.read_unchecked(artifact_id, _MANIFEST) or b""
        return text

    def _listed_fault(self, artifact: Artifact) -> str | None:
        """The damage that a listing of the artifact's folder shows."""
        if not self.bucket:
            sizes = integrity.sizes_in(self._artifacts / artifact.id / "files", artifact.files)
            return integrity.size_fault(sizes, artifact.files)
        found = self.bucket.under(key := f"artifacts/{artifact.id}")
        sizes = {name.removeprefix(f"{key}/files/"): size for name, (size, _) in found.items()}
        marked = "a file does not match its hash" if f"{key}/{_DAMAGE_MARK}" in found else None
        return integrity.size_fault(sizes, artifact.files) or marked

    def _keep(self, draft: Path, artifact: Artifact, *, replace: bool = False) -> None:
        """Move a finished draft into its place, in one step. A copy that is there stays, unless it is damaged."""
        for path in draft.parent.rglob("*"):
            if path.is_file():
                _sync(path)
        integrity.stamp(draft, artifact.files)
        place = self._artifacts / artifact.id
        if place.exists() and (replace or integrity.fault(place / "files", artifact.files)):
            self._discard(place)
        try:
            draft.parent.rename(place)
        except OSError:
            if not place.is_dir():
                raise

    def _discard(self, folder: Path) -> None:
        """Remove a local folder, renaming it first so that no reader sees it half removed."""
        with self.draft() as trash, suppress(FileNotFoundError):
            folder.rename(trash)
