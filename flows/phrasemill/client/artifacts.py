"""Client calls that upload files and artifacts to the service that needs them, and download results."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from phrasemill.client import model_folders, own_files, wiring
from phrasemill.client.connection import Connection
from phrasemill.client.stubs import ArtifactServiceStub
from phrasemill.core import integrity, outputs, scratch, store
from phrasemill.core.errors import (
    CannotProceed,
    Damaged,
    InvalidInput,
    NotFound,
    PermissionDenied,
    Unauthenticated,
    Unimplemented,
    explained_file_errors,
)
from phrasemill.rpc import transfer
from phrasemill.v1 import artifacts_pb2 as pb

Source = str | Path | pb.Artifact
"""A local path, an artifact's id, or an artifact."""


def is_local(source: str | Path) -> bool:
    """Whether it names a file, and not an artifact."""
    return not store.is_artifact_id(str(source)) or Path(source).exists()


def check_source(source: str | Path) -> None:
    """Refuse a file that is missing, unreadable or empty."""
    path = Path(source)
    if not is_local(source):
        return
    if path.exists() and not path.is_file():
        raise InvalidInput(f"{path} is not a regular file; name a file", "BAD_FILE")
    with explained_file_errors(), path.open("rb") as file:
        if not file.read(1):
            raise InvalidInput(f"{path} is empty; name a file that has rows", "EMPTY_FILE")


def in_no_store(artifact_id: str) -> NotFound:
    return NotFound(f"no store has an artifact {artifact_id!r}; see `phrasemill data`", "NO_SUCH_ARTIFACT")


