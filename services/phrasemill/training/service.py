"""The training service's RPCs."""

import json

from phrasemill.core import corpus, options
from phrasemill.nn import card as cards
from phrasemill.rpc.dispatch import Call, Service
from phrasemill.rpc.host import Host
from phrasemill.training import launcher, presets, slots
from phrasemill.training.privacy import modes
from phrasemill.v1 import training_pb2 as pb

VERSION = 2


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
        decisive = [origin.base, presets.presets()[origin.preset]]
        decisive += slots.hardware() if request.options.device in ("", "auto") else []
        if kind == corpus.QUERIES or request.HasField("privacy"):
            modes.check(options.resolve(request.privacy), request.options, origin)
            decisive.append(str(modes.VERSION))
        key = json.dumps(decisive, sort_keys=True)
        job = self._host.jobs.submit("train", VERSION, request, lambda job: launcher.run(request, store, job), key=key)
        return pb.TrainResponse(job=job)

    def check_training(self, request: pb.CheckTrainingRequest, call: Call) -> pb.CheckTrainingResponse:
        origin = presets.find_origin(request.options, request.initial, request.task, self._host.store)
        if request.HasField("privacy"):
            modes.check(request.privacy, request.options, origin)
        return pb.CheckTrainingResponse(task=origin.task)
