"""Client calls for stored data: fetching public corpora, and reading, saving, removing and pruning artifacts."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from phrasemill.client.artifacts import ArtifactCalls, in_no_store
from phrasemill.client.stubs import ArtifactServiceStub
from phrasemill.core import corpus, scratch
from phrasemill.core.errors import InvalidInput, NotFound, explained_imports
from phrasemill.core.readers.formats import check_output
from phrasemill.v1 import artifacts_pb2 as pb
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.jobs_pb2 import Job, Progress

if TYPE_CHECKING:
    import polars as pl

_FRAME_ROWS = 2**17


class DataCalls(ArtifactCalls):
    @explained_imports()
    def save_corpus(self, artifact: str | Artifact, path: str | Path) -> None:
        """Write a corpus, whole or not at all, as .txt, .tsv, .csv, .jsonl (each also with .gz) or .parquet."""
        from phrasemill.core.readers.writing import save

        check_output(path)
        with self.opened(artifact) as folder:
            if not (rows := folder / "rows.parquet").exists():
                raise InvalidInput("that artifact is not a corpus; see `phrasemill data list`", "NOT_A_CORPUS")
            save(rows, Path(path))

    def rows(self, artifact: Artifact) -> Iterator[list[str]]:
        """The rows of a corpus. A query is a row of one text."""
        with explained_imports(), self.opened(artifact) as folder:
            for batch in corpus.read_groups(folder / corpus.FILE):
                yield from batch

    def frames(self, artifact: Artifact) -> Iterator["pl.DataFrame"]:
        """The rows of a corpus with all their columns, a part at a time."""
        with explained_imports(), self.opened(artifact) as folder:
            import polars as pl
            import pyarrow.parquet as pq

            with pq.ParquetFile(folder / corpus.FILE) as file:
                yield from map(pl.DataFrame, file.iter_batches(_FRAME_ROWS))

    def fetch(self, name: str, url: str | None = None) -> list[Artifact]:
        """Download a public corpus here, from `url` if it is given, and put each of its files in the store."""
        from phrasemill.client import catalog

        def report(done: int, total: int) -> None:
            self.on_progress(Job(id=name, step="fetch", progress=Progress(done=done, total=total, unit="bytes")))

        with scratch.download() as folder:
            files = catalog.download(catalog.find(name), url, folder, report)
            return [self.upload("cleaning", "file", [file]) for file in files]

    def check_removal(self, artifact_id: str) -> list[str]:
        """Fail as `remove` would, or return a service for each store that has the artifact."""
        holders = []
        for service in self.store_holders():
            with suppress(NotFound):
                self.stub(service, ArtifactServiceStub).CheckDeletion(pb.CheckDeletionRequest(id=artifact_id))
                holders.append(service)
        if not holders:
            raise in_no_store(artifact_id)
        return holders

    def remove(self, artifact_id: str) -> None:
        """Delete an artifact from every store that this client reaches.

        A model that has a name, an entry of a privacy ledger, and what running work needs are refused.
        """
        for service in self.check_removal(artifact_id):
            with suppress(NotFound):  # Services may share a store.
                self.stub(service, ArtifactServiceStub).DeleteArtifact(pb.DeleteArtifactRequest(id=artifact_id))

    def prune_artifacts(
        self, kinds: Sequence[str], days: float, *, dry_run: bool = False
    ) -> list[pb.PruneArtifactsResponse]:
        """Delete artifacts of these kinds that are over `days` old from every store, and say what became of each."""
        request = pb.PruneArtifactsRequest(kinds=kinds, days=days, dry_run=dry_run)
        stubs = (self.stub(service, ArtifactServiceStub) for service in self.store_holders())
        # Services that share a store each report the same artifact.
        found = {(each.artifact.id, each.kept_because): each for stub in stubs for each in stub.PruneArtifacts(request)}
        return list(found.values())

    def erase_ledger(self, ledger: str) -> list[str]:
        """Delete a privacy ledger from the training service's store, and return the ids of its entries."""
        erased = self.stub("training", ArtifactServiceStub).EraseLedger(pb.EraseLedgerRequest(ledger=ledger)).entries
        if not erased:
            raise NotFound(
                f"there is no ledger {ledger!r}; see `phrasemill data list --kind spending`", "NO_SUCH_LEDGER"
            )
        return list(erased)
