"""The rule that names stay, in any case, shortened or as initials."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence

from rapidfuzz.distance import OSA

from phrasemill.text.faithfulness import verbatim
from phrasemill.text.faithfulness.wording import FUNCTION_WORDS, Wording, table, word_set
from phrasemill.text.word_lists import ranks

_NO_NAMES = word_set(
    """asap ok okay tv id am pm fyi eta faq diy pls plz thx btw imo lol omg idk aka etc vs pin atm pc app apps wifi
    wi fi ai ac gps pto apr mpg sms dm rsvp mr mrs ms dr st nd rd th internet usd eur gbp gonna wanna gotta yep yup nope
    monday tuesday wednesday thursday friday saturday sunday january february march april may june july august september
    october november december jan feb mar jun jul aug sep sept oct nov dec
    celsius fahrenheit mins hrs secs yrs lbs mister sir madam doctor saint"""
)
"""Words that look like names and may be reworded, or that the rules of dates and units compare."""
_ALIASES = table(
    """america american americans us usa states united; uk britain british kingdom; france french; spain spanish;
    netherlands dutch holland; switzerland swiss; denmark danish; poland polish; ireland irish; greece greek;
    norway norwegian; sweden swedish; finland finnish; thailand thai; england english; portugal portuguese"""
)
_OPENERS = frozenset(["", ".", "!", "?", ":", '"', "“", "‘", "'", "(", ")", "-", "—", "–", "¿", "¡", "*"])
_AMERICAN = {"is": "iz", "our": "or", "re": "er"}
_COMMON_WORDS = 3000
_MOST_RESPELLED = 50


def changed_name(source: Wording, rewrite: Wording, is_proper: Callable[[str], bool]) -> str:
    """`is_proper` says whether a word in lower case is usually written with a capital.

    A common word with a capital may be added, as the `Bank` of a bank's name often is.
    """
    added = (word for word in _lost(rewrite, source, is_proper) if is_proper(word) or not _is_common(word))
    return verbatim.difference(_lost(source, rewrite, is_proper), added)


def _lost(text: Wording, other: Wording, is_proper: Callable[[str], bool]) -> Iterator[str]:
    missing = sorted(text.vocabulary - other.vocabulary - _NO_NAMES - FUNCTION_WORDS)
    missing = [word for word in missing if word.isalpha() and len(word) > 1]
    marked = {word for word in missing if word in text.read(_capitalised) or is_proper(word)}
    suspects = (word for word in missing if word in marked or not _is_english(word))
    for count, word in enumerate(suspects):
        if count >= _MOST_RESPELLED or not _is_in(word, text, other, may_be_a_typo=word not in marked):
            yield word


def _is_english(word: str) -> bool:
    """Whether it is a listed word, its British spelling, or two common words that are joined, as in `timeframe`."""
    american = re.sub(r"is(?=e|ing|ation)|our|(?<=t)re$", lambda part: _AMERICAN[part[0]], word)
    halves = ((word[:cut], word[cut:]) for cut in range(3, min(len(word) - 2, 15)))
    return (
        word in ranks()
        or american in ranks()
        or any(_is_common(first) and _is_common(second) for first, second in halves)
    )


def _is_common(word: str) -> bool:
    return ranks().get(word, _COMMON_WORDS) < _COMMON_WORDS


def _capitalised(text: Wording) -> set[str]:
    """The words with a capital that no sentence's start, title or shouting explains."""
    found, has_lower_case = set(), False
    for position, (word, cased) in enumerate(zip(text.tokens, text.cased, strict=True)):
        is_emphasis = cased.isupper() and _is_common(word)
        has_lower_case |= cased.islower() and len(word) > 3 and word not in FUNCTION_WORDS
        if cased != word and not is_emphasis and text.at(position - 1) not in _OPENERS:
            found.add(word)
    return found if has_lower_case or len(found) < 3 else set()


def _is_in(name: str, text: Wording, other: Wording, *, may_be_a_typo: bool) -> bool:
    """Whether the other text has a form of the name: its adjective, its initials, or it with other spacing."""
    new = [word for word in other.vocabulary - text.vocabulary if word.isalpha()]
    if any(_akin(name, word) or _ALIASES.get(name, name) == _ALIASES.get(word) for word in other.vocabulary):
        return True
    if may_be_a_typo and any(_is_corrected(name, word) for word in new):
        return True
    if len(name) > 3 and _unaccented(name) in other.read(_unspaced) and not _is_part(name, other):
        return True
    if name in other.read(_initials) or any(len(word) > len(name) and _joins(word, name, text) for word in new):
        return True
    return any(1 < len(word) < 6 and _abbreviates(word, name, text.read(_initialled)) for word in new)


def _akin(name: str, word: str) -> bool:
    """Whether two words are forms of one name, as Italy and Italian are. Austria and Australia are not."""
    short, long = sorted((name, word), key=len)
    if long in (short + "s", short + "i", short + "n", short + "es"):
        return len(short) > 2
    endings = ("an", "ans", "ese", "ish", "ic", "ica", "y", "ies")
    return len(short) > 3 and long.startswith(short[:-1]) and long.endswith(endings) and len(long) - len(short) < 5


def _is_corrected(word: str, other: str) -> bool:
    """Whether an unlisted word and a listed one are a misspelling, or a short form, and its correction."""
    is_close = OSA.distance(word, other, score_cutoff=2) <= 1 + (len(word) > 6)
    return other in ranks() and (is_close or other.startswith(word) or (len(other) > 3 and other in word))


def _is_part(name: str, other: Wording) -> bool:
    """Whether the name only begins or ends a longer one, as Ann does Anna."""
    return any(name in word and len(word) - len(name) < 3 for word in other.vocabulary)


def _joins(compound: str, name: str, text: Wording) -> bool:
    return name in compound and compound in text.read(_unspaced)


def _abbreviates(initials: str, name: str, words: Sequence[str]) -> bool:
    """Whether `initials` are those of a run of words that holds the name."""
    starts = (at - back for at, word in enumerate(words) if word == name for back in range(min(at + 1, len(initials))))
    return any(initials == "".join(word[0] for word in words[start : start + len(initials)]) for start in starts)


def _initialled(text: Wording) -> list[str]:
    return [token for token in text.tokens if token.isalpha() and token not in ("of", "the", "and")]


def _initials(text: Wording) -> str:
    return "".join(word[0] for word in text.read(_initialled))


def _unspaced(text: Wording) -> str:
    return _unaccented(text.line)


def _unaccented(text: str) -> str:
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", text)))
