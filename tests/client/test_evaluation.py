"""Evaluation's jobs on stored corpora, embedded and on servers."""

import json

import pytest
from fixtures.models import made_up_pairs, made_up_queries, store_corpus
from fixtures.servers import wait_until
from fixtures.stack import five_servers, write_rows
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.client import Client
from phrasemill.client.wiring import serving
from phrasemill.core import errors
from phrasemill.core.store import Store
from phrasemill.evaluation import corpora
from phrasemill.rpc.remote import RemoteChannel
from phrasemill.rpc.serving import Listening
from phrasemill.v1.corpus_evaluation_pb2 import ScoreCorpusRequest
from phrasemill.v1.corpus_evaluation_pb2_grpc import CorpusEvaluationServiceStub
from phrasemill.v1.training_result_pb2 import TrainingResult

TOKEN = "operator-0123456789"
SCORING = {"metrics": ["chrf", "bleu"], "meaning": False}
ASSESSING = {"classifier_size": 0, "topics": 5}
TEXTS = st.lists(st.sampled_from(["red", "shoes", "in", "oslo"]), min_size=1, max_size=5).map(" ".join)


def stored(*corpora):
    return [Store().get(store_corpus(rows)) for rows in corpora]


@pytest.mark.slow
def test_scoring_a_corpus_is_done_once_for_each_input_and_options(client, monkeypatch, phrasemill):
    pairs, calls, score = made_up_pairs(20), [], corpora.score
    test, right, wrong = stored(pairs, [[b] for _, b in pairs], [[a] for a, _ in pairs])
    monkeypatch.setattr(corpora, "score", lambda *given: calls.append(1) or score(*given))
    first = client.score_corpus(right, test, SCORING)
    assert list(first)[:2] == ["chrf", "bleu"] and round(first["bleu"].score) == 100
    monkeypatch.setattr("phrasemill.core.installation.version", lambda: "another client")
    assert (client.score_corpus(right, test, SCORING), len(calls)) == (first, 1)
    assert client.score_corpus(wrong, test, SCORING)["bleu"].score == first["bleu"].copy_score
    assert "case:lc" in client.score_corpus(right, test, SCORING | {"bleu.lowercase": True})["bleu"].signature
    assert [job["step"] for job in json.loads(phrasemill("jobs", "--json").stdout)] == ["score"] * 3
    phrasemill("prune", "--days", 0)
    assert client.jobs("evaluation") == []


@settings(max_examples=15)
@given(st.lists(st.tuples(st.lists(TEXTS, min_size=2, max_size=4), st.lists(TEXTS, max_size=2)), min_size=1))
def test_a_comparison_of_corpora_equals_that_of_their_texts(client, monkeypatch, rows):
    monkeypatch.setattr(corpora, "_PART_ROWS", 3)
    groups, outputs = zip(*rows, strict=True)
    options, sources = SCORING | {"segments": True, "resamples": 20}, [row[0] for row in groups]
    systems = {"copy": sources, "ours": [texts[0] if texts else "" for texts in outputs]}
    inline = client.compare(systems, [row[1:] for row in groups], sources=sources, options=options)
    test, ours = stored(groups, outputs)
    compared = client.compare_corpora(test, ours, test, options)
    assert [dict(compared.scores), dict(compared.rivals[0].scores)] == list(inline.values())


@pytest.mark.slow
def test_an_assessment_and_an_audit_of_corpora_equal_those_of_their_texts(client, monkeypatch, tmp_path):
    monkeypatch.setattr(corpora, "_PART_ROWS", 70)
    queries = made_up_queries(300)
    made, held_out, train = texts = queries[150:250], queries[:100], queries[100:]
    words = sorted({word for query in queries[:5] for word in query.split()})
    assessed = client.assess_corpus(*stored(*texts), ASSESSING, words=[write_rows(tmp_path / "words.txt", words)])
    assert assessed == client.assess(made, held_out, train=train, words=words, options=ASSESSING)
    trained = TrainingResult(privacy={"canaries": [{"text": made[0], "kind": "planted"}]})
    audited = client.audit_corpus(*stored(made, train, held_out), trained)
    assert audited == client.audit(made, train, held_out, canaries=trained.privacy.canaries)
    assert audited.canaries[0].released == 1
    client.audit_corpus(*stored(made, train, held_out), trained, {"ledger": "another"})
    assert [job.step for job in client.jobs("evaluation")] == ["audit", "assess"]


