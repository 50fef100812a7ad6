"""The rule that words keep their roles: `from Boston to Denver` is not `from Denver to Boston`.

A word's role is the token before it, articles aside, and a number's is also the token after it. Embeddings and
entailment models both miss most such swaps.
"""

from collections import Counter
from collections.abc import Sequence

from phrasemill.text.faithfulness.numbers import read_numbers
from phrasemill.text.faithfulness.wording import DETERMINERS, FUNCTION_WORDS, Wording, stem, table, word_set

_START = "^"
_MARKERS = table("from leaving departing; to into towards toward onto; ^ . ! ? please")
_SKIPPED = DETERMINERS | {"{", "}", "$", "€", "£", '"', "<", ">", "[", "]"}
_SYMMETRIC = frozenset(map(stem, word_set("and or nor vs versus between , / & - + plus times x is are was were")))
_DISTANCES = frozenset(["far", "distance", "distant", "apart", "differ", "different", "difference", "compare"])
_PRONOUNS = table("i me; we us; he him; she her; they them; you")
_DIRECTIONS = {"from", "to"}


def swapped_roles(source: Wording, rewrite: Wording) -> str:
    if source.vocabulary & _DISTANCES:
        return _swap(source.read(_counted), rewrite.read(_counted))
    ours, theirs = source.read(_roles), rewrite.read(_roles)
    for word in sorted(ours.keys() & theirs.keys()):
        if {ours[word], theirs[word]} == _DIRECTIONS and not word.endswith("ing"):
            return f"{ours[word]} {word} became {theirs[word]} {word}"
    return _swap(ours, theirs) or _swap(source.read(_counted), rewrite.read(_counted))


def _swap(ours: dict[str, str], theirs: dict[str, str]) -> str:
    """Two words of which each took the other's role."""
    moves = {(ours[word], theirs[word]): word for word in sorted(ours) if theirs.get(word, ours[word]) != ours[word]}
    for (old, new), word in moves.items():
        if (new, old) in moves and _SYMMETRIC.isdisjoint((old, new)):
            return f"{word} and {moves[new, old]} changed places"
    return ""


def _roles(text: Wording) -> dict[str, str]:
    """The role of each content word or pronoun that occurs once."""
    tokens = [token for token in text.line.replace("out of", "from").split() if token not in _SKIPPED]
    before = [_MARKERS.get(token) or stem(token) for token in [_START, *tokens]]
    roles = [
        (_PRONOUNS.get(token, token), role)
        for token, role in zip(tokens, before, strict=False)
        if token in _PRONOUNS or (token not in FUNCTION_WORDS and token[0].isalnum())
    ]
    return _unambiguous(roles)


def _counted(text: Wording) -> dict[str, str]:
    """What each number counts."""
    after = ((number.value, text.at(number.end)) for number in text.read(read_numbers))
    return _unambiguous([(value, stem(word)) for value, word in after if word.isalpha() and word not in FUNCTION_WORDS])


def _unambiguous(roles: Sequence[tuple[str, str]]) -> dict[str, str]:
    counts = Counter(word for word, _ in roles)
    return {word: role for word, role in roles if counts[word] == 1}
