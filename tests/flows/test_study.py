"""Plans and dry runs. Whole studies are in e2e/test_flows.py."""

from collections import Counter
from contextlib import closing

import pytest
from fixtures.models import made_up_pairs, made_up_queries
from fixtures.stack import write_rows
from fixtures.teachers import MockTeacher

from phrasemill.client import Client
from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import to_settings
from phrasemill.flows.dry_run import dry_run
from phrasemill.flows.recipes.chains import baselines
from phrasemill.flows.recipes.loading import complete, load
from phrasemill.flows.recipes.study import over_seeds
from phrasemill.flows.running.runner import Runner
from phrasemill.training.presets import presets

DOMAIN = {"name": "Q", "train": ["train.tsv"], "tests": [{"name": "T", "files": ["test.tsv"]}]}


def study(teacher=None, **changes):
    section = {"pretrain": [{"files": ["early.tsv"]}], "domains": [DOMAIN], "models": [{"name": "M"}], **changes}
    return complete("study", {"paraphrase": section, "teacher": teacher})


def trainings(plan):
    return {step.name: step for step in plan.graph if step.action == "train"}


@pytest.mark.parametrize(
    ("name", "values", "trained", "generated"),
    [
        ("study-paraphrase", {"teacher.model": "any"}, 3 * (2 + 2 * 3) + 2, 13 * 3),
        ("study-paraphrase-small", {}, 3 * (2 + 2 * 3) + 2, 13 * 3),
        ("study-paraphrase-small", {"seeds": [1, 2]}, 2 * 26, 2 * 39),
        ("study-stages", {}, 8, 6 * 2),
        ("study-queries", {}, 11, 15),
        ("study-queries-small", {}, 7, 9),
    ],
)
def test_built_in_studies_run_each_shared_stage_once(name, values, trained, generated):
    plan = load(name, {"data": "/data", **values})
    steps = Counter(step.action for step in plan.graph)
    assert (steps["train"], steps["generate"]) == (trained, generated)
    assert all(presets()[step.template.options.model]["task"] == plan.task for step in trainings(plan).values())
    assert all(file.startswith("/data/") for files in plan.file_lists() for file in files)
    assert complete("study", to_settings(plan.recipe)).recipe == plan.recipe


def test_a_models_chains_have_one_tokenizer_and_early_stages_hold_out_every_domain():
    works = trainings(load("study-paraphrase-small", {"data": "/data"}))
    vocabulary = [each.step for each in works["LSTM 1"].inputs["vocabulary"]]
    assert [each.name for each in vocabulary] == ["stage 1", "stage 2", "QQP, training", "MSCOCO, training"]
    assert works["LSTM 3 for MSCOCO"].inputs["vocabulary"] == works["LSTM 1"].inputs["vocabulary"]
    assert works["LSTM 1+2"] in works["LSTM 1+2+3 for QQP"].needs
    for stage in vocabulary[:2]:
        assert {"QQP, test", "QQP, dev", "MSCOCO, test", "MSCOCO, dev"} <= {each.name for each in stage.needs}


def test_each_chain_is_compared_with_controls_of_as_many_updates_which_see_other_batches():
    chains = [(3,), (3, 3), (1, 3), (3, 3, 3), (1, 3, 3), (1, 2, 3)]
    assert baselines((1, 3), chains, 3) == [(3,), (3, 3)]
    assert baselines((1, 2, 3), chains, 3) == [(3,), (1, 3), (3, 3, 3), (1, 3, 3)]
    works = trainings(load("study-stages", {"data": "/data"}))
    assert len({work.template.options.steps for work in works.values()}) == 1
    control = [works[f"Small Transformer {chain} for QQP"] for chain in ("3", "3+3", "3+3+3")]
    assert len({work.template.options.seed for work in control}) == 3
    assert control[0].inputs["vocabulary"] == works["Small Transformer 1"].inputs["vocabulary"]


def test_later_options_win_and_a_shape_is_for_the_first_stage():
    model = {"name": "M", "training": {"epochs": 2, "shape": {"width": 8, "dropout": 0.3}}}
    recipe = study(training={"steps": 5}, models=[model | {"stages": [{"stage": "Q", "training": {"steps": 7}}]}])
    chosen = {name: to_settings(work.template.options) for name, work in trainings(recipe).items()}
    assert chosen["M 1"] == {**model["training"], "seed": 0}
    assert chosen["M 1+2 for Q"] == {"epochs": 2, "steps": 7, "shape": {"dropout": 0.3}, "seed": 0}
    flagged = trainings(load("study-paraphrase-small", {"data": "/data", "training.steps": 3, "seed": 9}))
    assert {(work.template.options.steps, work.template.options.seed) for work in flagged.values()} == {(3, 9)}


