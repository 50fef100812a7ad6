"""The rules that negation stays, on the same words, and that no word turns into its opposite."""

import re

from phrasemill.text.faithfulness.wording import FUNCTION_WORDS, Wording, stem, word_set

_NEGATORS = word_set("not no never none nobody nothing nowhere neither nor without")
_IDLE = re.compile(
    r"\b(?:or not|not only|if not|no (?:[,.!]|matter|doubt|problem)|(?:do|would|if) you (?:do )?not mind|not you \?$)"
    r"|, (?:is|are|do|does|did|was|were|will|would|can) not \w+ \?"
)
"""Phrases with a negator that deny nothing."""
_IMPLIED = re.compile(
    r"\b(?:(?:un|dis|non)(?!der|i[tvoqf]|til|c[ou]|pl|t[ar])\w{3,}|non|\w{3,}less|im(?:poss|prob|prop|pat)\w+"
    r"|in(?:suff|corr|cap|abil|adeq|val|vis|eff|exp|acc|act)\w+|illegal\w*|irr[er]\w+"
    r"|(?:lack|fail|avoid|refus|refrain|stop|prevent|miss|forg[eo]t|declin|reject|den[iy]|ceas|skip|exclud|ban|forbid"
    r"|prohibit|struggl|misplac|cancel|remov)\w*|hardly|rarely|only|few|little|free|absen(?:t|ce)|instead|rather"
    r"|whether|unless|false|wrong|lost|broken|trouble|out of|zero|yet|still|nope|negative|quit|except)\b"
)
_OPPOSITES = """on off; up down; in out; before after; above over / below under; more greater / less fewer;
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
    morning / afternoon evening night; breakfast / lunch dinner; lunch dinner; plus minus; multiply times / divide"""
_REVERSING = ("un", "dis", "de", "non", "in", "im", "ir", "il")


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


def reversed_word(source: Wording, rewrite: Wording) -> str:
    """An opposite with a negation is no change: `not open` is `closed`."""
    return _opposed(source, rewrite) if len(source.read(_negated)) == len(rewrite.read(_negated)) else ""


def _negated(text: Wording) -> list[str]:
    """For each negation, the stem of the first content word after it."""
    tokens = _IDLE.sub("", text.line).split()
    heads = []
    for position, token in enumerate(tokens):
        if token in _NEGATORS:
            following = (word for word in tokens[position + 1 : position + 8] if word not in FUNCTION_WORDS)
            heads.append(stem(next(following, "")))
    return heads


def _stems(text: Wording) -> dict[str, str]:
    return {stem(token): token for token in sorted(text.vocabulary) if token.isalpha()}


def _opposed(source: Wording, rewrite: Wording) -> str:
    ours, theirs = source.read(_stems), rewrite.read(_stems)
    lost, added = ours.keys() - theirs.keys(), theirs.keys() - ours.keys()
    for one, other in _PAIRS:
        if (was := one & lost) and (now := other & added) and one.isdisjoint(theirs) and other.isdisjoint(ours):
            return f"{ours[min(was)]} became {theirs[min(now)]}"
    for prefix in _REVERSING:
        for word in sorted(lost):
            for opposite in (prefix + word, word.removeprefix(prefix)):
                if opposite in added and min(len(word), len(opposite)) > 3:
                    return f"{ours[word]} became {theirs[opposite]}"
    return ""
