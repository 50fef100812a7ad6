from collections import Counter

import numpy as np
import pytest
from gensim import corpora, models, similarities
from gensim.parsing.preprocessing import STOPWORDS
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.assessment import lsa

TEXTS = st.lists(st.lists(st.sampled_from(["the", *"bcdfgh"]), max_size=4).map(" ".join), min_size=1, max_size=20)


def gensim_cosines(generated, real, seed):
    """The method, written with gensim alone and one query at a time."""
    documents = [[word for word in text.split() if word not in STOPWORDS] for text in real]
    counts = Counter(word for document in documents for word in document)
    dictionary = corpora.Dictionary([word for word in document if counts[word] > 1] for document in documents)
    bags = [dictionary.doc2bow(document) for document in documents]
    tfidf = models.TfidfModel(bags)
    lsi = models.LsiModel(tfidf[bags], id2word=dictionary, num_topics=200, random_seed=seed)
    index = similarities.MatrixSimilarity(lsi[tfidf[bags]], num_features=200)
    return np.array([index[lsi[tfidf[dictionary.doc2bow(text.split())]]] for text in generated])


def assert_same(ours, cosines):
    assert ours.mean_cosine == pytest.approx(cosines.mean(1), abs=1e-6)
    for counts, threshold in ((ours.close, lsa.CLOSE), (ours.positive, lsa.ZERO)):
        assert np.all((cosines > threshold + 8e-7).sum(1) <= counts)
        assert np.all(counts <= (cosines > threshold - 8e-7).sum(1))
    assert ours.is_zero.tolist() == (~cosines.any(1)).tolist()


@pytest.mark.slow
def test_each_query_gets_gensims_figures(trec, split):
    plain = [text for text in trec if text.replace(" ", "").isalnum()]
    generated, real = plain[:1_000], plain[1_000:]
    assert_same(lsa.Index.fit(split(real), 200, seed=3).compare(split(generated)), gensim_cosines(generated, real, 3))


@settings(max_examples=40)
@given(TEXTS, TEXTS)
def test_tiny_corpora_get_gensims_figures(split, generated, real):
    if index := lsa.Index.fit(split(real), 200, seed=0):
        assert_same(index.compare(split(generated)), gensim_cosines(generated, real, 0))


def test_an_index_of_unrelated_words_gives_known_figures(split):
    index = lsa.Index.fit(split(["cats", "cats", "the dogs", "dogs once"]), 200, seed=0)
    figures = index.compare(split(["cats", "cats dogs", "the once"]))
    assert figures.mean_cosine == pytest.approx([0.5, 0.5**0.5, 0])
    assert (figures.close.tolist(), figures.positive.tolist()) == ([2, 4, 0], [2, 4, 0])
    assert figures.is_zero.tolist() == [False, False, True]


@pytest.mark.parametrize("real", [["one cat", "two dogs"], ["cats", "cats"], ["?"]])
def test_no_telling_word_gives_no_index(split, real):
    assert lsa.Index.fit(split(real), 200, seed=0) is None


@pytest.mark.parametrize(
    ("name", "content"), [("words.json", '["a"]'), ("words.json", "{"), ("vectors.safetensors", "")]
)
def test_a_damaged_index_is_refused(split, made_up, tmp_path, name, content):
    lsa.Index.fit(split(made_up(50, 0)), 200, seed=0).save(tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(InvalidInput, match="damaged"):
        lsa.Index.load(tmp_path)
