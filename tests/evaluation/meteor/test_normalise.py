"""Splitting text into words. The expected words are the jar's."""

import pytest

from phrasemill.evaluation.meteor.normalise import END, split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b,c", "a , b,c"),
        ("a--b a---b a - b a-b-c-d a\u2013b a\u2014b", "a b a--b a - b a b-c d a - b a \u2014 b"),
        ("1990's 'tis dogs' a'b'c ''x''", "1990 's ' tis dogs ' a 'b'c \" x \""),
        ("U.S. is U.S.A. U.S Ph.D. 3. x 3. X", "us is usa u.s phd 3. x 3 . x"),
        ("a... b ..c. ... d. . x", "a ... b .. c . ... d . . x"),
        ("No. 5 No. X Nos. X end.", "no. 5 no . x nos. x end ."),
        ("&amp; <b>", "& amp ; < b >"),
        ("Café\xa0日本", "café 日 本"),
        ("\x01x\x01", "x"),
    ],
)
def test_words(english, text, words):
    assert split_words([text], english) == [*words.split(), END]


def test_a_rule_never_looks_into_the_next_segment(english):
    assert split_words(["end.", "", "next"], english) == ["end", ".", END, END, "next", END]
