"""A student made of some of a BART's layers and tokens."""

import pytest
import torch
from fixtures.models import made_up_pairs, new_workspace, train_here
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import Store
from phrasemill.nn import importing, shrinking
from phrasemill.nn.saved import SavedModel
from phrasemill.v1.model_pb2 import Shape

USED = "Where are quiet tents in quito?"


@pytest.fixture(scope="module")
def folder(hub_folder):
    return hub_folder("bart")


@pytest.fixture(scope="module")
def bart(folder):
    return importing.load(folder, Shape(max_tokens=64, dropout=0))


@given(st.integers(1, 24), st.data())
def test_the_kept_layers_are_distinct_in_order_and_include_both_ends(layers, data):
    kept = shrinking.spaced(layers, count := data.draw(st.integers(1, layers)))
    assert kept == sorted(set(kept)) and len(kept) == count and kept[-1] == layers - 1 and (count == 1 or not kept[0])


@given(st.text(max_size=20).map(str.strip), st.integers(285, 329))
def test_a_trimmed_vocabulary_spells_any_text_and_splits_the_corpus_as_before(bart, text, size):
    words, old_ids = shrinking.trim(bart.tokenizer, size, [USED])
    assert len(words) == len(old_ids) == size
    assert words.decode(words.encode([text])) == [text]
    assert [old_ids[id] for id in words.encode([USED])[0]] == bart.tokenizer.encode([USED])[0]


def test_the_student_has_the_weights_of_what_it_kept(bart):
    student = shrinking.shrink(bart, Shape(layers=1, vocabulary=300), [USED])
    (ours,), (theirs,) = student.tokenizer.encode([USED]), bart.tokenizer.encode([USED])
    assert torch.equal(student.model.embedding.weight[ours], bart.model.embedding.weight[theirs])
    (layer,) = student.model.decoder.layers
    assert torch.equal(layer.cross_kv.weight, bart.model.decoder.layers[-1].cross_kv.weight)
    again = shrinking.shrink(bart, student.card.shape, [USED])  # As a resumed job asks for it.
    assert again.tokenizer.core.get_vocab() == student.tokenizer.core.get_vocab()


@pytest.mark.parametrize("wanted", [{"layers": 3}, {"encoder_layers": 0}, {"vocabulary": 100}])
def test_a_size_that_cannot_be_cut_from_the_model_is_refused(bart, wanted):
    with pytest.raises(InvalidInput, match=f"shape.{next(iter(wanted))} must be"):
        shrinking.shrink(bart, Shape(**wanted), [])


def test_training_starts_from_the_student(folder):
    initial = Store().add("pretrained", sorted(folder.iterdir())).id
    chosen = {"steps": 2, "shape": {"encoder_layers": 1, "layers": 1, "vocabulary": 300}}
    result = train_here(new_workspace(made_up_pairs(20), chosen, initial=initial))
    saved = SavedModel.load(Store().folder(result.model.id))
    assert (len(saved.model.encoder.layers), len(saved.model.decoder.layers), len(saved.tokenizer)) == (1, 1, 300)
