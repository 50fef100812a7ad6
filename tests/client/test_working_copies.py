"""Copies of logs leave the store, and repeats, other runs and the user's own artifacts do not suffer."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from fixtures.stack import write_rows

from phrasemill.client import Client, working_copies
from phrasemill.client.working_copies import KEPT_RUNS, WorkingCopies
from phrasemill.core import pruning
from phrasemill.core.errors import InvalidInput, Unavailable
from phrasemill.core.store import Store
from phrasemill.flows.dry_run import dry_run
from phrasemill.flows.recipes.loading import load
from phrasemill.flows.running.graph import Graph
from phrasemill.flows.running.runner import Runner
from phrasemill.v1.cleaning_pb2 import CleanQueriesRequest

OPTIONS = {"searches": True}


@pytest.fixture
def night(tmp_path):
    """The log of a night, by its number."""
    rows = [["user", "query"], ["u1", "tea"]]
    return lambda number: str(write_rows(tmp_path / f"{number}.tsv", [*rows, ["u2", f"item {number}"]]))


def cleaned(runner, log):
    step = Graph().add("the log", CleanQueriesRequest(options=OPTIONS), inputs=log)
    runner.run([step])
    return runner.results[step]


def run(client, log):
    """The ids that a run of one cleaning made, and whether its job was reused."""
    with closing(Runner(client)) as runner:
        result = cleaned(runner, log)
        return {result.corpus.id, result.searches.id}, runner.timings[0]["reused"]


def stored(client):
    return {artifact.id for artifact in client.artifacts()}


def test_many_nights_leave_no_log_and_only_the_last_runs_corpora(client, night):
    made = [run(client, night(number))[0] for number in range(KEPT_RUNS + 2)]
    assert stored(client) == set().union(*made[-KEPT_RUNS:])
    assert run(client, night(0)) == (made[0], False)  # The same ids, so whatever was trained on them is reused.


def test_repeats_copy_nothing_and_push_nothing_out(client, night, monkeypatch):
    (first, _), (second, _) = run(client, night(0)), run(client, night(1))
    monkeypatch.setattr(Store, "add_hashed", lambda *arguments: pytest.fail("the log was copied"))
    assert [run(client, night(1)) for _ in range(KEPT_RUNS)] == [(second, True)] * KEPT_RUNS
    assert stored(client) == first | second


def test_cleaning_keeps_its_corpus_and_no_log(client, night):
    assert {client.clean_queries([night(0)]).corpus.id} == stored(client)


def test_a_dry_run_still_finds_the_job(client, night):
    plan = load("queries", {"input": [night(0)], "training.model": "lstm", "cleaning.split": {"test": 0, "dev": 0}})
    with closing(Runner(client)) as runner:
        runner.run([next(iter(plan.graph))])
    assert not Store().ids("log") and dry_run(client, plan)["work"][0]["state"] == "done"


def test_what_the_user_stored_or_cleaned_stays(client, night):
    uploaded = client.provide("cleaning", night(0))
    before = client.clean_queries([uploaded], OPTIONS)  # Another job than the run's, with the same corpora.
    own = {uploaded, before.corpus.id, before.searches.id} | run(client, night(0))[0] | run(client, night(1))[0]
    client.clean_queries([night(1)], OPTIONS)  # After the run that made them.
    with WorkingCopies(client) as copies:
        passing = client.clean_queries([night(2)], OPTIONS, copies=copies).searches.id
    assert passing in {each.id for each in working_copies.prune(client, 0, dry_run=False)}
    assert stored(client) == own


def test_a_run_under_way_loses_nothing(client, night):
    with closing(Runner(client)) as slow:
        result = cleaned(slow, night(0))
        for number in range(KEPT_RUNS):
            run(client, night(number + 1))
        working_copies.prune(client, 0, dry_run=False)
        assert stored(client) == {result.corpus.id, result.searches.id, *result.corpus.inputs}


def test_commands_on_one_log_do_not_delete_it_under_each_other(client, night):
    log = night(0)
    with ThreadPoolExecutor(4) as pool:
        kept = pool.map(lambda words: client.clean_queries([log], {"max_words": words}).kept, range(2, 14))
        assert list(kept) == [2] * 12
    assert not Store().ids("log")


def test_a_failed_job_leaves_no_log_and_a_broken_off_one_leaves_it_to_the_next(client, night):
    with pytest.raises(InvalidInput, match="no column is called"):
        client.clean_queries([night(0)], {"read.columns": "absent"})
    assert not stored(client)
    with pytest.raises(Unavailable), WorkingCopies(client) as copies:
        client.wait("cleaning", copies.start_job("cleaning", CleanQueriesRequest(inputs=[copies.log(night(0)).id])))
        raise Unavailable("the server has gone")
    assert Store().ids("log")
    run(client, night(1))
    assert not Store().ids("log")


@pytest.mark.slow
def test_a_server_with_its_own_store_keeps_no_more(serve, night, tmp_path, monkeypatch):
    with monkeypatch.context() as server:
        server.setenv("PHRASEMILL_STORE", str(tmp_path / "remote"))
        address = serve("cleaning")
    with Client({"cleaning": address}) as remote:
        made = [run(remote, night(number))[0] for number in range(KEPT_RUNS + 1)]
        assert run(remote, night(KEPT_RUNS)) == (made[-1], True)
    assert set(Store(tmp_path / "remote").ids()) == set().union(*made[1:])


@pytest.mark.slow
def test_prune_frees_them(client, night, phrasemill):
    made, _ = run(client, night(0))
    assert json.loads(phrasemill("prune", "--json").stdout)["artifacts"] == []
    planned = json.loads(phrasemill("prune", "--json", "--days", 0, "--dry-run").stdout)
    assert set(planned["artifacts"]) == made == stored(client) and planned["bytes"] > 0
    assert json.loads(phrasemill("prune", "--json", "--days", 0).stdout) == planned and not stored(client)


def test_pruning_spares_the_stores_keys(store):
    (key := store.root / "keys" / "noise").parent.mkdir()
    key.write_bytes(b"secret")
    store.push(key)
    pruning.sweep(store, 0, dry_run=False)
    assert key.exists() and store.pull(key) and key.read_bytes() == b"secret"
