import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacremoses import MosesDetokenizer

from phrasemill.cleaning.detokenize import detokenize
from phrasemill.text.overlap import skeleton

MOSES = MosesDetokenizer("en")
TOKENS = ["the", "Cats", "3.5", ".NET", ",", ".", "?", "...", "%", ";", "(", ")", "$", '"']


def rejoined(text):
    return detokenize(pl.Series([text]))[0]


@pytest.mark.parametrize(
    ("tokenised", "plain"),
    [
        ("I do n't know -LRB- yet -RRB- .", "I don't know (yet)."),
        ("ca n't , wo n't ; it 's gon na rain -lsb- sic -rsb- ...", "can't, won't; it's gonna rain [sic]..."),
        ("Is $ 5 a 10 % tip in .NET ?", "Is $5 a 10% tip in .NET?"),
        ("`` Go , '' she said -LRB- `` now '' -RRB- .", '"Go," she said ("now").'),
        ("What ` s the meaning of ` why not ? '", "What's the meaning of 'why not?'"),
        ("“ Stop ! ” she cried . “ It ’s hot , is n’t it ? ”", "“Stop!” she cried. “It’s hot, isn’t it?”"),
        ("Ann ’s word was ‘ no ’ , not “ maybe ” .", "Ann’s word was ‘no’, not “maybe”."),
        ("I don &apos;t sell &quot; R &amp; B &quot; , it &apos;s old .", "I don't sell \"R & B\", it's old."),
        ("a 6 &apos; x 9 &apos; , hand @-@ made rug", "a 6' x 9', hand-made rug"),
        ("he said &apos; take 5 &apos; again .", "he said 'take 5' again."),
        ("the States ' laws , Ann 's cat", "the States' laws, Ann's cat"),
        ("`` How '' `` great '' '' was he ? ''", 'How "great" was he?'),
    ],
)
def test_tokenised_text_is_rejoined(tokenised, plain):
    assert rejoined(tokenised) == plain
    assert rejoined(plain) == plain


@pytest.mark.parametrize(
    "text",
    [
        'a 12 " pizza',
        "rock 'n' roll",
        "use `ls` or .bashrc",
        "5 $ each",
        "the tag &lt;b&gt;",
        "a 12 ” disc",
        "你好 世界",
    ],
)
def test_other_text_is_left_alone(text):
    assert rejoined(text) == text


@given(st.lists(st.sampled_from(TOKENS), max_size=10))
def test_the_bulk_path_gives_what_moses_gives(tokens):
    tokens = ["It", "'s", *tokens, "."]
    assert rejoined(" ".join(tokens)) == MOSES.detokenize(tokens)


@given(st.lists(st.sampled_from([*TOKENS, "``", "''", "`", "'", "-LRB-", "n't"]), min_size=1).map(" ".join))
def test_no_letter_is_lost_and_no_placeholder_is_left(text):
    assert skeleton(rejoined(text)) == skeleton(text)
    assert rejoined(text).isprintable()
