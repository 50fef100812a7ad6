"""Reasoning, control tokens and terminal codes in replies."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.synthesis import authoring, filters
from phrasemill.synthesis.tasks import Reply

SOURCE, REWRITE = "The shop was shut.", "The store was closed."
TOKENS = ["<|im_end|>", "<|eot_id|>", "<end_of_turn>", "</s>", "<turn|>", "<\uff5cend\u2581of\u2581sentence\uff5c>"]


def judged(text, source=SOURCE):
    rewrite, reason = filters.judge(filters.Text(source), Reply(text, "stop", 0, 0))
    return reason or rewrite.raw


@pytest.mark.parametrize(
    "shape",
    [
        *(f"{{}}{token}" for token in TOKENS),
        '"{}" <|im_end|>\n<|endoftext|>\n',
        "\x1b[1;32m{}\x1b[0m",
        "<think>Simpler words.</think>\n\n{}",
        "They want it simpler.\nI will swap two words.\n</think>\n\n{}<|im_end|>",
        "[THINK]Simpler words.[/THINK]{}",
        "<|channel|>analysis<|message|>Simpler.<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
    ],
)
def test_markup_round_a_rewrite_is_removed(shape):
    assert judged(shape.format(REWRITE)) == REWRITE


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("The store was closed.<|im_end|><|im_start|>user", "markup"),
        ("The store was clo\x1b[3D\x1b[Kclosed.", "markup"),
        ("The store was closed.\x1b]0;title\x07", "markup"),
        ("The store was closed. <think>Or is", "markup"),
        ("<think>The store was closed.", "empty"),
        ("The store was closed.</think>", "empty"),
    ],
)
def test_markup_that_cannot_be_removed_rejects_the_rewrite(text, reason):
    assert judged(text) == reason


@pytest.mark.parametrize("tag", ["</s>", "</think>", "<b>"])
def test_a_tag_that_the_source_holds_is_text(tag):
    assert judged(f"Finish each line with {tag}", f"End each line with {tag}") == f"Finish each line with {tag}"


@given(st.lists(st.tuples(st.sampled_from([*TOKENS, "\x1b[0m", "\x1b[2J", "\x9b", "\0"]), st.integers(0, 4))))
def test_wherever_markup_stands_none_is_kept(insertions):
    words = [*REWRITE.split(), ""]
    for mark, place in insertions:
        words[place] = mark + words[place]
    assert judged(" ".join(words)) in (REWRITE, "markup")


def test_written_sources_have_none():
    text = "Ten, then.\n</think>\nIt rains.\nIt \x1b[2Jpours.\nIt snows.<|im_end|>"
    assert authoring.sentences(Reply(text, "stop", 0, 0)) == ["It rains.", "It snows."]
