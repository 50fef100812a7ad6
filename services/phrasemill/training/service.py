"""The training service's RPCs."""

import json
from functools import partial
from pathlib import Path

from phrasemill.core import corpus, options
from phrasemill.nn import card as cards
from phrasemill.rpc.dispatch import Call, Service
from phrasemill.rpc.host import Host
from phrasemill.rpc.jobs import only_looking
from phrasemill.training import launcher, presets, slots
from phrasemill.training.privacy import modes
from phrasemill.v1 import training_pb2 as pb
from phrasemill.v1.jobs_pb2 import JOB_STATE_UNSPECIFIED, Job

_LANGUAGE_ROWS = 5000


class TrainingService(Service):
    descriptor = pb.DESCRIPTOR.services_by_name["TrainingService"]

    def __init__(self, host: Host) -> None:
        self._host = host

    def train(self, request: pb.TrainRequest, call: Call) -> pb.TrainResponse:
        store = self._host.store
        kind = store.get(request.corpus, corpus.QUERIES, corpus.GROUPS).kind
        for other in filter(None, [request.dev, *request.vocabulary]):
            store.get(other, kind)
        if request.searches:
            store.get(request.corpus, corpus.QUERIES)
            store.get(request.searches, corpus.SEARCHES)
        for file in request.catalog:
            store.get(request.corpus, corpus.QUERIES)
            store.get(file, "file")
        if kind == corpus.QUERIES and not (request.options.model or request.initial):
            _choose_model(request, store.folder(request.corpus) / corpus.FILE)
        origin = presets.find_origin(request.options, request.initial, cards.TASKS[kind], store)
        privacy = []
        if kind == corpus.QUERIES or request.HasField("privacy"):
            modes.check(options.resolve(request.privacy), request.options, origin)
            privacy.append(str(modes.VERSION))

        def submit(hardware: list[str]) -> Job:
            key = json.dumps([origin.base, presets.presets()[origin.preset], *hardware, *privacy], sort_keys=True)
            keyed = partial(self._host.jobs.submit, "train", _version(request, origin), key=key)
            with only_looking():  # Version 0.1.0 keyed a job by its request as it was sent, and such a job goes on.
                is_known = keyed(request, partial(launcher.run, request, store)).state != JOB_STATE_UNSPECIFIED
            chosen = request if is_known else _canonical(request)
            return keyed(chosen, partial(launcher.run, chosen, store))

        def look(hardware: list[str]) -> Job:
            with only_looking():
                return submit(hardware)

        return pb.TrainResponse(job=submit(slots.hardware(look) if request.options.device in ("", "auto") else []))

    def check_training(self, request: pb.CheckTrainingRequest, call: Call) -> pb.CheckTrainingResponse:
        origin = presets.find_origin(request.options, request.initial, request.task, self._host.store)
        if request.HasField("privacy"):
            modes.check(request.privacy, request.options, origin)
        return pb.CheckTrainingResponse(task=origin.task)


def _choose_model(request: pb.TrainRequest, log: Path) -> None:
    """Name the preset for a log in another script. Under epsilon, the log may not decide that."""
    if request.privacy.HasField("epsilon"):
        return
    import polars as pl

    from phrasemill.training.privacy import languages

    sample = pl.scan_parquet(log, glob=False).select("text").gather_every(1 + corpus.count_rows(log) // _LANGUAGE_ROWS)
    if languages.main(sample.collect()["text"], request.privacy.languages) in presets.OTHER_SCRIPTS:
        request.options.model = presets.FOR_OTHER_SCRIPTS


def _canonical(request: pb.TrainRequest) -> pb.TrainRequest:
    """The request without what changes nothing, so that a flow and a study that word it differently share the job."""
    same = options.build(pb.TrainRequest, request)
    same.vocabulary[:] = [each for each in request.vocabulary if each != request.corpus]
    if same.options.HasField("seed") and same.options.seed == 0:
        same.options.ClearField("seed")
    return same


def _version(request: pb.TrainRequest, origin: presets.Origin) -> int:
    """The step's version for this request. Training is long, so only the requests whose result changed get a new one.

    Version 2 keeps an imported model's own output layer, and averages weights only if a dev corpus can judge them.
    """
    imported = cards.read_config(origin.folder) if origin.folder and not origin.is_ours else {}
    averages = presets.complete(request.options, origin, "cpu").average > 1
    return 2 if imported.get("tie_word_embeddings") is False or (averages and not request.dev) else 1
