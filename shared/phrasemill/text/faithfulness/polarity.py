"""The rules that negation stays, on the same words, and that no word turns into its opposite."""

import itertools
import re
from collections.abc import Sequence

import regex

from phrasemill.text.faithfulness.wording import FUNCTION_WORDS, Wording, stem, word_set

_NEGATORS = word_set("not no never none nobody nothing nowhere neither nor without")
_CLAUSE_ENDS = word_set(", . ; : ! ? if but because think believe want")
"""A negation moves freely over the verbs among these: `I don't think it is` means `I think it is not`."""
_NO_HEADS = FUNCTION_WORDS | word_set("yet even ever still always quite actually currently longer")
_FOREIGN_NEGATOR = regex.compile(
    r"\b(?:no|not|nunca|sin|não|nao|sem|non|senza|ne|n(?= ')|pas|jamais|sans|nicht|nichts|kein\w{0,2}|nie|niemals|ohne"
    r"|niet|geen|nooit|zonder|inte|ikke|ej|ei|nu|nem|değil|tidak|bukan|jangan|không|не|нет|ни|без|ні|δεν|μην|לא|لا|لم"
    r"|لن|ليس|नहीं|मत)\b|[不没沒别未]|な い|ま せ ん|않|없|못|ไ ม ่"
)
"""Words of negation in other widely written languages. A line has spaces between the letters of unspaced scripts."""
_IDLE = re.compile(
    r"\b(?:or not|not only|nothing but|if not|no (?:[,.!]|matter|doubt|problem(?= ?[,.!]|$)|(?=\d))"
    r"|(?:do|would|if) you (?:do )?not mind)"
    r"|\b(?:without (?:a |any )?(?:delay|doubt|fail)|not? (?:more|less|later|earlier) than|not exceeding)"
    r"|, (?:is|are|do|does|did|was|were|will|would|can) not \w+ \?"
)
"""Phrases with a negator that deny nothing."""
_IMPLIED = re.compile(
    r"\b(?:(?:un|dis|non)(?!der|i[tvoqf]|til|c[ou]|pl|t[ar])\w{3,}|non|\w{3,}less|im(?:poss|prob|prop|pat)\w+"
    r"|in(?:suff|corr|cap|abil|adeq|val|vis|eff|exp|acc|act|sig|comp)\w+|illegal\w*|irr[er]\w+"
    r"|(?:lack|fail|avoid|refus|refrain|stop|prevent|miss|forg[eo]t|declin|reject|den[iy]|ceas|skip|exclud|ban|forbid"
    r"|prohibit|struggl|misplac|cancel|remov)\w*|hardly|rarely|only|few|little|free|absen(?:t|ce)|instead|rather"
    r"|whether|unless|false|wrong|lost|broken|trouble|out of|zero|yet|still|nope|negative|quit|except)\b"
)
_OPPOSITES = """
    on off; up down; in out; inside outside; before after; above over / below under; more greater / less fewer;
    most maximum max / least minimum min; high higher highest / low lower lowest; open / close shut;
    increase raise boost / decrease reduce lower; add put include / remove delete erase exclude; buy purchase / sell;
    start begin resume / stop end pause finish; enable activate / disable deactivate; accept approve / reject decline;
    deposit withdraw; send receive; lend borrow; arrive arrival / depart departure leave; first last; next previous;
    early earlier earliest / late later latest; left right; north south; east west; hot warm warmer / cold cool cooler;
    good better best / bad worse worst; big bigger large larger / small smaller; long longer / short shorter;
    fast faster quick quicker / slow slower; loud louder / quiet quieter softer; cheap cheaper cheapest / expensive;
    true correct / false wrong; yes no; love like / hate; win won / lose lost; old older / new young younger;
    male man men boy / female woman women girl; mother mom mum / father dad; brother sister; son daughter;
    husband wife; always never; all every / some; credit debit; checking savings; import export; upload download;
    morning / afternoon evening night; breakfast / lunch dinner; lunch dinner; plus minus;
    alive dead; lost misplaced / stolen; multiply times / divide"""
