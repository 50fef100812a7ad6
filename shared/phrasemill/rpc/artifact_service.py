"""The service through which callers put files into a server's store and take results out."""

import shutil
import time
from collections.abc import Iterator
from contextlib import suppress

from google.protobuf import json_format

from phrasemill.core import leases, pruning, spending
from phrasemill.core.errors import CannotProceed, Damaged, Exhausted, InvalidInput, NotFound, check_version
from phrasemill.core.names import Names, check_unnamed
from phrasemill.core.store import FORMAT_VERSION, check_kind, file_in
from phrasemill.rpc import transfer
from phrasemill.rpc.dispatch import Call, Service
from phrasemill.rpc.host import Host
from phrasemill.v1 import artifacts_pb2 as pb

MAX_UPLOAD_BYTES = 200 * 2**30
MAX_UPLOAD_FILES = 100
_MAX_MANIFEST_BYTES = 2**20


class ArtifactService(Service):
    descriptor = pb.DESCRIPTOR.services_by_name["ArtifactService"]

    def __init__(self, host: Host) -> None:
        self._host = host

    def get_artifact(self, request: pb.GetArtifactRequest, call: Call) -> pb.GetArtifactResponse:
        store = self._host.store
        return pb.GetArtifactResponse(artifact=(store.verify if request.verify else store.get)(request.id))

    def list_artifacts(self, request: pb.ListArtifactsRequest, call: Call) -> Iterator[pb.ListArtifactsResponse]:
        return (pb.ListArtifactsResponse(artifact=each) for each in self._host.store if request.kind in ("", each.kind))

    def delete_artifact(self, request: pb.DeleteArtifactRequest, call: Call) -> pb.DeleteArtifactResponse:
        self.check_deletion(pb.CheckDeletionRequest(id=request.id), call)
        self._host.store.delete(request.id)
        return pb.DeleteArtifactResponse()

    def check_deletion(self, request: pb.CheckDeletionRequest, call: Call) -> pb.CheckDeletionResponse:
        store, kind = self._host.store, request.id.partition("-")[0]
        with suppress(Damaged):
            store.get(request.id)
        if kind == spending.KIND:
            raise spending.refusal_to_delete(store, request.id)
        if kind == "model":
            check_unnamed(request.id, Names(store))
        if request.id in leases.leased(store):
            fix = "wait until it ends, or cancel it; see `phrasemill jobs`"
            raise CannotProceed(f"{request.id} is in use by a job or a run; {fix}", "ARTIFACT_IN_USE")
        return pb.CheckDeletionResponse()

    def prune_artifacts(self, request: pb.PruneArtifactsRequest, call: Call) -> Iterator[pb.PruneArtifactsResponse]:
        if spending.KIND in request.kinds:
            problem = "privacy ledgers are never pruned, as they keep runs in their budget"
            raise InvalidInput(f"{problem}; to erase one, run `phrasemill data erase-ledger NAME`", "LEDGER_ENTRY")
        store, cutoff = self._host.store, time.time() - request.days * pruning.DAY
        for artifact in (each for each in store if each.kind in request.kinds and each.create_time.seconds <= cutoff):
            try:
                self.check_deletion(pb.CheckDeletionRequest(id=artifact.id), call)
            except NotFound:  # Another caller has just deleted it.
                continue
            except CannotProceed as refusal:
                yield pb.PruneArtifactsResponse(artifact=artifact, kept_because=str(refusal))
                continue
            if not request.dry_run:
                store.delete(artifact.id)
            yield pb.PruneArtifactsResponse(artifact=artifact)

    def erase_ledger(self, request: pb.EraseLedgerRequest, call: Call) -> pb.EraseLedgerResponse:
        return pb.EraseLedgerResponse(entries=spending.erase(self._host.store, request.ledger))

    def upload_artifact(self, requests: Iterator[pb.UploadArtifactRequest], call: Call) -> pb.UploadArtifactResponse:
        manifest = next(requests, pb.UploadArtifactRequest()).manifest
        if not 0 < len(manifest.files) <= MAX_UPLOAD_FILES:
            raise InvalidInput(f"an upload starts with a manifest that lists 1 to {MAX_UPLOAD_FILES} files")
        if manifest.ByteSize() > _MAX_MANIFEST_BYTES:
            raise InvalidInput(f"a manifest holds at most {_MAX_MANIFEST_BYTES >> 20} MiB; shorten its options")
        check_kind(manifest.kind)
        check_version("the upload", manifest.format_version, FORMAT_VERSION)
        if (size := sum(max(file.size, 0) for file in manifest.files)) > MAX_UPLOAD_BYTES:
            raise InvalidInput(f"an upload holds at most {MAX_UPLOAD_BYTES >> 30} GiB; split it into several files")
        options = manifest.options if manifest.HasField("options") else None
        try:
            json_format.MessageToDict(manifest.options)
        except (ValueError, json_format.Error):
            raise InvalidInput("a manifest's options must be valid JSON, with no NaN or infinity") from None
        store = self._host.store
        if size > shutil.disk_usage(store.root).free:
            raise Exhausted(f"the store's disk has no room for {size:,} bytes; try `phrasemill prune`", "DISK_FULL")
        with store.draft() as draft:
            files = transfer.write_chunks((request.chunk for request in requests), manifest, draft)
            artifact = store.publish(
                draft, manifest.kind, inputs=manifest.inputs, options=options, counts=manifest.counts, hashed=files
            )
        return pb.UploadArtifactResponse(artifact=artifact)

    def download_artifact(
        self, request: pb.DownloadArtifactRequest, call: Call
    ) -> Iterator[pb.DownloadArtifactResponse]:
        store = self._host.store
        folder = store.folder(request.id)
        files = [file_in(folder, file.name) for file in store.get(request.id).files]
        return (pb.DownloadArtifactResponse(chunk=chunk) for chunk in transfer.to_chunks(files))

    def set_name(self, request: pb.SetNameRequest, call: Call) -> pb.SetNameResponse:
        return pb.SetNameResponse(name=Names(self._host.store).set(request.name, request.model))

    def list_names(self, request: pb.ListNamesRequest, call: Call) -> Iterator[pb.ListNamesResponse]:
        names = Names(self._host.store)
        return (pb.ListNamesResponse(name=each) for each in (names.history(request.name) if request.name else names))

    def delete_name(self, request: pb.DeleteNameRequest, call: Call) -> pb.DeleteNameResponse:
        Names(self._host.store).remove(request.name)
        return pb.DeleteNameResponse()
