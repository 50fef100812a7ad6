"""Removes markup from an LLM's reply: reasoning blocks, a chat template's control tokens, and terminal codes.

A tag or token that the source holds too is the user's text, and is left alone.
"""

import re

_REASONING = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_REASONING_START = re.compile(rf"<{_REASONING}>|\[THINK\]")
_REASONING_END = re.compile(rf"</{_REASONING}>|\[/THINK\]|<\|channel\|>final<\|message\|>")
_CONTROL_TOKEN = re.compile(
    r"<[|\uff5c][\w\u2581]{1,40}[|\uff5c]?>|<\w{1,40}\|>|\[\|\w{1,40}\|\]"  # As in <|im_end|>, <turn|> and [|user|].
    r"|</?s>|<(?:bos|eos|pad|unk|(?:start|end)_of_turn)>|\[/?INST\]"
)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")  # All but those that are white space.


def remove(text: str, source: str = "") -> str:
    """The reply without its reasoning, its colour codes, and the control tokens that end it."""
    text = _COLOUR_CODE.sub("", text)
    # Some templates write the opening tag into the prompt, so that the reply has only the closing one.
    if ends := _added(_REASONING_END, text, source):
        text = text[ends[-1].end() :]
    text = text.strip()
    if (unfinished := _REASONING_START.match(text)) and unfinished[0] not in source:
        return ""
    for token in reversed(_added(_CONTROL_TOKEN, text, source)):
        if token.end() == len(text):
            text = text[: token.start()].rstrip()
    return text


def remains(text: str, source: str = "") -> bool:
    """Whether the text has markup that cannot just be removed, such as the start of another turn or a cursor move."""
    tags = _added(_CONTROL_TOKEN, text, source) or _added(_REASONING_START, text, source)
    return bool(tags or _CONTROL_CHARACTER.search(text))


def _added(pattern: re.Pattern[str], text: str, source: str) -> list[re.Match[str]]:
    return [match for match in pattern.finditer(text) if match[0] not in source]
