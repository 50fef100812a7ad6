import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.flows.recipes import loading, stages


def load(*arguments, **named):
    return loading.load(*arguments, **named).recipe


def test_flags_win_over_the_file_and_the_file_over_its_flow(tmp_path, monkeypatch):
    (path := tmp_path / "mine.yaml").write_bytes(
        "\ufeffflow: queries\r\ninput: log.csv\r\nseed: 7\r\ngeneration: {prefix: no, count: 5, seed: 1}\r\n"
        "training: {learning_rate: 1e-4}\r\ncleaning: {split: {dev: 0.1}}\r\n".encode()
    )
    monkeypatch.chdir("/")
    recipe = load(str(path), {"generation.count": 6}, ["training.steps=3"])
    assert list(recipe.input) == [str(tmp_path / "log.csv")]
    assert (recipe.generation.prefix, recipe.generation.count, recipe.generation.seed) == ("no", 6, 1)
    assert (recipe.training.learning_rate, recipe.training.steps, recipe.training.seed) == (1e-4, 3, 7)
    assert (recipe.cleaning.split.dev, recipe.cleaning.split.test) == (0.1, 0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs the line `flow: queries`"),
        ("flow: queries", "needs --input"),
        ("flow: queries\ninput: [a]\ntraning: {}", "did you mean training"),
        ("flow: queries\ninput: [a]\ntraining: lstm", "training takes named options"),
        ("flow: queries\ninput: [a]\ninput: [b]", "line 3.*`input` is there twice"),
        ("flow: queries\n\tinput: a", "line 2: not valid YAML.*use plain spaces"),
        ("flow: Queries", "one of queries, paraphrase, study, not 'Queries'"),
        ("flow: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("flow: paraphrase\ntrain: [a]\ntest: [b]\npretrain: [{training: {steps: 1}}]", r"pretrain\.files is required"),
    ],
)
def test_a_bad_recipe_is_named(text, message, tmp_path):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InvalidInput, match=message):
        load(str(tmp_path / "bad.yaml"))


def test_a_flow_that_is_called_directly_gets_the_same_defaults():
    values = {"input": ["log.txt"], "seed": 3}
    assert loading.complete("queries", {"flow": "queries", **values}).recipe == load("queries", values)


def test_a_models_folder_is_relative_to_the_recipe(tmp_path):
    (tmp_path / "models" / "first").mkdir(parents=True)
    (tmp_path / "mine.yaml").write_text("{flow: queries, input: [a], training: {model: models/first}}")
    assert load(str(tmp_path / "mine.yaml")).training.model == str(tmp_path / "models" / "first")


def test_no_teacher_is_used_unless_one_is_named():
    files = {"train": ["a"], "test": ["b"], "seed": 1}
    assert not load("staged", files).HasField("teacher")
    assert load("staged", files, ["teacher.max_sources=5"]).teacher.seed == 1


def test_a_flag_wins_over_the_recipes_steps_and_stages(tmp_path):
    (path := tmp_path / "mine.yaml").write_text(
        "{flow: paraphrase, train: [a], test: [b], training: {steps: 9, seed: 1},"
        " pretrain: [{files: [c], training: {epochs: 1}}]}"
    )
    recipe = load(str(path), {"training.steps": 5, "seed": 2})
    assert (stages.layered(recipe.training, recipe.pretrain[0].training).steps, recipe.training.seed) == (5, 2)
    assert not load(str(path), settings=["training.epochs=3"]).training.HasField("steps")


def test_another_log_is_not_public_because_the_recipes_own_was(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("{flow: queries, input: [a], privacy: {public: true}}")
    assert load(str(path)).privacy.public
    assert not load(str(path), {"input": ["b"]}).privacy.public
    assert load(str(path), {"input": ["b"], "privacy.public": True}).privacy.public
