import random

import polars as pl
import pytest

from phrasemill.core.errors import Unavailable
from phrasemill.evaluation.assessment import character_ngrams, judges, language_model
from phrasemill.text import embeddings

ALL = ["embeddings", "characters", "language_model"]


def measured(drawn, names, language="en"):
    return judges.measure(drawn, judges.panel(names, language), 1_000, lambda: None)


def test_characters_pass_the_real_grammar_and_catch_a_changed_spelling(samples, made_up):
    real, train = made_up(600, 1), made_up(600, 2)
    assert measured(samples(made_up(600, 0), real, train), ["characters"])["character_auc"][:2] == pytest.approx(
        (0.5, 0.5), abs=0.05
    )
    respelt = [text.replace("s ", "z ") for text in made_up(600, 0)]
    assert measured(samples(respelt, real, train), ["characters"])["character_auc"].generated > 0.9


def test_the_worst_judge_counts(samples, made_up):
    blind = judges.Judge("blind", "blind_auc", "", lambda texts: pl.DataFrame({"x": [1.0] * len(texts)}).to_numpy())
    drawn = samples([f"{text}!" for text in made_up(50, 0)], made_up(50, 1), made_up(50, 2))
    found = judges.measure(drawn, [blind, *judges.panel(["characters"], "en")], 50, lambda: None)
    assert found["worst_auc"].generated == found["character_auc"].generated > 0.9 > found["blind_auc"].generated


def test_each_text_has_a_row_of_unit_length_whatever_it_holds():
    rows = character_ngrams.features(pl.Series(["a", "椅子", "\x00", "a" * 5_000]))
    assert (rows * rows).sum(1) == pytest.approx([1] * 4)


def test_too_few_queries_give_no_figure(samples, made_up):
    assert measured(samples(made_up(19, 0), made_up(50, 1), made_up(50, 2)), ALL) == {"worst_auc": None}


def test_without_a_model_the_error_says_how_to_go_on(samples, made_up, monkeypatch):
    def fail(texts, model):
        raise Unavailable("cannot download it")

    monkeypatch.setattr(embeddings, "embed", fail)
    with pytest.raises(Unavailable, match="judges=characters"):
        measured(samples(made_up(20, 0), made_up(20, 1), made_up(20, 2)), ALL)


def test_other_languages_get_multilingual_models():
    assert all("multilingual" in judge.model for judge in judges.panel(ALL, "zh") if judge.model)


@pytest.mark.slow
def test_the_language_model_passes_real_queries_and_catches_shuffled_words(samples, trec):
    chance, long = random.Random(0), [text for text in trec if len(text.split()) == 4]
    shuffled = [" ".join(chance.sample(text.split(), 4)) for text in long[:120]]
    found = measured(samples(shuffled, long[120:240], long[240:360]), ["language_model"])["language_model_auc"]
    assert found.generated > 0.7 and found.held_out == pytest.approx(0.5, abs=0.1)


@pytest.mark.slow
def test_a_text_that_has_no_token_or_spells_a_special_one_gets_finite_features():
    rows = language_model.features(pl.Series(["\u0301", "[MASK]", "a " * 500, "tea"]), language_model.model_for("en"))
    assert rows.shape[0] == 4 and abs(rows).max() < 10
