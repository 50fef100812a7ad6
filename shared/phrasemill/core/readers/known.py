"""Recognises column names and analytics tools' exports, from the patterns in `known.toml`."""

import functools
import re
import tomllib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_KNOWN = tomllib.loads(Path(__file__).with_name("known.toml").read_text("utf-8"))
_WRAPPERS = re.compile(rf"(?i)^(?:(?:{'|'.join(_KNOWN['wrappers']['fields'])})\.)+")
TOPIC = r"<top(?:ic)?(?:\s[^<>]*)?>"
PLACEHOLDER = r"(?i)^\s*\((?:" + "|".join(_KNOWN["placeholders"]["texts"]).replace(" ", r"\s") + r")\)\s*$"


@dataclass(frozen=True)
class Export:
    name: str = ""
    first_line: str = ""
    """A pattern for the start of the file, by which a table is recognised."""
    comment: str = ""
    """What starts each line above a table. Other tables may follow it, each after a blank line."""
    counts_users: bool = False
    """Whether a column such as `users` is sure to hold counts."""
    text: str = ""
    """The field that holds the query, by which records are recognised."""
    not_searches: Sequence[str] = ()
    """A record with a value in one of these fields is something other than a search."""


@dataclass(frozen=True)
class RequestLog:
    pattern: str
    """A pattern for a request. Its named groups are columns, and `url` holds the parameters."""
    skip: str
    """A pattern for the lines that are no user's search, whatever their parameters."""


@dataclass(frozen=True)
class NotText:
    name: str
    pattern: str
    fix: str
    is_refused: bool = True
    """If not, real texts may look the same, and it is only noted."""


EXPORTS = [Export(**each) for each in _KNOWN["exports"]]
REQUEST_LOGS = [RequestLog(**each) for each in _KNOWN["request_logs"]]
NOT_TEXTS = [NotText(**each) for each in _KNOWN["not_texts"]]


def export_starting(line: str) -> Export:
    return next((each for each in EXPORTS if each.first_line and re.match(each.first_line, line)), Export())


def export_with(fields: Sequence[str]) -> Export:
    return next((each for each in EXPORTS if each.text and each.text in fields), Export())


def tiers(names: Sequence[str], *roles: str) -> list[list[int]]:
    """For each tier of the roles, best first, the positions of the names that are in it."""
    plains = [plain(_WRAPPERS.sub("", name[:200])) for name in names]
    return [[i for i, name in enumerate(plains) if tier.fullmatch(name)] for role in roles for tier in _tiers(role)]


def find(names: Sequence[str], *roles: str) -> list[int]:
    """The positions of the names in the best tier that has any. A record's own field wins over a wrapped one."""
    best = next(filter(None, tiers(names, *roles)), [])
    return [i for i in best if not _WRAPPERS.match(names[i])] or best


def find_all(names: Sequence[str], *roles: str) -> list[int]:
    return list(dict.fromkeys(i for tier in tiers(names, *roles) for i in tier))


def plain(name: str) -> str:
    """A name without case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name[:200]).lower())


@functools.cache
def _tiers(role: str) -> list[re.Pattern[str]]:
    patterns = (unicodedata.normalize("NFKD", "|".join(tier)) for tier in _KNOWN["names"][role])
    return [re.compile(re.sub("[ \u0300-\u036f]", "", pattern)) for pattern in patterns]
