import importlib.util

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU

from phrasemill.core.errors import CannotProceed, InvalidInput

OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "lowercase": st.booleans(),
        "tokenize": st.sampled_from(["13a", "none", "intl", "char", "zh"]),
        "smooth_method": st.sampled_from(["exp", "floor", "add-k", "none"]),
        "smooth_value": st.sampled_from([0.0, 0.3, 2.0]),
        "max_ngram_order": st.integers(1, 6),
        "effective_order": st.booleans(),
    },
)


@settings(max_examples=300)
@given(options=OPTIONS, data=st.data())
def test_equals_sacrebleu(agrees, segments, options, data):
    agrees("bleu", BLEU(**options), data.draw(segments), bleu=options)


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize(
    "text",
    ["a..5 1,000.5-3", "a &amp;lt; b &AMP; &quot;c&quot;", "a<skip<skipped>ped>b", "well-\nknown-\n", "a-<skipped>\nb"],
)
def test_13a_replacements(agrees, text, lowercase):
    tokenised = BLEU(lowercase=lowercase)._preprocess_segment(text)
    agrees("bleu", BLEU(lowercase=lowercase), [(text, [tokenised]), (tokenised, [text])], bleu={"lowercase": lowercase})


def test_of_two_equally_close_references_the_shorter_sets_the_length(client):
    details = client.score(["a b c d"], [["a b c d e", "a b c"]], ["bleu"])["bleu"].details
    assert details.endswith("hyp_len = 4 ref_len = 3)")


def test_segment_scores_are_sentence_bleu(client):
    hypotheses, references = ["cheap flights", "a table for two"], [["cheap flights paris"], ["book a table for 2"]]
    original = BLEU(effective_order=True)
    expected = [original.sentence_score(*pair).score for pair in zip(hypotheses, references, strict=True)]
    result = client.score(hypotheses, references, ["bleu"], segments=True)["bleu"]
    assert list(result.segments) == pytest.approx(expected, rel=1e-13)
    assert result.segment_signature == str(original.get_signature()) != result.signature


def test_an_unknown_tokenizer_lists_the_known(client):
    with pytest.raises(InvalidInput, match=r"unknown tokenizer 'moses'.*13a"):
        client.score(["a"], ["a"], bleu={"tokenize": "moses"})


@pytest.mark.skipif(importlib.util.find_spec("MeCab") is not None, reason="MeCab is installed")
def test_a_tokenizer_that_needs_an_extra_names_it(client):
    with pytest.raises(CannotProceed, match=r"sacrebleu\[ja\]"):
        client.score(["a"], ["a"], bleu={"tokenize": "ja-mecab"})
