from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from fixtures.models import ADJECTIVES, NOUNS, TINY_LSTM, made_up_queries, new_workspace, train_here, workspace_for
from scipy import sparse, special

from phrasemill.client.stubs import GenerationServiceStub
from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import Store
from phrasemill.generation import queries, selection
from phrasemill.nn.search import Sampling
from phrasemill.text import profile
from phrasemill.text.query_features import FORM_SCALE, Features
from phrasemill.v1.generation_pb2 import GenerateRequest, QueryOptions

EXAMPLE = Path(__file__).parents[1] / "formats/profile-v1"
MARKOV = {"model": "markov", "steps": 10, "shape.window": 2, "profile": True}


@pytest.mark.parametrize("seed", range(3))
def test_the_odds_give_the_count_and_the_mean_unless_the_mean_is_mostly_noise(seed):
    chance = np.random.default_rng(seed)
    rows = np.column_stack([np.full(2000, FORM_SCALE), chance.normal(1, 0.3, (2000, 5))]).astype(np.float32)
    target = np.r_[FORM_SCALE, 1 + chance.choice([-0.08, 0.08], 5)].astype(np.float32)
    for noise, expected in [(0, target), (10, rows.mean(0))]:
        odds = rows @ selection.balance(sparse.csr_array(rows), 500, target, 10_000, noise)
        shift = min(np.linspace(-30, 30, 3000), key=lambda shift: abs(special.expit(odds + shift).sum() - 500))
        assert special.expit(odds + shift) @ rows / 500 == pytest.approx(expected, abs=0.02)


@pytest.mark.slow
def test_a_release_finds_nothing_as_often_as_its_log(client, tmp_path):
    (titles := tmp_path / "titles.txt").write_text("\n".join(made_up_queries(1728)).replace("cheap", "zorblatt"))
    log = [query.replace("best", "zorblatt") for query in made_up_queries(300)]
    chosen, catalog = {**MARKOV, "shape.window": 3}, [Store().add("file", [titles]).id]
    trained = train_here(new_workspace(log, chosen, privacy={"public": True}, catalog=catalog))
    results = [client.generate_corpus(trained.model.id, {"count": 200, "surplus": each}) for each in (1, 4)]
    plain, selected = (abs(each.no_results_share - each.log_no_results_share) for each in results)
    assert results[1].log_no_results_share == pytest.approx(np.mean(["cheap" in q or "best" in q for q in log]))
    assert selected < 0.05 < plain
    assert (list(results[0].selected_by), results[1].dropped["surplus"] > 200) == ([], True)
    asked = GenerateRequest(model=trained.model.id, options={"count": 100})
    assert all(each.queries for each in client.stub("generation", GenerationServiceStub).Generate(asked))
    released = [text for (text,) in client.rows(results[1].corpus)]
    assert len(set(released)) == 200 and list(client.generate(trained.model.id, 200)) == released


@pytest.mark.slow
def test_the_profile_knows_of_rare_words_only_how_many_queries_had_one(tmp_path):
    (titles := tmp_path / "titles.txt").write_text("brakko")
    plain = [f"{adjective} {noun}" for adjective in ADJECTIVES for noun in NOUNS][:119]
    plain.append("brakko boats")

    def profiled(secret):
        log = [*plain, *(f"{noun} {secret}{'x' * more}" for more, noun in enumerate(NOUNS * 2))]
        workspace = new_workspace(
            log, MARKOV, privacy={"min_listed_queries": 1}, catalog=[Store().add("file", [titles]).id]
        )
        return profile.Profile.load(Store().folder(train_here(workspace).model.id))

    first, second = profiled("zorblatt"), profiled("quillby")
    assert (first.queries, first.rare_share) == (120, pytest.approx(24 / 144))
    assert first.mean == pytest.approx(second.mean, abs=1e-6)


@pytest.mark.slow
def test_with_epsilon_the_profile_has_the_noise_that_was_charged_for(client, tmp_path):
    (log := tmp_path / "log.txt").write_text("\n".join(made_up_queries(400)))
    cleaned = client.clean_queries([log], {"per_user": True, "read.user_column": "none"}).corpus.id
    trained = train_here(
        workspace_for(corpus=cleaned, options={**TINY_LSTM, "steps": 1, "profile": True}, privacy={"epsilon": 8})
    )
    found = profile.Profile.load(Store().folder(trained.model.id))
    exact = Features("en", ["en"], None).of(made_up_queries(400)).mean(0)
    assert trained.privacy.guarantee.profile_noise == pytest.approx(40 / 7.84)
    assert found.mean[exact == 0].std() * found.queries == pytest.approx(40 / 7.84 * 2, rel=0.05)
    assert found.mean[exact == 0].std() == pytest.approx(found.noise, rel=0.05)


@pytest.mark.slow
def test_a_saved_profile_still_opens_and_its_features_have_not_changed(tmp_path):
    saved = profile.Profile.load(EXAMPLE)
    now = Features(saved.language, saved.word_lists, None).of(made_up_queries(100)).mean(0)
    assert saved.mean == pytest.approx(now, abs=1e-4)
    (tmp_path / profile.FILE).write_bytes((EXAMPLE / profile.FILE).read_bytes()[:100])
    with pytest.raises(InvalidInput, match="damaged"):
        profile.Profile.load(tmp_path)


def test_guidance_sharpens_what_the_context_adds_and_leaves_the_usual_frequencies():
    usual, in_context = torch.tensor([0.7, 0.2, 0.1]), torch.tensor([0.5, 0.1, 0.4])
    model = SimpleNamespace(profile=SimpleNamespace(token_frequencies=usual.numpy()))
    sampling = queries._sampling(model, QueryOptions(guidance=1), usual.device)
    for given, expected in [(usual, usual), (in_context, in_context**2 / usual)]:
        chances = ((given.log() + sampling.bias) / sampling.temperature).softmax(0)
        torch.testing.assert_close(chances, expected / expected.sum())
    assert queries._sampling(SimpleNamespace(profile=None), QueryOptions(guidance=1), None) == Sampling(0.9, 0, 0.95)


@pytest.mark.parametrize(
    ("given", "guidance"), [({"count": 1000}, 0.6), ({"count": 10**5}, 0.25), ({"guidance": 2}, 2)]
)
def test_a_large_count_gets_weaker_guidance_by_default(given, guidance):
    model = SimpleNamespace(profile=SimpleNamespace(token_frequencies=[0.5, 0.5]))
    assert queries._sampling(model, QueryOptions(**given), "cpu").temperature == pytest.approx(1 / (1 + guidance))
    assert queries._sampling(model, QueryOptions(guidance=0), "cpu").bias is None