class ArtifactCalls(Connection):
    def provide(self, service: str, source: Source) -> str:
        """Make sure that the store of `service` has `source`, and return its id there.

        A file is uploaded unless the store has the same one. An artifact is copied from another service if
        the two do not share a store. Either replaces a copy that is damaged.
        """
        if isinstance(source, pb.Artifact):
            if source.kind == store.LOG:  # `WorkingCopies` uploads it, if its job is still to do.
                return source.id
            source = source.id
        elif is_local(source):
            check_source(source)
            return self.upload(service, "file", [Path(source)]).id
        try:
            artifact = self._intact(service, str(source))
        except PermissionDenied:  # A token that does not open the store may still use what is in it.
            return str(source)
        if artifact is None:
            intact = (each for each in self.store_holders() if self._intact(each, str(source)))
            holder = next(intact, None) or self.locate(str(source))[0]
            artifact = self._get(holder, str(source), verify=True)
            artifact = self._send(service, artifact, self._chunks(holder, artifact))
        return artifact.id

    @explained_file_errors()
    def upload(self, service: str, kind: str, files: list[Path]) -> pb.Artifact:
        return self.upload_hashed(service, store.HashedFiles(kind, files))

    @explained_file_errors()
    def upload_hashed(self, service: str, hashed: store.HashedFiles) -> pb.Artifact:
        if self.addresses[service] is None:  # Quicker than a stream, which is hashed at both ends.
            return store.Store().add_hashed(hashed)
        manifest, files = hashed.artifact, list(hashed.versions)
        return self._intact(service, manifest.id) or self._send(service, manifest, transfer.to_chunks(files))

    def locate(self, artifact_id: str) -> tuple[str, pb.Artifact]:
        """A service whose store has the artifact, and its manifest."""
        for service in self.store_holders():
            with suppress(NotFound):
                return service, self._get(service, artifact_id)
        raise in_no_store(artifact_id)

    def download(self, artifact: str | pb.Artifact, folder: str | Path) -> None:
        """Write an artifact's files into `folder`. They replace earlier outputs, and none of the user's own files."""
        service, manifest = self.locate(artifact if isinstance(artifact, str) else artifact.id)
        if manifest.kind == "model":
            with model_folders.replacing(Path(folder)) as draft:
                transfer.write_chunks(self._chunks(service, manifest), manifest, draft)
            return
        with outputs.atomic_folder(Path(folder)) as draft:
            transfer.write_chunks(self._chunks(service, manifest), manifest, draft)
            targets = {Path(folder, file.name): file.sha256 for file in manifest.files}
            changed = (path for path in targets if path.is_file() and integrity.hashed(path).sha256 != targets[path])
            own_files.check_replaceable(self, changed)
            if manifest.kind not in store.USERS_FILES:  # That is a copy of the user's own.
                own_files.record(draft.iterdir())

    def artifacts(self, kind: str | None = None) -> list[pb.Artifact]:
        """The artifacts of every store that this client reaches, newest first."""
        stubs = (self.stub(service, ArtifactServiceStub) for service in self.store_holders())
        listed = (each.artifact for stub in stubs for each in stub.ListArtifacts(pb.ListArtifactsRequest(kind=kind)))
        distinct = {artifact.id: artifact for artifact in listed}.values()
        return sorted(distinct, key=lambda artifact: -artifact.create_time.ToNanoseconds())

    @contextmanager
    def opened(self, artifact: str | pb.Artifact) -> Iterator[Path]:
        """A private local folder with an artifact's files, to be read only, until the block ends."""
        service, manifest = self.locate(artifact if isinstance(artifact, str) else artifact.id)
        if self.addresses[service] is None:
            yield store.Store().folder(manifest.id)
            return
        with scratch.download() as folder:
            transfer.write_chunks(self._chunks(service, manifest), manifest, folder)
            yield folder

    def store_holders(self) -> Iterator[str]:
        """One service for each address that offers a store: the embedded one first, and evaluation last."""
        holders = {self.addresses[name] or "": name for name in reversed(wiring.SERVICES)}  # The first name wins.
        order = sorted(holders, key=lambda address: (holders[address] == "evaluation", address))
        return filter(self.offers_store, (holders[address] for address in order))

    def offers_store(self, service: str) -> bool:
        """Whether the service has a store and jobs for this client. Only an evaluation server may have neither."""
        try:
            if service == "evaluation":
                self.check_evaluation_store()
        except (Unimplemented, Unauthenticated, PermissionDenied):
            return False
        return True

    def check_evaluation_store(self) -> None:
        """Fail unless the evaluation service has a store that this client's token opens, as its jobs need."""
        try:
            with suppress(NotFound):
                self._get("evaluation", "none")
        except Unimplemented:
            raise Unimplemented(
                f"the evaluation server at {self.addresses['evaluation']} has no store, so it cannot evaluate corpora; "
                "set PHRASEMILL_EVALUATION_ADDRESS to one of this version that has PHRASEMILL_STORE, or unset it",
                "NO_STORE",
            ) from None

    def _get(self, service: str, artifact_id: str, *, verify: bool = False) -> pb.Artifact:
        request = pb.GetArtifactRequest(id=artifact_id, verify=verify)
        return self.stub(service, ArtifactServiceStub).GetArtifact(request).artifact

    def _intact(self, service: str, artifact_id: str) -> pb.Artifact | None:
        try:
            return self._get(service, artifact_id, verify=True)
        except (NotFound, CannotProceed) as error:
            if isinstance(error, CannotProceed) and error.reason != Damaged.REASON:
                raise
            return None

    def _chunks(self, service: str, artifact: pb.Artifact) -> Iterator[pb.Chunk]:
        parts = self.stub(service, ArtifactServiceStub).DownloadArtifact(pb.DownloadArtifactRequest(id=artifact.id))
        return (part.chunk for part in parts)

    def _send(self, service: str, manifest: pb.Artifact, chunks: Iterable[pb.Chunk]) -> pb.Artifact:
        parts = (pb.UploadArtifactRequest(chunk=chunk) for chunk in chunks)
        requests = itertools.chain([pb.UploadArtifactRequest(manifest=manifest)], parts)
        return self.stub(service, ArtifactServiceStub).UploadArtifact(requests).artifact
