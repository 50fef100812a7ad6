"""Traffic through the services, from a model that was trained on a log with sessions."""

import random
from datetime import timedelta

import polars as pl
import pytest
from fixtures.models import COPIES_ONLY, NOUNS, TINY_LSTM, made_up_queries, train_here, workspace_for
from fixtures.traffic import START, hit_rates

from phrasemill.client import Client
from phrasemill.core import spending
from phrasemill.core.store import Store
from phrasemill.text.overlap import skeleton

pytestmark = pytest.mark.slow
SECRET = "zorblatt quenneville"
RARE = made_up_queries(300)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    chance, rows = random.Random(0), []
    for user in range(1500):
        texts = [chance.choice(NOUNS)] * chance.choice([1, 2])
        texts += [f"{texts[0]} {RARE[user]}"] if user < 100 else [RARE[user]] if user < 300 else []
        texts += [f"{SECRET} {each}" for each in NOUNS] if user == 0 else []
        start = START + timedelta(hours=chance.uniform(0, 72))
        rows += [(f"u{user}", start + timedelta(seconds=20 * step), text) for step, text in enumerate(texts)]
    frame = pl.DataFrame(rows, ["user_id", "time", "query"], orient="row").sort("time")
    frame.write_csv(path := tmp_path_factory.mktemp("log") / "log.csv")
    return path


def trained(client, log, privacy, steps, **cleaning):
    cleaned = client.clean_queries([log], {"searches": True, **cleaning})
    chosen = {**TINY_LSTM, "steps": steps, "learning_rate": 0.02}
    ids = {"corpus": cleaned.corpus.id, "searches": cleaned.searches.id}
    return train_here(workspace_for(**ids, options=chosen, privacy=privacy))


@pytest.fixture(scope="module")
def model(log, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PHRASEMILL_HOME", str(tmp_path_factory.mktemp("home")))
        with Client() as client:
            client.download(trained(client, log, COPIES_ONLY, 150).model, folder := tmp_path_factory.mktemp("model"))
    return folder


def test_traffic_has_the_real_head_and_a_tail_that_nobody_typed(client, model, log):
    real = pl.read_csv(log).rename({"query": "text"})
    traffic = pl.concat(client.generate_traffic(model, {"requests": len(real)}))
    assert set(traffic["text"].value_counts(sort=True)["text"][:12]) == set(NOUNS)
    assert set(traffic["text"]) & set(real["text"]) == set(NOUNS)
    assert hit_rates(traffic) == pytest.approx(hit_rates(real), abs=3)


def test_splices_make_up_what_is_not_sampled_and_keep_to_the_rules(client, model, log):
    traffic = pl.concat(client.generate_traffic(model, {"requests": 20_000, "max_sampled": 100}))
    tail = set(traffic["text"]) - set(NOUNS)
    assert len(set(map(skeleton, tail))) == len(tail) > 2000
    assert not tail & set(pl.read_csv(log)["query"]) and "zorbl" not in " ".join(tail)


def test_users_reword_their_queries_about_as_often_as_in_the_log(client, model, log):
    real = pl.read_csv(log).rename({"query": "text", "user_id": "user"})
    traffic, before = (
        pl.concat(client.generate_traffic(model, {"requests": len(real)})),
        pl.col("text").shift().over("user"),
    )
    is_longer = before.is_in(NOUNS) & pl.col("text").str.starts_with(before + " ")
    assert len(traffic.filter(is_longer)) == pytest.approx(len(real.filter(is_longer)), rel=0.4)


def test_a_server_streams_the_same_requests(client, model, serve):
    with Client(serve("generation")) as remote:
        ours, theirs = (pl.concat(each.generate_traffic(model, {"requests": 300})) for each in (client, remote))
    assert ours.equals(theirs)


@pytest.mark.parametrize(("traffic", "options"), [({"zipf": 1}, {}), ({}, {"prefix": "red "})])
def test_a_skew_or_a_prefix_repeats_count_queries_by_zipfs_law(client, model, traffic, options):
    said = []
    frames = client.generate_traffic(
        model, {"requests": 500, **traffic}, {"count": 9, **options}, on_summary=said.append
    )
    ranked = pl.concat(frames)["text"].value_counts(sort=True)["text"].to_list()
    assert ranked == list(client.generate(model, 9, options)) and "Zipf" in said[0].assumptions[0]


def test_the_command_writes_a_tools_format_from_a_name(phrasemill, client, model):
    client.set_name("queries@current", client.load_model(model))
    ended = phrasemill("generate", "queries@current", "--traffic", 50, "--rate", 5, "--format", "csv")
    assert ended.stdout.splitlines()[0] == "time,user,query" and len(ended.stdout.splitlines()) == 51
    assert "12 real queries" in ended.stderr


def test_with_epsilon_the_traffic_is_charged_with_the_training_which_gets_more_noise(client, log):
    shared = trained(client, log, {"epsilon": 8}, 2, per_user=True)
    alone = trained(client, log, {"epsilon": 8}, 2, per_user=True, searches=False)
    assert shared.traffic.head_queries == 12 and not alone.HasField("traffic")
    assert [each.privacy.guarantee.traffic_share for each in (shared, alone)] == [0.25, 0]
    assert shared.privacy.guarantee.noise_multiplier > 1.05 * alone.privacy.guarantee.noise_multiplier
    assert [run.epsilon for run in spending.runs(Store(), "default")] == [8, 8]
