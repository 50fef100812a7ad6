"""What `phrasemill data` does: fetching public corpora, and listing, saving and removing artifacts."""

import tempfile
from contextlib import suppress
from pathlib import Path

from phrasemill.client.artifacts import ArtifactCalls
from phrasemill.client.stubs import ArtifactServiceStub
from phrasemill.core import settings
from phrasemill.core.errors import InvalidInput, NotFound, explained_imports
from phrasemill.core.names import check_unnamed
from phrasemill.core.readers.formats import check_output
from phrasemill.v1.artifacts_pb2 import Artifact, DeleteArtifactRequest, ListArtifactsRequest
from phrasemill.v1.jobs_pb2 import Job, Progress


class DataCalls(ArtifactCalls):
    @staticmethod
    def check_corpus_path(path: str | Path) -> None:
        """Refuse a path that `save_corpus` cannot write. Call it before long work."""
        check_output(path)

    @explained_imports()
    def save_corpus(self, artifact: str | Artifact, path: str | Path) -> None:
        """Write a corpus, whole or not at all, as .txt, .tsv, .csv, .jsonl (each also with .gz) or .parquet."""
        from phrasemill.core.readers.writing import save

        check_output(path)
        with self.opened(artifact) as folder:
            if not (rows := folder / "rows.parquet").exists():
                raise InvalidInput("that artifact is not a corpus; see `phrasemill data list`", "NOT_A_CORPUS")
            save(rows, Path(path))

    def fetch(self, name: str, url: str | None = None) -> list[Artifact]:
        """Download a public corpus here, from `url` if it is given, and put each of its files in the store."""
        from phrasemill.client import catalog

        def report(done: int, total: int) -> None:
            self.on_progress(Job(id=name, step="fetch", progress=Progress(done=done, total=total, unit="bytes")))

        with tempfile.TemporaryDirectory(dir=settings.home("downloads")) as folder:
            files = catalog.download(catalog.find(name), url, Path(folder), report)
            return [self.upload("cleaning", "file", [file]) for file in files]

    def artifacts(self, kind: str | None = None) -> list[Artifact]:
        """The artifacts of every store that this client reaches, newest first."""
        stubs = (self.stub(service, ArtifactServiceStub) for service in self.store_holders())
        listed = (each.artifact for stub in stubs for each in stub.ListArtifacts(ListArtifactsRequest(kind=kind)))
        distinct = {artifact.id: artifact for artifact in listed}.values()
        return sorted(distinct, key=lambda artifact: -artifact.create_time.ToNanoseconds())

    def remove(self, artifact_id: str) -> None:
        """Delete an artifact from every store that this client reaches. A model that has a name is refused."""
        self.locate(artifact_id)
        check_unnamed(artifact_id, self.names_in_every_store())
        for service in self.store_holders():
            with suppress(NotFound):
                self.stub(service, ArtifactServiceStub).DeleteArtifact(DeleteArtifactRequest(id=artifact_id))
