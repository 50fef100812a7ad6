"""The rules that a question stays a question, and asks for the same kind of answer, and that a statement stays one."""

import re

from phrasemill.text.faithfulness import verbatim
from phrasemill.text.faithfulness.wording import Wording

_OPENS_A_QUESTION = re.compile(
    r"(?:what|why|how|who|whom|whose|where|which|when(?= (?:is|'s|am|are|was|were|do|does|did|will|can|should|to)\b)"
    r"|(?:is|are|was|were|does|did|should|would|could)(?! not\b)|(?:do|can|will|have|has)(?= (?:i|you|we|they|it)\b))\b"
)
_HOLDS_A_QUESTION = re.compile(
    rf"^(?:{_OPENS_A_QUESTION.pattern}|(?:can|will|may|has|have(?! (?:a|an|some)\b))\b(?! not\b))"
    r"|\b(?:what|which|how|why|where|when|who)\b"
    r"|\b(?:am|is|are|do|does|did|can|could|should|will|would) (?:i|you|we|it|there)\b"
)
_REQUEST = re.compile(
    r"(?:please |kindly )?(?:tell me|explain|describe|list|name|give me|suggest|recommend|show|define|let me|check"
    r"|provide|identify|find|help|share|say|i (?:(?:'d|would) (?:like|love|appreciate)|want|need|wonder)"
    r"|i (?:'m|am|was) (?:wonder|look|curious|interest)\w*)\b|please\b"
)
_ASKS_FOR_AN_ACT = re.compile(r"(?:please )?(?:(?:can|could|would|will) you|(?:can|could|may) i|is it possible)\b")
_ASKS_ADVICE = re.compile(
    r"(?:how (?:to|(?:do|can|could|should|would) (?:i|you|we|one))|(?:what|why) (?:do|can|should) i|(?:do|should) i"
    r"|can i(?! (?:get|have|see|know|ask|hear|please)\b)|what (?:is|'s|are) (?:\w+ ){1,3}ways? to)\b"
)
"""Opens a question about an act, which does not ask for it to be done."""
_KINDS = {
    "when": r"when (?:is|'s|am|are|was|were|do|does|did|will|can|should|to)|what time",
    "where": r"where",
    "who": r"^who",
    "why": r"why|how come",
    "how long": r"how long",
    "how often": r"how often",
    "how much": r"how (?:much|many)(?! (?:more )?(?:time|longer|minutes|hours|days|weeks|months|years|miles))",
    "how": r"^how (?:do|does|did|can|to)",
}
_KIND_PATTERNS = {kind: re.compile(rf"\b(?:{pattern})\b") for kind, pattern in _KINDS.items()}
_COMPATIBLE = [{"when", "how long"}, {"when", "how often"}, {"where", "how"}, {"who", "how"}, {"how much", "how long"}]


def answered(source: Wording, rewrite: Wording) -> str:
    """A question that came back as a statement. `Can you` and `may I` open requests, which need not stay questions."""
    is_marked = source.raw.endswith(("?", "？"))
    if (not is_marked and (source.raw.endswith((".", "!")) or not _asks(source))) or _is_order(source):
        return ""
    if "?" in rewrite.vocabulary:
        goes_on = not rewrite.line.rstrip("\"'”) ").endswith("?")
        is_answer = goes_on and rewrite.raw.count(". ") >= source.raw.count(". ") and not _is_order(rewrite)
    else:
        is_unpunctuated = not rewrite.raw.endswith((".", "!")) and _HOLDS_A_QUESTION.search(rewrite.line)
        is_answer = not (is_unpunctuated or _REQUEST.match(rewrite.line))
    return "a question became a statement" if is_answer else ""


def changed_question(source: Wording, rewrite: Wording) -> str:
    """A statement that came back as a question, or a question of another kind.

    A search query or an order may become a question, as in `could you`, but not one such as `how do I`.
    """
    seeks = "?" in source.vocabulary or _asks(source) or _REQUEST.match(source.line)
    if source.raw.endswith((".", "!")) and "?" in rewrite.vocabulary and not seeks and not _is_order(rewrite):
        return "a statement became a question"
    if not (seeks or _HOLDS_A_QUESTION.search(source.line)) and _ASKS_ADVICE.match(rewrite.line):
        return "an order or a statement became a request for advice"
    ours, theirs = source.read(_kinds), rewrite.read(_kinds)
    is_changed = ours and theirs and ours.isdisjoint(theirs) and ours | theirs not in _COMPATIBLE
    return verbatim.difference(ours, theirs) if is_changed else ""


def changed_question_mark(source: Wording, rewrite: Wording) -> str:
    """For other languages, where only the final mark shows a question."""
    is_answer = source.raw.endswith(("?", "？", "؟")) and rewrite.raw.endswith((".", "。"))
    return "a question became a statement" if is_answer else ""


def _asks(text: Wording) -> bool:
    return bool(_OPENS_A_QUESTION.match(text.line))


def _is_order(text: Wording) -> bool:
    """Whether it asks for something to be done, and not for an answer."""
    opening = _ASKS_FOR_AN_ACT.match(text.line)
    return bool(opening) and not re.search(r"\b(?:tell|know|what|which|how|why|where|when|who|whether)\b", text.line)


def _kinds(text: Wording) -> set[str]:
    return {kind for kind, pattern in _KIND_PATTERNS.items() if pattern.search(text.line)}
