import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.client import Client
from phrasemill.core.errors import InvalidInput, NotFound
from phrasemill.core.lines import read_lines
from phrasemill.evaluation.assessment.verdicts import GROUPS

QUICK = {"classifier_size": 0}


def flagged(response):
    return {figure.name for figure in response.figures if figure.flagged}


@pytest.fixture(scope="module")
def generators(trec, data):
    """What each generator writes, and the figure that must catch it. The first 1,000 queries are theirs alone."""
    chance = random.Random(0)
    fresh = trec[:1_000]
    questions = [line.split("\t")[0].split() for line in read_lines(data / "qqp/train.tsv.gz")]
    return {
        "copies": (chance.sample(trec[2_000:], 1_000), "copy_rate"),
        "copies a tenth": (trec[2_000:2_100] + fresh[100:], "copy_rate"),
        "copies and adds a word": (
            [f"{a} {b.split()[0]}" for a, b in zip(trec[2_000:], fresh, strict=False)],
            "new_pair_share",
        ),
        "repeats a word": ([f"{text} {text.split()[-1]}" for text in fresh], "repeated_word_rate"),
        "says one word": (["state"] * 1_000, "distinct_query_share"),
        "shuffles words": ([" ".join(chance.sample(w := text.split(), len(w))) for text in fresh], "word_order"),
        "misspells": ([text.replace("e", "q", 1) for text in fresh], "non_word_share"),
        # Cut to the real lengths, so that only the topics differ.
        "is from another domain": (
            [
                " ".join(words[-len(text.split()) :]).lower().strip("?")
                for words, text in zip(questions, fresh, strict=False)
            ],
            "word_distance",
        ),
    }


@pytest.mark.slow
def test_each_bad_generator_is_flagged_for_its_own_fault(client, trec, generators):
    for name, (generated, figure) in generators.items():
        response = client.assess(generated, trec[1_000:2_000], train=trec[2_000:], options=QUICK)
        assert figure in flagged(response), name
        assert response.findings


@pytest.mark.slow
def test_they_are_flagged_without_training_queries_too(client, trec, generators):
    for name in ("copies", "repeats a word", "shuffles words", "is from another domain"):
        generated, figure = generators[name]
        assert figure in flagged(client.assess(generated, trec[1_000:], options=QUICK)), name


@pytest.mark.slow
def test_the_classifier_passes_real_queries_and_catches_another_domain(client, trec, generators):
    def assess(generated):
        return client.assess(
            generated,
            trec[1_000:2_000],
            train=trec[2_000:],
            options={"classifier_size": 400, "judges": ["embeddings", "characters"]},
        )

    real = assess(trec[:1_000])
    names = [rule.name for group in GROUPS for rule in group if rule.name != "language_model_auc"]
    assert [figure.name for figure in real.figures] == names
    assert [judge.name for judge in real.judges] == ["embeddings", "characters"]
    assert (real.findings, real.notes) == ([], [])
    assert {"worst_auc", "classifier_auc"} <= flagged(assess(generators["is from another domain"][0]))


def test_the_word_list_suits_the_language(client):
    def non_words(response):
        return [figure.held_out for figure in response.figures if figure.name == "non_word_share"]

    german = [f"{a} {b}" for a in ("günstige", "neue", "kleine", "rote") for b in ("schuhe", "häuser", "stühle")]
    found = client.assess(german, german, options=QUICK)
    assert (found.language, non_words(found)) == ("de", [0])
    assert non_words(client.assess(german, german, options=QUICK | {"language": "en"}))[0] > 0.9
    chinese = client.assess(["红色椅子"], ["便宜的鞋", "新房子"], options=QUICK)
    assert (chinese.language, non_words(chinese)) == ("zh", [])
    assert any("no word list" in note for note in chinese.notes)


@pytest.mark.slow
@pytest.mark.parametrize(("generated", "real", "train"), [(200, 50, 0), (200, 100, 600), (3_000, 3_000, 4_000)])
def test_held_out_real_queries_pass_at_any_size(client, trec, generated, real, train):
    for seed in range(3):
        texts = random.Random(seed).sample(trec, generated + real + train)
        response = client.assess(
            texts[:generated], texts[generated:][:real], train=texts[generated + real :] or None, options=QUICK
        )
        assert response.findings == []
        assert any("samples are small" in note for note in response.notes) == (real < 500)


def test_the_same_request_gives_the_same_figures_here_and_from_a_server(client, serve, made_up):
    texts = made_up(900, 0)
    here = client.assess(texts[:300], texts[300:], options=QUICK | {"topics": 10})
    with Client(serve("evaluation")) as remote:
        assert remote.assess(iter(texts[:300]), iter(texts[300:]), options=QUICK | {"topics": 10}) == here
    assert client.assess(texts[:300], texts[300:], options=QUICK | {"topics": 10, "seed": 1}) != here
    assert (here.generated_count, here.held_out_count, here.reference_count) == (300, 300, 300)


def test_the_answer_holds_no_word_of_a_query_and_nothing_is_written(client, home, made_up):
    real = made_up(200, 0)
    response = client.assess(real, real, options=QUICK)
    assert "copy_rate" in flagged(response)
    assert not any(word in str(response) for word in ("kettles", "london", "wooden"))
    assert not list(home.iterdir())


def test_a_kept_index_is_used_in_place_of_a_fit(client, made_up):
    def lsa(response):
        return [figure for figure in response.figures if figure.name.startswith("lsa")]

    generated, real = made_up(100, 0), made_up(100, 1)
    first = client.assess(generated, real, train=made_up(300, 2), options=QUICK | {"save_index": True})
    again = client.assess(generated, real, train=["other words"], options=QUICK | {"index": first.index})
    assert len(lsa(first)) == 4
    assert (lsa(again), again.index) == (lsa(first), first.index)
    with pytest.raises(NotFound):
        client.assess(generated, real, options={"index": "lsa_index-" + "0" * 24})


def test_repeats_beyond_the_compared_sample_are_noted(client, made_up):
    response = client.assess(made_up(500, 0) * 10, made_up(50, 1), options=QUICK)
    assert any("of all generated ones, 10% are distinct" in note for note in response.notes)


@settings(max_examples=60)
@given(*[st.lists(st.text("ab ?'é1", max_size=6).filter(str.strip), min_size=2, max_size=6)] * 2)
def test_any_tiny_input_gives_finite_figures_and_no_flag(client, generated, real):
    response = client.assess(generated, real, options={"language": "en"})
    assert all(math.isfinite(each.generated + each.held_out + each.standard_error) for each in response.figures)
    assert not response.findings
    assert "too small" in response.notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"generated": [" "]}, "generated has no queries"),
        ({"real": ["one"]}, "real has one query"),
        ({"train": [""]}, "train has no queries"),
        ({"words": []}, "words is empty"),
        ({"options": {"language": "German"}}, "a code such as"),
        ({"options": {"topics": 0}}, "topics must be at least 1"),
    ],
)
def test_bad_requests_name_their_cause(client, arguments, message):
    with pytest.raises(InvalidInput, match=message):
        client.assess(**{"generated": ["a"], "real": ["b", "c"]} | arguments)
