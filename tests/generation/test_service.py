import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from fixtures.servers import wait_until

from phrasemill.client import Client
from phrasemill.core.errors import CannotProceed, Exhausted
from phrasemill.core.store import Store
from phrasemill.generation import torch_backend
from phrasemill.generation.model_access import SAMPLERS
from phrasemill.generation.model_cache import ModelCache
from phrasemill.rpc.load import LIMITS
from phrasemill.v1.generation_pb2 import ParaphraseOptions, QueryOptions


def test_models_stay_loaded_until_they_pass_the_cap(client, query_model, paraphrase_model, monkeypatch):
    first, second = client.load_model(query_model), client.load_model(paraphrase_model)
    for megabytes, stays in [("100", True), ("0", False)]:
        monkeypatch.setenv("PHRASEMILL_MODEL_MEMORY_MB", megabytes)
        models = ModelCache()
        loaded = models.get(Store(), first, QueryOptions(precision="float32"))
        models.get(Store(), second, ParaphraseOptions(precision="float32"))
        assert (models.get(Store(), first, QueryOptions(precision="float32")) is loaded) == stays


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


def test_a_server_samples_for_many_callers_on_a_few_threads(query_model, serve, client, monkeypatch):
    alone = [list(client.generate(query_model, 5, {"seed": seed})) for seed in range(12)]
    sample, threads = torch_backend.sample, set()
    monkeypatch.setattr(torch_backend, "sample", lambda *given: threads.add(threading.get_ident()) or sample(*given))
    with Client(serve("generation")) as remote, ThreadPoolExecutor(12) as pool:
        model = remote.load_model(query_model)
        assert list(pool.map(lambda seed: list(remote.generate(model, 5, {"seed": seed})), range(12))) == alone
    assert 0 < len(threads) <= SAMPLERS


def test_long_calls_share_a_budget_and_do_not_hold_up_a_short_one(query_model, serve, monkeypatch):
    def endless(model, options, dropped, check):
        for number in range(options.count):
            time.sleep(0.002)
            yield [str(number)]

    def is_served():
        with suppress(Exhausted):
            return next(remote.generate(query_model, share))

    monkeypatch.setattr("phrasemill.generation.queries.generate", endless)
    share = LIMITS["queries"] // (SAMPLERS + 2)
    with Client(serve("generation"), retry_seconds=0) as remote:
        long = [remote.generate(query_model, share) for _ in range(SAMPLERS + 2)]
        assert all(map(next, long))
        with pytest.raises(Exhausted, match="limit of 100,000,000 queries"):
            next(remote.generate(query_model, share))
        assert list(remote.generate(query_model, 3)) == ["0", "1", "2"]
        assert next(remote.generate(query_model, share, {"distinct": False})) == "0"
        long.pop().close()
        assert wait_until(is_served, 30) == "0"


def test_a_query_model_is_exported_only_if_its_log_is_public(client, query_model):
    with pytest.raises(CannotProceed, match="--public"):
        client.export(query_model)
