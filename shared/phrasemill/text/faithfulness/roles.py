"""The rule that words keep their roles: `from Boston to Denver` is not `from Denver to Boston`.

A word's role is the token before it, articles aside, and a number's is also the words around it. Embeddings and
entailment models both miss most such swaps.
"""

from collections import Counter
from collections.abc import Sequence

from phrasemill.text.faithfulness.dates import DAYS
from phrasemill.text.faithfulness.numbers import read_numbers
from phrasemill.text.faithfulness.wording import DETERMINERS, FUNCTION_WORDS, Wording, stem, table, word_set

_START = "^"
_MARKERS = table("from leaving departing; to into towards toward onto; ^ . ! ? please")
_SKIPPED = DETERMINERS | {"{", "}", "$", "€", "£", '"', "<", ">", "[", "]"}
_SYMMETRIC = frozenset(map(stem, word_set("and or nor vs versus between , / & - + plus times x is are was were")))
_DISTANCES = frozenset(["far", "distance", "distant", "apart", "differ", "different", "difference", "compare"])
_PRONOUNS = table("i me; we us; he him; she her; they them; you")


def swapped_roles(source: Wording, rewrite: Wording) -> str:
    readers = [_counted, _attached, *([] if source.vocabulary & _DISTANCES else [_roles])]
    swaps = (_swap(source.read(reader), rewrite.read(reader)) for reader in readers)
    return next(filter(None, swaps), "") or (_turned(source, rewrite) if _roles in readers else "")


def _turned(source: Wording, rewrite: Wording) -> str:
    """One word whose preposition changed its sense, as in `to Leeds` for `from Leeds`, or `to 2` for `by 2`."""
    ours, theirs = source.read(_roles), rewrite.read(_roles)
    for word in sorted(ours.keys() & theirs.keys()):
        change = {ours[word], theirs[word]}
        if (change == {"from", "to"} and not word.endswith("ing")) or (change == {"by", "to"} and word.isdigit()):
            return f"{ours[word]} {word} became {theirs[word]} {word}"
    return ""


def _swap(ours: dict[str, str], theirs: dict[str, str]) -> str:
    """Two words of which each took the other's role."""
    moves = {(ours[word], theirs[word]): word for word in sorted(ours) if theirs.get(word, ours[word]) != ours[word]}
    for (old, new), word in moves.items():
        if (new, old) in moves and _SYMMETRIC.isdisjoint((old, new)):
            return f"{word} and {moves[new, old]} changed places"
    return ""


def _roles(text: Wording) -> dict[str, str]:
    """The role of each content word or pronoun that occurs once."""
    tokens = [
        token
        for token in text.line.replace("out of", "from").replace("according to", "per").split()
        if token not in _SKIPPED
    ]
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


def _attached(text: Wording) -> dict[str, str]:
    """The content word that each number or day follows, however many function words are between them."""
    found, last = [], _START
    for token in text.tokens:
        if token[0].isdigit() or token in DAYS:
            found.append((token, last))
        elif token.isalpha() and token not in FUNCTION_WORDS:
            last = stem(token)
    return _unambiguous(found)


def _unambiguous(roles: Sequence[tuple[str, str]]) -> dict[str, str]:
    counts = Counter(word for word, _ in roles)
    return {word: role for word, role in roles if counts[word] == 1}