_REVERSING = ("un", "dis", "de", "non", "in", "im", "ir", "il")
_FOREIGN_REVERSING = (*_REVERSING, "des", "dé", "dés", "ent", "on", "ont", "s", "nie", "не", "раз")


def _sides(group: str) -> tuple[frozenset[str], ...]:
    return tuple(frozenset(map(stem, side.split())) for side in (group.split("/") if "/" in group else group.split()))


_PAIRS = [pair for group in _OPPOSITES.split(";") for pair in (_sides(group), _sides(group)[::-1])]


def changed_negation(source: Wording, rewrite: Wording) -> str:
    ours, theirs = source.read(_negated), rewrite.read(_negated)
    if bool(ours) != bool(theirs):
        plain, negated = (rewrite, source) if ours else (source, rewrite)
        if set(_IMPLIED.findall(plain.line)) - negated.vocabulary or _opposed(source, rewrite):
            return ""
        return "lost a negation" if ours else "added a negation"
    affirmed, denied = (
        (set(ours) - set(theirs)) & set(rewrite.read(_stems)),
        (set(theirs) - set(ours)) & set(source.read(_stems)),
    )
    if affirmed and denied:
        return "another word is negated"
    if len(ours) != len(theirs) and (affirmed or denied) and not _IMPLIED.search(f"{source.line} {rewrite.line}"):
        return "lost a negation" if len(ours) > len(theirs) else "added a negation"
    return ""


def changed_foreign_negation(source: Wording, rewrite: Wording) -> str:
    ours, theirs = (bool(_FOREIGN_NEGATOR.search(text.line)) for text in (source, rewrite))
    return "" if ours == theirs else "lost a negation" if ours else "added a negation"


def reversed_word(source: Wording, rewrite: Wording) -> str:
    """An opposite with a negation is no change: `not open` is `closed`, and `least expensive` is `cheapest`."""
    if len(source.read(_negated)) != len(rewrite.read(_negated)):
        return ""
    changed = source.vocabulary ^ rewrite.vocabulary
    is_turned_twice = "least" in changed and any(word.endswith("est") for word in changed)
    return "" if is_turned_twice else _opposed(source, rewrite)


def reversed_foreign_word(source: Wording, rewrite: Wording) -> str:
    """Finds opposites that a prefix makes, such as `sperren` and `entsperren`."""
    ours, theirs = source.vocabulary - rewrite.vocabulary, rewrite.vocabulary - source.vocabulary
    return _prefixed({word: word for word in ours}, {word: word for word in theirs}, _FOREIGN_REVERSING)


def _negated(text: Wording) -> list[str]:
    """For each negation, the stem of the first content word after it in its clause, if there is one."""
    tokens = _IDLE.sub("", text.line).split()
    heads = []
    for position, token in enumerate(tokens):
        if token in _NEGATORS:
            clause = itertools.takewhile(lambda word: word not in _CLAUSE_ENDS, tokens[position + 1 : position + 8])
            heads.append(stem(next((word for word in clause if word not in _NO_HEADS), "")))
    return heads


def _stems(text: Wording) -> dict[str, str]:
    return {stem(token): token for token in sorted(set(text.line.replace("out of", "from").split()))}


def _opposed(source: Wording, rewrite: Wording) -> str:
    ours, theirs = source.read(_stems), rewrite.read(_stems)
    lost, added = ours.keys() - theirs.keys(), theirs.keys() - ours.keys()
    for one, other in _PAIRS:
        if (was := one & lost) and (now := other & added) and one.isdisjoint(theirs) and other.isdisjoint(ours):
            return f"{ours[min(was)]} became {theirs[min(now)]}"
    return _prefixed({word: ours[word] for word in lost}, {word: theirs[word] for word in added}, _REVERSING)


def _prefixed(lost: dict[str, str], added: dict[str, str], prefixes: Sequence[str]) -> str:
    """A word that gained or lost one of the prefixes. Both maps go from a stem to its word."""
    for prefix in prefixes:
        for word in sorted(lost):
            for opposite in (prefix + word, word.removeprefix(prefix)):
                if opposite in added and min(len(word), len(opposite)) > 3:
                    return f"{lost[word]} became {added[opposite]}"
    return ""
