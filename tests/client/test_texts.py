import pytest

from phrasemill.client.texts import checked
from phrasemill.core.errors import InvalidInput


def test_strings_pass():
    assert list(checked("real", iter(["a", "", "é"]))) == ["a", "", "é"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("queries.txt", "real must be a list of strings, not a str"),
        (["a", float("nan")], "real, item 2: a float"),
        (["\ud800"], "real, item 1: a lone surrogate"),
        ([], "real is empty"),
    ],
)
def test_slips_are_named(texts, message):
    with pytest.raises(InvalidInput, match=message):
        list(checked("real", texts))
