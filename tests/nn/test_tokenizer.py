import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from phrasemill.core import hub
from phrasemill.core.errors import InvalidInput
from phrasemill.nn.tokenizer import Tokenizer
from phrasemill.v1.model_pb2 import SpecialTokens

CORPUS = ["cheap flights", "cheap café", "café near me"]
TOKENIZERS = [Tokenizer.of_subwords(CORPUS, 300), Tokenizer.of_characters(CORPUS, 300)]


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@given(text=st.text().map(str.strip))
@example(text="{x} 🙂 привет")
@example(text="a </s> b <s> <0xC3> <pad>")
def test_every_text_comes_back_whole(tokenizer, text):
    (tokens,) = tokenizer.encode([text])
    assert tokens.index(tokenizer.special.end) == len(tokens) - 1
    assert tokenizer.decode([tokens]) == [text]


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_a_saved_tokenizer_is_the_same(tokenizer, tmp_path):
    tokenizer.save(tmp_path)
    texts = ["cheap café </s> я"]
    assert Tokenizer.load(tmp_path, tokenizer.special).encode(texts) == tokenizer.encode(texts)


def test_a_common_character_is_one_token():
    assert len(TOKENIZERS[1].encode(["café"])[0]) == 5


@pytest.mark.parametrize("length", [10, 100_000])
def test_a_long_text_is_an_error_with_its_line_and_the_limit(length):
    with pytest.raises(InvalidInput, match=r"line 8 is too long.* 10 tokens"):
        TOKENIZERS[1].encode_lines(["short", "x" * length], 10, ["line 7", "line 8"])


@pytest.mark.slow
def test_t5_refuses_what_it_would_drop():
    tokenizer = Tokenizer.load(hub.snapshot("google-t5/t5-small"), SpecialTokens(start=0, end=1))
    assert [tokens is None for tokens in tokenizer.encode(["plain text", "{x}", "🙂", "щи"])] == [
        False,
        True,
        True,
        True,
    ]
    with pytest.raises(InvalidInput, match=r"line 2: .*cannot keep '\{' '\}'"):
        tokenizer.encode_lines(["fine", "set {x}"], 50, ["line 1", "line 2"])


def test_the_commonest_characters_come_first():
    tokenizer = Tokenizer.of_characters(["яяя b" * 400, "z"], 300)
    assert [tokenizer.core.id_to_token(id) for id in range(4, tokenizer.common_characters())] == ["я", " ", "b"]
    assert Tokenizer.of_characters([], 300).common_characters() == 0