def test_corpora_that_do_not_fit_are_refused(client, tmp_path):
    test, short = stored(made_up_pairs(3), made_up_pairs(2))
    with pytest.raises(errors.InvalidInput, match="has 2 rows, but the test corpus has 3"):
        client.score_corpus(short, test, SCORING)
    with pytest.raises(errors.InvalidInput, match="is of kind file"):
        client.score_corpus(client.upload("evaluation", "file", [write_rows(tmp_path / "a", ["a"])]), test)


def test_a_job_that_a_server_left_unfinished_resumes(monkeypatch):
    (test,) = stored(made_up_pairs(5))
    request = ScoreCorpusRequest(hypotheses=test.id, test=test.id, options=SCORING)
    with monkeypatch.context() as patch, serving("evaluation", Listening(), warm=False) as (address,):
        patch.setattr(corpora, "score", lambda request, store, job: wait_until(corpora._call_of(job).check))
        with Client(address) as caller:
            job = caller.stub("evaluation", CorpusEvaluationServiceStub).ScoreCorpus(request).job
    with serving("evaluation", Listening(), warm=False) as (address,), Client(address) as caller:
        assert caller.wait("evaluation", job).scoring.scores["copy_rate"].score == 100


@pytest.mark.parametrize("has_store", [False, True])
def test_a_server_that_others_reach_runs_jobs_only_if_it_is_given_a_store(has_store, serve, monkeypatch, home):
    (test,) = stored(made_up_pairs(5))
    if has_store:
        monkeypatch.setenv("PHRASEMILL_STORE", str(home / "store"))
    with Client({"evaluation": serve("evaluation", behind_proxy=True, token=TOKEN)}, token=TOKEN) as caller:
        assert caller.score(["a b"], ["a b"], ["ter"])["ter"].score == 0
        assert ("evaluation" in caller.job_services()) == has_store and caller.artifacts() == [test]
        if has_store:
            assert caller.score_corpus(test, test, SCORING)["copy_rate"].score == 100
            return
        with pytest.raises(errors.Unimplemented, match=r"has no store.*PHRASEMILL_STORE") as caught:
            caller.score_corpus(test, test, SCORING)
    assert caught.value.reason == "NO_STORE" and not (home / "jobs/evaluation").exists()


@pytest.mark.slow
def test_with_servers_no_corpus_passes_through_the_client(tmp_path, monkeypatch, home):
    called, call = set(), RemoteChannel.call

    def record(channel, kind, path, request, **codecs):
        called.add(path)
        return call(channel, kind, path, request, **codecs)

    monkeypatch.setattr(RemoteChannel, "call", record)
    log = write_rows(tmp_path / "log.txt", made_up_queries(400))
    with five_servers(tmp_path, {"PHRASEMILL_STORE": tmp_path / "store"}) as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        with Client() as client:
            cleaned = client.clean_queries([log], {"split.test": 0.2})
            pairs = client.clean_pairs([write_rows(tmp_path / "pairs.tsv", made_up_pairs(30))]).corpus
            called.clear()
            trained = client.train(cleaned.corpus, {"model": "markov"}, privacy={"public": True})
            made = client.generate_corpus(trained.model, {"count": 30}).corpus
            assert client.audit_corpus(made, cleaned.corpus, cleaned.test, trained).released_count == 30
            assert client.assess_corpus(made, cleaned.test, cleaned.corpus, ASSESSING).generated_count == 30
            assert client.score_corpus(pairs, pairs, SCORING)["copy_rate"].score == 100
            assert client.compare_corpora(pairs, pairs, pairs, SCORING).rivals
    assert {path.rpartition("/")[2] for path in called} == {
        *("Train", "GenerateCorpus", "AuditCorpus", "AssessCorpus", "ScoreCorpus"),
        *("GetArtifact", "WatchJob"),
    }
    assert not list(home.rglob("*.parquet")) and not list(home.rglob("*.sqlite"))


def test_diversity_reads_all_the_paraphrases_of_a_row(client):
    rows = [["play jazz", "put on some jazz"]], [["put on some jazz", "start the music"]]
    test, paraphrases = (client.locate(store_corpus(each))[1] for each in rows)
    options = {"metrics": ["chrf", "diversity"], "meaning": False}
    result = client.compare_corpora(test, paraphrases, test, options)
    assert (result.scores["diversity"].score, result.rivals[0].scores["diversity"].score) == (0, 100)
    scores = client.score_corpus(paraphrases, test, options)
    assert (scores["chrf"].score, scores["diversity"].score) == (100, 100)