def test_data_files_start_from_the_flag_then_the_recipes_folder(tmp_path, monkeypatch):
    path = tmp_path / "mine.yaml"
    path.write_text("{flow: study, data: d, queries: {input: [a], public: true, models: [{name: M}]}}")
    monkeypatch.chdir("/usr")
    assert load(str(path)).recipe.queries.input == [str(tmp_path / "d/a")]
    assert (
        load(str(path), {"data": "e"}).recipe.queries.input
        == load(str(path), {}, ["data=e"]).recipe.queries.input
        == ["/usr/e/a"]
    )
    assert load(str(path), {"data": "e", "input": ["b"], "privacy.public": True}).recipe.queries.input == ["/usr/b"]
    with pytest.raises(InvalidInput, match="needs --data"):
        load("study-queries-small")


@pytest.mark.parametrize("how", [({"input": ["mine.log"]}, []), ({}, ["queries.input=mine.log"])])
def test_another_log_is_not_public_because_the_recipes_was(how):
    with pytest.raises(InvalidInput, match="add --public"):
        load("study-queries-small", {"data": "/data", **how[0]}, how[1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        *(({"chains": [chain]}, "numbers from 1 to 2, in order") for chain in ("2+1", "3", "0", "one")),
        ({"models": [{"name": "a b"}, {"name": "A-b"}]}, "2 models are called"),
        ({"models": [{"name": "../"}]}, "letters or digits"),
        ({"models": [{"name": "M", "stages": [{"stage": "2"}]}]}, "the stages are 1, Q"),
        ({"pretrain": [{"rewrites": 1}]}, "an earlier stage"),
        ({"pretrain": [{"files": ["a"]}, {"rewrites": 1}]}, "name it with --teacher"),
        ({"teacher": {"model": "any"}}, "0 have `rewrites`"),
        ({"domains": []}, "domains is required"),
    ],
)
def test_a_bad_study_is_named(changes, message):
    with pytest.raises(InvalidInput, match=message):
        study(**changes)


def test_gains_are_over_the_last_stage_alone_and_over_one_stage_less():
    chains = [(3,), (1, 3), (1, 2, 3), (1,)]
    assert [baselines(chain, chains, 3) for chain in chains] == [[], [(3,)], [(3,), (1, 3)], []]


def test_an_interval_spans_all_seeds():
    assert over_seeds([1, 5], [(0, 2), (4, 7)]) == {"value": 3, "low": 0, "high": 7, "seeds": [1, 5]}


@pytest.mark.parametrize("remote", [False, True])
def test_a_dry_run_finds_what_is_done_and_the_cost_and_starts_nothing(remote, tmp_path, monkeypatch, serve):
    monkeypatch.chdir(tmp_path)
    pairs = made_up_pairs(300)
    for name, rows in {"test": pairs[:20], "early": pairs[20:100], "train": pairs[100:]}.items():
        write_rows(tmp_path / f"{name}.tsv", rows)
    with MockTeacher() as teacher, Client({"cleaning": serve("cleaning")} if remote else None) as client:
        chosen = teacher.options(max_sources=30, input_price=1, output_price=2)
        recipe = study(chosen, pretrain=[{"files": ["early.tsv"]}, {"rewrites": 1}])

        def done():
            found = dry_run(client, recipe)
            expected = found["teacher"]["estimate"].expected
            assert expected.requests == 60 and expected.cost > 0
            return [each["name"] for each in found["work"] if each["state"] == "done"]

        assert done() == client.jobs("cleaning") == []
        assert [each.files[0].name for each in client.artifacts()] == ["early.tsv"]  # For the estimate.
        with closing(Runner(client)) as runner:
            runner.run(list(recipe.graph)[:3])
        assert done() == ["T, test", "Q, training", "stage 1"]
        write_rows(tmp_path / "train.tsv", pairs[101:])
        assert done() == ["T, test"]
        assert [len(client.jobs(service)) for service in ("cleaning", "synthesis", "training")] == [3, 0, 0]
        assert not teacher.requests


@pytest.mark.parametrize(
    ("flow", "files", "steps"),
    [
        ("queries", {"input": ["train.tsv"]}, "clean train generate audit evaluate"),
        ("paraphrase", {"train": ["train.tsv"], "test": ["test.tsv"]}, "clean clean train generate evaluate evaluate"),
    ],
)
def test_a_flow_has_a_dry_run_too(flow, files, steps, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "test.tsv", made_up_pairs(20))
    write_rows(tmp_path / "train.tsv", made_up_queries(300) if flow == "queries" else made_up_pairs(200, seed=1))
    plan = load(flow, files | {"training.model": "lstm" if flow == "queries" else "transformer-tiny"})
    assert [(each["step"], each["state"]) for each in dry_run(client, plan)["work"]] == [
        (step, "to do") for step in steps.split()
    ]
    assert client.artifacts() == []
    with closing(Runner(client)) as runner:
        runner.run(step for step in plan.graph if step.action == "clean")
    assert all((each["state"] == "done") == (each["step"] == "clean") for each in dry_run(client, plan)["work"])
    assert client.jobs("training") == []
