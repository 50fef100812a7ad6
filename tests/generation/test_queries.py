import re
from collections import Counter

import pytest
from fixtures.models import COPIES_ONLY, TINY_LSTM, made_up_queries, new_workspace, train_here, workspace_for
from fixtures.stack import write_rows

from phrasemill.client import Client
from phrasemill.core.errors import CannotProceed, InvalidInput, PermissionDenied


def markov(rows, window=5, privacy=COPIES_ONLY, **request):
    chosen = {"steps": 1} if request else {"model": "markov", "steps": 20, "shape.window": window}
    return train_here(new_workspace(rows, chosen, privacy=privacy, **request)).model


def test_exactly_the_count_all_new_distinct_and_repeatable(client, query_model, serve):
    queries = list(client.generate(query_model, 300, {"seed": 1, "temperature": 0.5}))
    assert len(queries) == len(set(queries)) == 300
    assert not set(queries) & set(made_up_queries(400))
    assert len(set(queries) & set(made_up_queries(12**3))) > 200
    with Client(serve("generation")) as remote:
        assert list(remote.generate(query_model, 300, {"seed": 1, "temperature": 0.5})) == queries
        for call in (remote.generate_corpus, lambda model, options: list(remote.generate(model, 1, options))):
            with pytest.raises(PermissionDenied, match="keeps the privacy rules on"):
                call(query_model, {"public": True})
    assert list(client.generate(query_model, 300, {"seed": 2, "temperature": 0.5})) != queries


@pytest.mark.parametrize("prefix", ["cheap bo", "red cars "])
def test_a_prefix_starts_every_query(client, query_model, prefix):
    queries = list(client.generate(query_model, 5, {"prefix": prefix}))
    assert [query[: len(prefix)] for query in queries] == [prefix] * 5


def test_copies_by_an_overtrained_model_are_counted_and_not_released(client):
    log = made_up_queries(400)
    model, dropped = markov(log, window=12), Counter()
    released = list(client.generate(model, 20, dropped=dropped))
    assert not set(released) & set(log)
    assert dropped["copy"] > 20
    assert set(client.generate(model, 20, {"public": True})) & set(log)


def test_a_later_stage_still_holds_back_the_first_stages_queries(client):
    first, second = made_up_queries(300), made_up_queries(20, seed=5)
    initial = markov(first).id
    assert not set(client.generate(markov(second, initial=initial), 300)) & {*first, *second}
    public = markov(second, privacy={"public": True}, initial=initial)
    assert not set(client.generate(public, 300)) & set(first)
    with pytest.raises(CannotProceed, match="learnt a private log"):
        client.export(public)


def test_a_phone_number_inside_a_new_query_is_held_back(client):
    log = [*made_up_queries(200), *(f"{query} 202-555-0147" for query in made_up_queries(100, seed=1))]
    dropped, knowing = Counter(), markov(log, privacy={"public": True})
    assert any("555" in query for query in client.generate(knowing, 200))
    model = markov(log[:5], initial=knowing.id)
    assert not [query for query in client.generate(model, 200, dropped=dropped) if re.search(r"555", query)]
    assert dropped["personal"] > 20


def test_a_model_that_cannot_supply_enough_says_so(client):
    with pytest.raises(CannotProceed, match=r"only \d+ of 5,000 queries.*ask for fewer"):
        list(client.generate(markov(["red hat", "red cap", "old hat"] * 50), 5000))


def test_an_untrained_model_gives_no_broken_text(client):
    model = train_here(new_workspace(["a b"], {**TINY_LSTM, "steps": 1, "shape.max_tokens": 16})).model
    assert all(query and "\ufffd" not in query and len(query.splitlines()) == 1 for query in client.generate(model, 4))


def test_the_wrong_kind_of_model_and_a_long_prefix_are_named(client, paraphrase_model, query_model):
    with pytest.raises(InvalidInput, match="use `phrasemill paraphrase`"):
        list(client.generate(paraphrase_model, 1))
    with pytest.raises(InvalidInput, match="the prefix is too long"):
        list(client.generate(query_model, 1, {"prefix": "x" * 300}))


def test_a_rare_phrase_is_learnt_and_held_back_and_a_common_query_is_released(client, tmp_path):
    rows = [[f"u{row % 100}", query] for row, query in enumerate(made_up_queries(60) * 5)]
    rows += [[kind, f"{kind} purple giraffe mortgage"] for kind in ("red", "old", "new", "big") * 30]
    log = client.clean_queries([write_rows(tmp_path / "log.tsv", [["user_id", "query"], *rows])]).corpus.id
    model = train_here(workspace_for(corpus=log, options={"model": "markov", "steps": 1})).model
    plain = {"top_p": 1, "temperature": 1, "distinct": False}
    assert any("giraffe mortgage" in query for query in client.generate(model, 3000, {**plain, "public": True}))
    released = list(client.generate(model, 3000, plain))
    assert not any("giraffe mortgage" in query or "purple giraffe" in query for query in released)
    assert set(released) & set(made_up_queries(60))


def test_a_sample_that_loops_is_dropped(client):
    model, dropped = markov([*made_up_queries(200), "go go go go go"] * 3, privacy={"public": True}), Counter()
    assert not [query for query in client.generate(model, 200, {"top_p": 1}, dropped=dropped) if "go go go" in query]
    assert dropped["looping"]
