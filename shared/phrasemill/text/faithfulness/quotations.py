"""The rule that words which a text quotes, or asks about, stay. No synonym will do in `how do you spell big`."""

import re

from phrasemill.text.faithfulness import verbatim
from phrasemill.text.faithfulness.wording import FUNCTION_WORDS, Wording
from phrasemill.text.overlap import skeleton

_QUOTED = re.compile(r"""(?<!\w)(?:["“]([^"“”]{1,40})["”]|['‘]([^'‘’]{1,40})['’])(?!\w)""")
_MENTIONED = re.compile(
    r"\b(?:the word|spell(?: out)?|spelling (?:of|for)|define|definition (?:of|for)) (?!(?:the|word|out)\b)(\w+)"
    r"|\bwhat does (\w+) mean\b|\b(?:say|translate) ((?:\w+ ){1,6}?)(?:in|into|to) \w+(?: [.?])?$"
)


def changed_quotation(source: Wording, rewrite: Wording) -> str:
    """Case, spacing and the quotation marks themselves may change."""
    if not (quoted := source.read(_quoted)):
        return ""
    letters = skeleton(rewrite.line)
    return verbatim.difference([each for each in quoted if skeleton(Wording(each).line) not in letters], [])


def _quoted(text: Wording) -> set[str]:
    found = (*_QUOTED.findall(text.spoken), *_MENTIONED.findall(text.line))
    return {"".join(groups).strip() for groups in found} - FUNCTION_WORDS - {text.spoken.strip("\"“”'‘’")}
