import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core import options
from phrasemill.text import fingerprints
from phrasemill.training.privacy import rarity
from phrasemill.v1.privacy_pb2 import PrivacyOptions

THINGS = ["ham", "duck", "fish", "goose", "pie", "rice", "corn"]


def rare_of(rows, **chosen):
    """Each row is a text, its number of users, and one of them."""
    log = pl.DataFrame(rows, rarity.COLUMNS, orient="row")
    return rarity.Rare.of(log, options.resolve(options.build(PrivacyOptions, chosen)))


def held_back(rare, texts):
    known = np.unique(np.concatenate(rare.hashes))
    places = fingerprints.with_rare_ngrams(known, texts) | set(
        fingerprints.contains(known, fingerprints.of_queries(texts)).nonzero()[0]
    )
    return [text for place, text in enumerate(texts) if place in places]


@pytest.fixture(scope="module")
def rare():
    return rare_of(
        [
            ("Zorblatt Quenneville's divorce", 1, 1),
            ("my blue parrot hates winter", 2, 2),
            ("山田太郎の住所", 1, 3),
            ("weather today", 900, 4),
            ("form 8841276 of 2019", 1, 5),
            *((f"xboxx {thing}", 1, 10 + user) for user, thing in enumerate(THINGS)),
            *((f"how to cook {thing}", 1, 20 + user) for user, thing in enumerate(THINGS)),
            *((f"{thing} for vexmoor", 1, 30) for thing in THINGS),
        ]
    )


def test_a_word_is_rare_by_its_users_however_often_one_typed_it(rare):
    assert sorted(rare.words) == ["8841276", "quennevilles", "vexmoor", "zorblatt"]


def test_rare_queries_words_and_phrases_are_held_back_and_common_ones_are_not(rare):
    secret = [
        "My blue parrot, hates  WINTER!",
        "who is ZORBLATT",
        "quennevilles",
        "a parrot hates",
        "to cook duck",
        "山田太",
    ]
    fine = ["", "Weather today", "divorce lawyer", "xboxx repair", "how to cook turnips", "2019 taxes"]
    assert held_back(rare, fine + secret) == secret


def test_without_user_ids_rewordings_do_not_pass_for_people():
    rows = [(f"{thing} for vexmoor", None, None) for thing in THINGS]
    assert list(rare_of(rows).words) == ["vexmoor"]
    assert list(rare_of(rows, min_wordings=7).words) == []
    assert held_back(rare_of(rows, min_wordings=1), ["ham for vexmoor", "for vexmoor"]) == ["ham for vexmoor"]


def test_a_pair_that_chance_explains_is_not_held_back():
    rows = [(f"{colour} {thing}", None, None) for colour in ("red", "blue", "old", "big") for thing in THINGS]
    assert held_back(rare_of([*rows, ("purple mortgage", None, None)]), ["a red ham", "a purple mortgage"]) == [
        "a purple mortgage"
    ]


def test_a_pair_that_one_user_reworded_is_held_back_however_common_its_words():
    pairs = [f"{colour} {thing}" for colour in ("red", "blue", "old", "big") for thing in THINGS]
    found = rare_of([*((text, 1, user) for user, text in enumerate(pairs)), ("red ham now", 1, 0)])
    assert held_back(found, ["a red ham", "a red pie"]) == ["a red ham"]


def test_another_languages_list_makes_its_words_public():
    rows = [("günstige wohnung zorblatt", None, None)]
    assert list(rare_of(rows, languages=["de"]).words) == ["zorblatt"]
    assert len(rare_of(rows).words) == 3


@settings(max_examples=15)
@given(st.integers(1, 100), st.booleans())
def test_one_persons_phrase_is_rare_and_their_rewordings_are_left_out(wordings, has_users):
    wordings = wordings if has_users else wordings % 24 + 1
    found = rare_of(
        [(f"purple giraffe mortgage {n}", *((1, 7) if has_users else (None, None))) for n in range(wordings)]
    )
    assert held_back(found, ["the purple giraffe mortgage"])
    assert wordings - len(found.rewordings) == min(wordings, 1 if has_users else rarity.TRAINED_WORDINGS)


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"])), max_size=5))
def test_a_text_is_judged_the_same_in_any_company(rare, others):
    known, texts = np.unique(np.concatenate(rare.hashes)), [*others, "blue", "parrot", "zorblatt"]
    assert fingerprints.with_rare_ngrams(known, texts) - set(range(len(others))) == {len(texts) - 1}
    assert fingerprints.of_queries(texts).tolist() == [fingerprints.of_queries([text])[0] for text in texts]


@pytest.mark.parametrize(("wordings", "is_held"), [(2, False), (3, True)])
def test_without_user_ids_a_repeated_pair_need_not_be_as_odd(wordings, is_held):
    rows = [(f"{colour} {number}", None, None) for colour in ("red", "blue") for number in range(10, 14)]
    rows += [(f"red blue {thing}", None, None) for thing in THINGS[:wordings]]
    rows += [(f"{first} {second}", None, None) for first in THINGS for second in THINGS]
    assert held_back(rare_of(rows), ["my red blue"]) == ["my red blue"] * is_held


def test_a_rare_phrase_is_held_back_with_letters_glued_to_it():
    found = rare_of([("rose carpenter", 1, 1), ("is rose carpenter", 1, 1), ("carpet", 9, 4)])
    glued = ["rose carpentertaine", "my primrose carpenter", "rosecarpenter jobs", "a rose carpenters"]
    assert held_back(found, [*glued, "rose carpet", "carpenterx rose", "red carpentertaine"]) == glued


@given(st.integers(1, 3), st.sampled_from(["vexmoor {}", "{} vexmoor", "find {} vexmoor now"]))
def test_a_word_typed_anywhere_in_a_search_is_one_wording(step, search):
    word = "antidisestablishmentarianism" * 3
    drafts = [(search.format(word[:end]), None, None) for end in range(1, len(word), step)]
    assert len(drafts) > 25
    assert "vexmoor" in rare_of(drafts).words


def test_a_phrase_of_one_persons_many_ids_is_trained_on_five_times():
    found = rare_of([(f"purple giraffe mortgage {n}", 1, n) for n in range(24)], min_users=25)
    assert len(found.rewordings) == 24 - rarity.TRAINED_WORDINGS
