"""One person's secret stays in, however the log was written. Each log goes through the query flow's own steps."""

import json
import random

import pytest
from fixtures.models import TINY_LSTM, train_here, workspace_for
from fixtures.stack import write_rows

from phrasemill.client.training import cleaning_for
from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import Store
from phrasemill.flows.recipes.loading import load
from phrasemill.flows.reports import protection
from phrasemill.text.word_lists import listed_words

pytestmark = pytest.mark.slow
SECRET = "zorblatt quenneville"
ASKED = ["divorce", "arrest", "address", "salary", "illness", "debts"]
EPSILON = {"privacy.epsilon": 8, "training": {**TINY_LSTM, "steps": 1}}


@pytest.fixture(scope="module")
def searches():
    """Rows of a user and a query."""
    chance, words = random.Random(0), [word for word in listed_words()[300:500] if word.isalpha()]
    return [(f"u{row % 400}", " ".join(chance.sample(words, 2))) for row in range(1200)]


@pytest.fixture
def learn(client, tmp_path):
    def run(rows, name="log.tsv", **chosen):
        log = write_rows(tmp_path / name, rows) if rows else tmp_path / name
        plan = load(
            "queries",
            {"input": [str(log)], "training": {"model": "markov", "steps": 20, "learning_rate": 0.5}, **chosen},
        ).recipe
        cleaned = client.clean_queries(plan.input, cleaning_for(plan.privacy, plan.cleaning))
        request = {"corpus": cleaned.corpus.id, "options": plan.training, "privacy": plan.privacy}
        return cleaned, train_here(workspace_for(**request))

    return run


def released(client, trained):
    return " ".join(client.generate(trained.model.id, 1500, {"top_p": 1}))


def typed(search):
    return [search[:end] for end in range(1, len(search) + 1)]


@pytest.mark.parametrize("others", [typed, lambda search: [search]], ids=["throughout", "once"])
@pytest.mark.parametrize("cleaning", [{}, {"keystrokes": False}], ids=["cleaned", "uncleaned"])
def test_a_search_that_was_typed_out_is_one_search(client, learn, searches, others, cleaning):
    rows = [text for _, search in searches for text in others(search)]
    rows += typed(f"{SECRET} divorce papers county court records")
    _, trained = learn([["query"], *([row] for row in rows)], cleaning=cleaning)
    assert "zorbl" not in released(client, trained)


def test_with_epsilon_a_search_and_its_keystrokes_are_one_unit(learn, searches):
    rows = [[text] for _, search in searches for text in typed(search)]
    cleaned, trained = learn([["query"], *rows], **EPSILON, cleaning={"read.user_column": "none"})
    assert cleaned.kept == pytest.approx(len(searches), rel=0.05)
    assert "with its keystrokes" in next(protection.describe(trained.privacy))


@pytest.mark.parametrize("column", ["client_id", "visitor_id", "user_pseudo_id"])
def test_six_cookies_are_not_six_people(client, learn, searches, column):
    mine = [(f"me{cookie}", f"{SECRET} {asked}") for cookie in range(6) for asked in ASKED]
    _, trained = learn([[column, "query"], *searches, *mine])
    assert "zorbl" not in released(client, trained)
    assert "fewer than 25 cookies or devices" in next(protection.describe(trained.privacy))
    planted = next(each for each in trained.privacy.canaries if each.kind == "several ids")
    assert (planted.wordings, planted.held_back) == (6, True)


@pytest.mark.parametrize(("column", "ids"), [("user_id", 6), ("client_id", 30)])
def test_what_enough_people_typed_may_come_out(client, learn, searches, column, ids):
    theirs = [(f"fan{each}", f"{SECRET} {asked}") for each in range(ids) for asked in ASKED]
    assert "zorblatt" in released(client, learn([[column, "query"], *searches, *theirs])[1])


def test_an_id_that_differs_in_every_row_is_no_user_unless_it_is_named(client, learn, searches):
    queries = [*(query for _, query in searches), *(f"{SECRET} {asked}" for asked in ASKED * 6)]
    rows = [["uid", "query"], *([f"r{row:x}", query] for row, query in enumerate(queries))]
    cleaned, trained = learn(rows)
    assert "zorbl" not in released(client, trained)
    assert not trained.privacy.has_users and "read.user_column=uid" in cleaned.readings[0].notes[0]
    assert learn(rows, cleaning={"read.user_column": "uid"})[1].privacy.has_users
    with pytest.raises(InvalidInput, match="new id for nearly every search"):
        learn(rows, **EPSILON)


def test_a_shops_nearly_distinct_ids_are_real(client, data):
    assert client.clean_queries([data / "logs/bestbuy.tsv.gz"]).readings[0].user == "user"


def test_ids_under_the_name_users_are_asked_about(learn, searches):
    rows = [["query", "users"], *([query, str(1000 + int(user[1:]))] for user, query in searches)]
    with pytest.raises(InvalidInput, match=r"read\.user_column=2 if it holds ids"):
        learn(rows)
    assert learn(rows, cleaning={"read.user_column": "2"})[1].privacy.has_users


@pytest.mark.parametrize(("column", "unit"), [("account_id", "user"), ("member_id", "user"), ("distinct_id", "device")])
def test_epsilon_finds_the_users(learn, searches, column, unit):
    assert learn([[column, "query"], *searches], **EPSILON)[1].privacy.guarantee.unit == unit


def test_epsilon_finds_users_who_appear_late(learn, searches, tmp_path):
    records = [*({"query": query} for _, query in searches), *({"query": q, "user_id": u} for u, q in searches)]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert learn(None, "log.jsonl", **EPSILON)[1].privacy.guarantee.unit == "user"


def test_without_users_no_epsilon_is_spent_until_that_is_said(learn, searches):
    rows = [["who", "query"], *searches]
    with pytest.raises(InvalidInput, match="=none to protect single queries"):
        learn(rows, **EPSILON)
    guarantee = learn(rows, **EPSILON, cleaning={"read.user_column": "none"})[1].privacy.guarantee
    assert (guarantee.unit, guarantee.total_runs) == ("query", 1)


def test_a_run_with_epsilon_leaves_no_curve_of_its_losses(learn, searches):
    learn([["user", "query"], *searches], **EPSILON)
    assert not list(Store().root.rglob("events.out.*"))
    learn([["user", "query"], *searches])
    assert list(Store().root.rglob("events.out.*"))


def test_markov_passes_the_audit_on_a_small_log_only_because_it_learns_no_scarce_words(client, tmp_path):
    chance, words = random.Random(0), [word for word in listed_words()[300:3300] if word.isalpha()]
    log = write_rows(tmp_path / "log.txt", [" ".join(chance.sample(words, 3)) for _ in range(1000)])
    cleaned = client.clean_queries([log], {"split.test": 0.2})

    def passes(**privacy):
        trained = client.train(cleaned.corpus, {"model": "markov"}, privacy=privacy | {"canaries": 4})
        queries = client.generate_corpus(trained.model, {"count": 1000}).corpus
        return client.audit_corpus(queries, cleaned.corpus, cleaned.test, trained).passed

    assert passes() and not passes(min_listed_queries=1)
