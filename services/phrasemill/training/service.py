"""The training service's RPCs."""

import json

from phrasemill.core import corpus, options
from phrasemill.nn import card as cards
from phrasemill.rpc.dispatch import Call, Service
from phrasemill.rpc.host import Host
from phrasemill.training import launcher, presets, slots
from phrasemill.training.privacy import modes
from phrasemill.v1 import training_pb2 as pb


class TrainingService(Service):
    descriptor = pb.DESCRIPTOR.services_by_name["TrainingService"]

    def __init__(self, host: Host) -> None:
        self._host = host

    def train(self, request: pb.TrainRequest, call: Call) -> pb.TrainResponse:
        store = self._host.store
        kind = store.get(request.corpus, corpus.QUERIES, corpus.GROUPS).kind
        for other in filter(None, [request.dev, *request.vocabulary]):
            store.get(other, kind)
        origin = presets.find_origin(request.options, request.initial, cards.TASKS[kind], store)
        key_parts = [origin.base, presets.presets()[origin.preset]]
        key_parts += slots.hardware() if request.options.device in ("", "auto") else []
        if kind == corpus.QUERIES or request.HasField("privacy"):
            modes.check(options.resolve(request.privacy), request.options, origin)
            key_parts.append(str(modes.VERSION))
        key = json.dumps(key_parts, sort_keys=True)
        version = _version(request, origin)
        job = self._host.jobs.submit("train", version, request, lambda job: launcher.run(request, store, job), key=key)
        return pb.TrainResponse(job=job)

    def check_training(self, request: pb.CheckTrainingRequest, call: Call) -> pb.CheckTrainingResponse:
        origin = presets.find_origin(request.options, request.initial, request.task, self._host.store)
        if request.HasField("privacy"):
            modes.check(request.privacy, request.options, origin)
        return pb.CheckTrainingResponse(task=origin.task)


def _version(request: pb.TrainRequest, origin: presets.Origin) -> int:
    """The step's version for this request. Training is long, so only the requests whose result changed get a new one.

    Version 2 keeps an imported model's own output layer, and averages weights only if a dev corpus can judge them.
    """
    imported = cards.read_config(origin.folder) if origin.folder and not origin.is_ours else {}
    averages = presets.complete(request.options, origin, "cpu").average > 1
    return 2 if imported.get("tie_word_embeddings") is False or (averages and not request.dev) else 1
