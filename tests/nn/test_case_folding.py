import pytest
import torch
from fixtures.models import made_up_queries, new_workspace, train_here
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core import options
from phrasemill.core.store import Store
from phrasemill.generation import queries
from phrasemill.generation.model_cache import ModelCache
from phrasemill.nn import case_folding, importing
from phrasemill.nn.saved import SavedModel
from phrasemill.training import prepare
from phrasemill.v1.generation_pb2 import QueryOptions
from phrasemill.v1.model_pb2 import Shape
from phrasemill.v1.training_pb2 import TrainRequest


@pytest.fixture(scope="module")
def cased(hub_folder):
    return importing.load(hub_folder("gpt2"), Shape(max_tokens=32))


@pytest.fixture(scope="module")
def folded(cased, tmp_path_factory):
    case_folding.fold(cased).save(folder := tmp_path_factory.mktemp("folded"))
    return SavedModel.load(folder)


def test_a_lower_case_word_gets_the_token_of_its_capitalised_form(cased, folded):
    (old, _), (new, end) = cased.tokenizer.encode(["Where"])[0], folded.tokenizer.encode(["where"])[0]
    assert len(cased.tokenizer.encode(["where"])[0]) > 2
    torch.testing.assert_close(folded.model.embedding.weight[new], cased.model.embedding.weight[old])
    assert folded.tokenizer.core.id_to_token(end) == "</s>"
    assert case_folding.can_fold(cased) and not case_folding.can_fold(folded)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.one_of(st.text(), st.sampled_from(["Where ARE Éclairs", "a </s> b", "Ġ ġ"])))
def test_any_text_still_comes_back_whole(folded, text):
    (tokens,) = folded.tokenizer.encode([text])
    assert folded.tokenizer.decode([tokens]) == [text.strip()]


@pytest.mark.parametrize(("spell", "is_folded"), [(str.lower, True), (str.title, False)])
def test_training_folds_only_for_a_lower_case_log(hub_folder, spell, is_folded):
    initial = Store().add("pretrained", list(hub_folder("gpt2").iterdir())).id
    chosen = {"steps": 2, "profile": False, "softmax_samples": 50}
    workspace = new_workspace(list(map(spell, made_up_queries(50))), chosen, initial=initial, privacy={"public": True})
    prepare.prepare(workspace.read("request", TrainRequest), workspace, "cpu")  # So that the job below resumes.
    trained = train_here(workspace)
    assert trained.options.fold_case == is_folded
    assert case_folding.can_fold(SavedModel.load(Store().folder(trained.model.id))) != is_folded
    model = ModelCache().get(Store(), trained.model.id, options.resolve(QueryOptions()))
    typed, lowered = (
        queries.sampler(model, QueryOptions(prefix=prefix), 0, lambda: None)(200) for prefix in ("Red Cars", "red cars")
    )
    assert all(text.startswith("Red Cars") for text in filter(None, typed)) and any(typed)
    assert ([text and text[8:] for text in typed] == [text and text[8:] for text in lowered]) == is_folded
