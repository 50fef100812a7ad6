import polars as pl
import pytest
from fixtures.models import store_corpus

from phrasemill.core import corpus, options
from phrasemill.core.store import Store
from phrasemill.text import fingerprints
from phrasemill.training import service
from phrasemill.training.privacy import corpora
from phrasemill.v1.privacy_pb2 import PrivacyOptions
from phrasemill.v1.training_pb2 import TrainRequest

LOG = ["欧阳锟燊离婚律师", "计算机", "红色自行车配件批发", "冰箱", "洗衣机", "矿泉水", "张建华离婚"]


@pytest.mark.parametrize(
    ("sample", "is_held"),
    [
        ("北京欧阳锟燊", True),  # A name that the dictionary lacks.
        ("张建华地址", True),  # And one that it has.
        ("粉红色自行车配件", True),  # A rare phrase of three words, though the first is now cut otherwise.
        ("计算机冰箱", False),  # Dictionary words are no secret, however few people typed them.
        ("儿童自行车", False),
    ],
)
def test_a_chinese_phrase_is_made_of_words(tmp_path, sample, is_held):
    pl.DataFrame({"text": LOG}).write_parquet(tmp_path / "log")
    result = corpora.write(tmp_path / "log", None, options.resolve(PrivacyOptions()), 0, tmp_path)
    assert (result.language, result.languages) == ("zh", ["zh", "en"])
    assert bool(fingerprints.with_rare_ngrams(fingerprints.load(tmp_path), [sample])) == is_held


@pytest.mark.parametrize(
    ("log", "privacy", "model"),
    [(LOG, {}, "characters"), (LOG, {"epsilon": 8}, ""), (LOG, {"languages": ["en"]}, ""), (["red boats"], {}, "")],
)
def test_the_default_model_follows_the_script_unless_epsilon_forbids_looking(log, privacy, model):
    request = TrainRequest(privacy=privacy)
    service._choose_model(request, Store().folder(store_corpus(log)) / corpus.FILE)
    assert request.options.model == model
