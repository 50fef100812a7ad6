"""The rule that numbers stay, whether in digits or in English words."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

from phrasemill.text.faithfulness import verbatim
from phrasemill.text.faithfulness.wording import Mentions, Wording, compare

_ONES = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_RANKS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_CARDINALS = dict(zip(f"{_ONES} {_TENS}".split(), [*range(20), *range(20, 100, 10)], strict=True))
_ORDINALS = {word: value for value, word in enumerate(_RANKS.split(), 1)} | {"thirtieth": 30}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6, "crore": 10**7}
_SCALES |= {"billion": 10**9, "trillion": 10**12}
_SHORT_SCALES = {"k": 10**3, "mn": 10**6, "bn": 10**9}
_HINTS = {
    "a": "1", "an": "1", "single": "1", "once": "1", "both": "2", "pair": "2", "couple": "2", "twice": "2",
    "double": "2", "trio": "3", "triple": "3", "decade": "10", "noon": "12", "midday": "12", "midnight": "12",
    "century": "100", "half": "0.5", "quarter": "0.25",
}  # fmt: skip
_DIGITS = re.compile(r"-?\d")
_GROUPED = re.compile(r"-?\d{1,3}(?:,\d{2,3})*,\d{3}(?:\.\d+)?")
_DECIMAL = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d{1,9})?")
_JOINED = re.compile(r"\d+(?:[-/]\d+)+")


@dataclass(frozen=True)
class Number:
    value: str
    start: int
    end: int
    """The position after its last token."""
    is_certain: bool
    """False for words such as `one` and `second`, which are often no number."""


def read_numbers(text: Wording) -> list[Number]:
    found, position = [], 0
    while position < len(text.tokens):
        token = text.tokens[position]
        if _DIGITS.match(token):
            found.append(_in_digits(text, position))
        elif token in _CARDINALS or token in _ORDINALS or token in _SCALES:
            found.append(_in_words(text, position))
        position = max(position + 1, found[-1].end if found else 0)
    return found


def changed_number(source: Wording, rewrite: Wording) -> str:
    return compare(_mentions, source, rewrite) or _changed_doubtful(source, rewrite) or _reordered(source, rewrite)


def changed_digits(source: Wording, rewrite: Wording) -> str:
    """For other languages, whose words for numbers are not read."""
    return compare(_digits, source, rewrite) or _reordered(source, rewrite)


def _digits(text: Wording) -> Mentions:
    return Mentions({re.sub("[.,]", ",", token) for token in text.tokens if _DIGITS.match(token)})


def _in_digits(text: Wording, start: int) -> Number:
    digits, end = "".join(str(unicodedata.decimal(each, each)) for each in text.tokens[start]), start + 1
    if _GROUPED.fullmatch(digits):
        digits = digits.replace(",", "")
    elif re.fullmatch(r"-?\d+,\d\d?", digits):
        digits = digits.replace(",", ".")
    elif ":" in digits:  # 07:00 is 7 o'clock.
        digits = re.sub(r"^0(?=\d)|:00$", "", digits)
    if not _DECIMAL.fullmatch(digits):  # A code such as 007, a time or a version stays as it is written.
        return Number(digits, start, end, True)
    value = Decimal(digits)
    while end < start + 3 and (scale := _SCALES.get(text.at(end)) or _SHORT_SCALES.get(text.at(end))):
        value, end = value * scale, end + 1
    return Number(f"{value.normalize():f}", start, end, True)


def _in_words(text: Wording, start: int) -> Number:
    """Reads a run such as `two hundred and twenty-first`."""
    total, group, room, position, end = 0, 0, 1000, start, start
    while True:
        token = text.at(position)
        value = _CARDINALS.get(token, _ORDINALS.get(token))
        if value is not None and value < room and not (token == "second" and position > start and group < 20):
            group, room = group + value, 10 if value >= 20 else 0
        elif token in _SCALES and position < start + 20 and (group or position == start):
            group, room = max(group, 1) * _SCALES[token], min(_SCALES[token], 100) if token != "dozen" else 0
            if group >= 1000:
                total, group = total + group, 0
        elif position == end and room and (token == "-" or (token == "and" and room == 100)):
            position += 1
            continue
        else:
            break
        position = end = position + 1
        if token in _ORDINALS:
            break
    return Number(str(total + group), start, end, end > start + 1 or text.tokens[start] not in ("one", *_ORDINALS))


def _mentions(text: Wording) -> Mentions:
    found = Mentions(hinted={_HINTS[token] for token in text.vocabulary & _HINTS.keys()})
    for number in text.read(read_numbers):
        (found.stated if number.is_certain else found.hinted).add(number.value)
    return found


def _changed_doubtful(source: Wording, rewrite: Wording) -> str:
    """`first` may go or come, but not turn into `third`."""
    ours, theirs = ({number.value for number in text.read(read_numbers)} for text in (source, rewrite))
    return verbatim.difference(ours - theirs, theirs - ours) if ours - theirs and theirs - ours else ""


def _reordered(source: Wording, rewrite: Wording) -> str:
    """Dates, fractions and telephone numbers, such as 3/4, keep the order of their parts."""
    ours, theirs = ({each.replace("/", "-") for each in _JOINED.findall(text.raw)} for text in (source, rewrite))
    return verbatim.difference(ours - theirs, theirs - ours) if ours - theirs and theirs - ours else ""
