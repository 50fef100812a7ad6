import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.text.sentences import sentences


@pytest.mark.parametrize(
    "text",
    [
        "It rains. |Is it cold? |Yes!",
        "my card is lost. |please block it",
        "Dr. Lee met J. K. Smith at 5 p.m. in St. Paul. |It cost $3.50 at example.com.",
        'He said "Stop. Go home." and left. |Wait... what?',
        "I said no. |See no. 5 (it is short. Really). |Set it to 20. |Then go.",
        "Run `cd .. && ls. now` first. |Then open <a title=Why? href=x> there.",
        "今天下雨。|你好吗？|好。",
    ],
)
def test_where_a_text_is_split(text):
    assert sentences(text.replace("|", "")) == text.split("|")


@given(st.text(st.sampled_from('aB3 .!?。"(){}')))
def test_the_sentences_join_to_the_text(text):
    assert "".join(sentences(text)) == text and all(sentences(text))
