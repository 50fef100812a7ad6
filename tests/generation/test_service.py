import time

import pytest

from phrasemill.client import Client
from phrasemill.core.errors import CannotProceed
from phrasemill.core.store import Store
from phrasemill.generation import torch_backend
from phrasemill.generation.loaded import LoadedModels


def test_models_stay_loaded_until_they_pass_the_cap(client, query_model, paraphrase_model, monkeypatch):
    first, second = client.load_model(query_model), client.load_model(paraphrase_model)
    for megabytes, stays in [("100", True), ("0", False)]:
        monkeypatch.setenv("PHRASEMILL_MODEL_MEMORY_MB", megabytes)
        models = LoadedModels()
        loaded = models.get(Store(), first, "queries", "float32")
        models.get(Store(), second, "paraphrase", "float32")
        assert (models.get(Store(), first, "queries", "float32") is loaded) == stays


def test_sampling_stops_when_the_caller_goes_away(query_model, serve, monkeypatch):
    sample, batches = torch_backend.sample, []
    monkeypatch.setattr(torch_backend, "sample", lambda *arguments: batches.append(1) or sample(*arguments))
    with Client(serve("generation")) as remote:
        queries = remote.generate(query_model, 10**8, {"distinct": False})
        next(queries)
        queries.close()
        time.sleep(1)
        count = len(batches)
        time.sleep(1.5)
        assert len(batches) == count


def test_a_query_model_is_exported_only_if_its_log_is_public(client, query_model):
    with pytest.raises(CannotProceed, match="--public"):
        client.export(query_model)
