import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU

from phrasemill.core.errors import InvalidInput

OPTIONS = st.fixed_dictionaries(
    {"tokenize": st.sampled_from(["13a", "none", "intl", "char", "zh"])},
    optional={
        "lowercase": st.booleans(),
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


@pytest.mark.parametrize(
    ("language", "pair"),
    [
        ("zh", ("我们明天去北京。", ["明天我们去北京，好吗？"])),
        ("ja", ("私は明日東京へ行きます。", ["明日、私は東京に行きます。"])),
        ("ko", ("나는 내일 서울에 갑니다.", ["저는 내일 서울로 갑니다."])),
        ("de", ("Wir fahren morgen.", ["Morgen fahren wir."])),
    ],
)
def test_the_language_chooses_sacrebleus_tokenizer(agrees, language, pair):
    agrees("bleu", BLEU(trg_lang=language), [pair], language=language)


@pytest.mark.slow
def test_a_tokenizer_that_needs_an_extra_names_it():
    program = "import sys; sys.modules['MeCab'] = None; from phrasemill.client import Client; "
    program += "Client().score(['a'], ['a'], language='ja')"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "MeCab is missing; install Phrasemill's extra [mecab]" in result.stderr
