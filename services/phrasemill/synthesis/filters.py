"""Rule-based filters for an LLM's rewrites: refusals, copies, and changed numbers, names or negation, among others.

Rules that read words know English only. Meaning is checked afterwards, by embeddings, in `selection`.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from decimal import Decimal

from phrasemill.synthesis import markup
from phrasemill.synthesis.tasks import Reply
from phrasemill.text.overlap import skeleton
from phrasemill.text.words import lower_case, words

_QUOTES = {'"': '"', "“": "”", "'": "'", "‘": "’", "«": "»", "`": "`", "**": "**"}
_REFUSAL = re.compile(
    r"^(?:i'?m sorry|i am sorry|sorry|i apologi[sz]e|unfortunately)?[, ]*(?:but )?"
    r"i(?: can ?not| can't| won't| will not|(?: am|'m) (?:unable|not able) to) "
    r"(?:help|assist|comply|fulfil|provide|rewrite|rephrase|do that|answer)"
    r"|\bas an ai\b|^(?:please|could you(?: please)?) provide (?:me with )?(?:the|a|more) (?:text|sentence|context)"
)
_PREAMBLE = re.compile(
    r"^(?:sure|certainly|of course|okay|absolutely)[,!.:]|^here(?:'s| is| are)\b.{0,80}(?::|version|rewrit|way to)"
    r"|^[*#\s]*(?:\w+ ){0,3}(?:rewrit\w+|simpl\w+|paraphras\w+|rephras\w+|reword\w+|revis\w+|answer|output)"
    r"(?: \w+){0,3}\**:|^(?:say this )?in other words|\((?:note|simplified|rewritten)\b"
    r"|^(?:this|the) (?:sentence|text|phrase|statement|question) (?:means|is ask|can be|could be|says|asks)"
)
_BULLET = re.compile(r"(?:\d{1,2}[.)]|[-*•])\s")
_OPENS_A_QUESTION = re.compile(
    r"(?:what|why|how|who|whom|whose|where|which|when(?= (?:is|are|was|were|do|does|did|will|can|should|to)\b)"
    r"|(?:is|are|was|were|does|did|should|would|could)(?! not\b)|(?:do|can|will|have|has)(?= (?:i|you|we|they|it)\b))\b"
)
_HOLDS_A_QUESTION = re.compile(
    rf"^(?:{_OPENS_A_QUESTION.pattern})|\b(?:whats?|which|how|why|where|when|who)\b"
    r"|\b(?:am|is|are|do|does|did|can|could|should|will|would) (?:i|you|we|it|there)\b"
)
_REQUEST = re.compile(
    r"(?:please |kindly )?(?:tell me|explain|describe|list|name|give me|suggest|recommend|show me|define"
    r"|provide|identify|i(?: want|'d like| would like| need) to know|i wonder|i'm wondering)\b"
)
_NEGATION = re.compile(
    r"\b(?:not|no(?! ?[,.!])|never|none|nobody|nothing|nowhere|neither|nor|cannot|without)\b"
    r"|n't\b|\b(?:do|did|is|was|are|ca|wo)nt\b"
)
_IMPLIED_NEGATION = re.compile(
    r"\b(?:(?:un|dis|non)(?!der|i[tvoqf]|til|c[ou]|pl|t[ar])\w{3,}|\w{3,}less|im(?:poss|prob|prop|pat)\w+"
    r"|in(?:suff|corr|cap|abil|adeq|val|vis|eff|exp)\w+|illegal\w*|(?:lack|fail|avoid|refus|stop|prevent|miss)\w*"
    r"|hardly|rarely|only|few|little|free|absen(?:t|ce)|instead|whether)\b"
)
_NUMBER = re.compile(r"(?:(?<![^\s(])-)?\d+(?:,\d{2,3})*(?:\.\d+)?")
_ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TEENS = "seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_SPELLED = dict(zip(f"{_ONES} {_TEENS} {_TENS}".split(), [*range(20), *range(20, 100, 10)], strict=True))
_RANKS = {word: value for value, word in enumerate(_ORDINALS.split(), 1)}
_LOOSELY_SPELLED = {
    "a": 1, "an": 1, "single": 1, "once": 1, "both": 2, "pair": 2, "couple": 2, "twice": 2, "trio": 3, "decade": 10,
    "dozen": 12, "hundred": 100, "century": 100, "thousand": 1000, "million": 1_000_000, **_SPELLED, **_RANKS,
}  # fmt: skip
_SCALES = frozenset(["hundred", "thousand", "lakh", "million", "crore", "billion", "trillion"])
_PERSONS = frozenset(["i", "me", "my", "you", "your"])
_JOINERS = frozenset(["and", "or", "if"])
_LIGHT = """the and but for with from into onto about that this these those there their them they its his her him she
    you your our are was were been being has have had does did can could would should will may might must what which
    who how why when where while some any all also very really just actually quite way ways thing things get out"""
_LIGHT_WORDS = frozenset(_LIGHT.split())
_NAME = re.compile(r"(?<=[\w,;] )[^\W\d_a-z]\w+|\b[A-Z]{2,}\w*")


class Text:
    """A source or a rewrite, in the forms that the rules read."""

    __slots__ = ("lower", "raw", "skeleton", "words")

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.lower = lower_case(raw)
        self.words = words(self.lower.replace("'", " "))  # The rules must see the `i` of `i'm`.
        self.skeleton = skeleton(raw)

    def is_same(self, other: "Text") -> bool:
        return self.skeleton == other.skeleton


def tidy(source: str, text: str) -> str:
    """A reply without its markup, or the quotes that a model put round it."""
    text = markup.remove(text, source)
    for opening, closing in _QUOTES.items():
        if text.startswith(opening) and text.endswith(closing) and not source.startswith(opening):
            inner = text[len(opening) : -len(closing)]
            before, found, _ = inner.partition(closing)
            if not found or before.endswith(" ") or opening in before or opening == "'":  # Not `"This" or "that"`.
                return inner.strip()
    return text


def is_chatter(text: str) -> bool:
    """Whether a line is the model talking to its user."""
    lower = lower_case(text)
    return bool(_REFUSAL.search(lower) or _PREAMBLE.search(lower))


def _preamble(source: Text, rewrite: Text) -> bool:
    return bool(_PREAMBLE.search(rewrite.lower)) and not _PREAMBLE.search(source.lower)


def _list(source: Text, rewrite: Text) -> bool:
    return len(rewrite.raw.splitlines()) > 1 or bool(_BULLET.match(rewrite.raw) and not _BULLET.match(source.raw))


def _answer(source: Text, rewrite: Text) -> bool:
    """Whether a question came back as its answer."""
    if not source.raw.endswith(("?", "？")) and (source.raw.endswith((".", "!")) or not _asks(source)):
        return False
    if "?" in rewrite.lower:
        return not rewrite.lower.rstrip("\"'”)").endswith("?") and rewrite.lower.count(". ") >= source.lower.count(". ")
    unpunctuated_question = not rewrite.raw.endswith((".", "!")) and _HOLDS_A_QUESTION.search(rewrite.lower)
    return not (unpunctuated_question or _REQUEST.match(rewrite.lower))


def _question(source: Text, rewrite: Text) -> bool:
    """Whether a statement came back as a question. A search query or a request is allowed to."""
    return source.raw.endswith((".", "!")) and "?" in rewrite.raw and not _seeks(source)


def _seeks(text: Text) -> bool:
    return "?" in text.lower or _asks(text) or bool(_REQUEST.match(text.lower))


def _omission(source: Text, rewrite: Text) -> bool:
    """Whether the rewrite drops content words, or a second question. Embeddings barely notice either."""
    fewer_questions = source.lower.count("?") > max(1, rewrite.lower.count("?")) and "? " in source.lower
    if fewer_questions and _JOINERS.isdisjoint(rewrite.words):
        return True
    ours, theirs = _content(source), _content(rewrite)
    lost, gained = len(ours - theirs), len(theirs - ours)
    return lost >= 2 and lost - 2 * gained >= max(2, len(ours) / 5)


def _content(text: Text) -> set[str]:
    """Rough stems of the words that carry meaning."""
    return {word[:4] for word in text.words if len(word) > 2 and word not in _LIGHT_WORDS}


def _asks(text: Text) -> bool:
    return bool(_OPENS_A_QUESTION.match(text.lower))


def _numbers(source: Text, rewrite: Text) -> bool:
    """A number on one side must be on the other, in digits or in words. `one` is too often a pronoun to count."""
    scales, other_scales = _SCALES.intersection(source.words), _SCALES.intersection(rewrite.words)
    if scales and other_scales and scales != other_scales:
        return True
    ours, theirs = _stated_numbers(source), _stated_numbers(rewrite)
    if ours == theirs:
        return False
    return bool(ours - theirs - _hinted_numbers(rewrite) or theirs - ours - _hinted_numbers(source))


def _stated_numbers(text: Text) -> set[Decimal | int]:
    found: set[Decimal | int] = {Decimal(digits.replace(",", "")) for digits in _NUMBER.findall(text.lower)}
    if not _SPELLED.keys().isdisjoint(text.words):
        values = [_SPELLED.get(word, -1) for word in text.words]
        for before, value, word in zip([-1, *values], values, [*text.words[1:], ""], strict=False):
            if value >= 20 and 0 < (after := _SPELLED.get(word) or _RANKS.get(word, 0)) < 10:
                found.add(value + after)
            elif value > 1 and not (before >= 20 and value < 10):
                found.add(value)
    return found


def _hinted_numbers(text: Text) -> set[int]:
    return {_LOOSELY_SPELLED[word] for word in text.words if word in _LOOSELY_SPELLED}


def _names(source: Text, rewrite: Text) -> bool:
    """A capitalised word inside a sentence must be on the other side, in any case, shortened or as initials."""
    return any(_lost_names(source, rewrite)) or any(_lost_names(rewrite, source)) or _you_became_me(source, rewrite)


def _you_became_me(source: Text, rewrite: Text) -> bool:
    """Whether `you` became `I`. That is allowed after `how`, where both words mean anyone."""
    had, has = _PERSONS.intersection(source.words), _PERSONS.intersection(rewrite.words)
    return bool(had and has) and had <= {"you", "your"} and has <= {"i", "my"} and "how" not in source.words


def _lost_names(text: Text, other: Text) -> Iterator[str]:
    names = [lower_case(name) for name in _NAME.findall(text.raw) if name[0].isupper()]
    if len(names) > max(3, 0.6 * len(text.words)):  # A Title, or SHOUTING.
        return
    for name in names:
        if any(_akin(name, word) for word in other.words) or name in _initials(other.words):
            continue
        if not any(len(word) > 1 and name[0] in word and word in _initials(names) for word in other.words):
            yield name


def _akin(name: str, word: str) -> bool:
    """Whether two words are forms of one name, as Italy and Italian are, and Austria and Australia are not."""
    short, long = (name, word) if len(name) < len(word) else (word, name)
    return long.startswith(short[:-1]) if len(short) > 4 else long in (short, short + "s", short + "i", short + "n")


def _initials(words: Sequence[str]) -> str:
    return "".join(word[0] for word in words if word not in ("of", "the", "and"))


def _negation(source: Text, rewrite: Text) -> bool:
    """Whether only one side is negated, which embeddings barely notice. A word such as `unable` counts as negation."""
    ours, theirs = bool(_NEGATION.search(source.lower)), bool(_NEGATION.search(rewrite.lower))
    if ours == theirs:
        return False
    plain, negated = (rewrite, source) if ours else (source, rewrite)
    return not set(_IMPLIED_NEGATION.findall(plain.lower)).difference(negated.words)


def _length(source: Text, rewrite: Text) -> bool:
    return not 0.4 * len(source.raw) - 5 <= len(rewrite.raw) <= 2 * len(source.raw) + 25


RULES: dict[str, Callable[[Text, Text], bool]] = {
    "preamble": _preamble,
    "list": _list,
    "copy": Text.is_same,
    "answer": _answer,
    "question": _question,
    "length": _length,
    "numbers": _numbers,
    "names": _names,
    "negation": _negation,
    "omission": _omission,
}


def judge(source: Text, reply: Reply, skipped: Collection[str] = ()) -> tuple[Text, str]:
    """The tidied rewrite, and the reason to reject it, which is empty if there is none."""
    rewrite = Text(tidy(source.raw, reply.text))
    if reply.finish != "stop":
        return rewrite, {"length": "truncated", "refusal": "refused", "ramble": "length"}[reply.finish]
    if not rewrite.words:
        return rewrite, "empty"
    if markup.remains(rewrite.raw, source.raw):
        return rewrite, "markup"
    if _REFUSAL.search(rewrite.lower) and not _is_apology(source):
        return rewrite, "refused"
    return rewrite, next((name for name, rule in RULES.items() if name not in skipped and rule(source, rewrite)), "")


def _is_apology(source: Text) -> bool:
    """Whether a faithful rewrite of the source could sound like a refusal."""
    return bool(
        _REFUSAL.search(source.lower) or (source.words[:1] in (["i"], ["sorry"]) and _NEGATION.search(source.lower))
    )
