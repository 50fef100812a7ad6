import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.core import corpus
from phrasemill.text import seen

LOG = [
    "Zorblatt Quenneville's divorce",
    "my blue parrot hates winter",
    "山田太郎の住所",
    *(f"xboxx games for {who}" for who in ("kids", "girls", "boys", "two", "me")),
    *(f"how to cook a {what}" for what in ("ham", "duck", "fish", "goose", "pie")),
]


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seen")
    corpus.write_queries(folder / "rows", LOG)
    seen.save(folder, seen.of_log([folder / "rows"]))
    return seen.load(folder)


def test_a_copy_is_one_in_any_case_spacing_or_punctuation(known):
    texts = ["My blue parrot, hates  WINTER!", "my blue parrot", "zorblatt"]
    assert seen.contains(known, seen.fingerprints(texts)).tolist() == [True, False, False]


def test_rare_words_and_phrases_are_found_and_common_ones_are_not(known):
    rare = [
        "who is ZORBLATT",
        "quennevilles house",
        "why a blue parrot hates winter so",
        "to cook a duck fast",
        "住山田太郎",
    ]
    fine = [
        "",
        "divorce lawyer",
        "xboxx repair",
        "how to cook a turnip",
        "a blue parrot hates",
        "winter xboxx games for",
    ]
    assert seen.with_rare_pieces(known, fine + rare) == set(range(len(fine), len(fine) + len(rare)))


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"])), max_size=5))
def test_a_text_is_judged_the_same_in_any_company(known, others):
    texts = [*others, "blue parrot", "hates winter", "zorblatt"]
    assert seen.with_rare_pieces(known, texts) - set(range(len(others))) == {len(texts) - 1}
    assert seen.fingerprints(texts).tolist() == [seen.fingerprints([text])[0] for text in texts]
