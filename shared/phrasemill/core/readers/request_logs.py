"""Reads the searches in servers' request logs, and in any other lines that a regular expression takes apart."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote

import polars as pl

from phrasemill.core.errors import InvalidInput
from phrasemill.core.readers import columns, known, reading
from phrasemill.core.readers.source import SourceFile
from phrasemill.core.readers.tables import lines_of

_URL = "url"
"""The name of the group that holds a URL, or only its parameters."""


def request_records(source: SourceFile) -> Iterator[pl.DataFrame]:
    """The searches among the lines, in frames like those of `records`. A role's column may be a URL parameter."""
    names = list(_groups(source, pl.DataFrame({"text": [""]})).columns)
    roles = {role: getattr(source.options, f"{role}_column") for role in columns.roles(source)}
    parameter = ""
    if _URL in names and not source.options.columns and not known.find(names, "query"):
        parameter = source.options.parameter or _usual_parameter(source)
    in_url = [name for name in roles.values() if parameter and name not in ("", "none", *names)]
    head = _groups(source, pl.DataFrame({"text": source.head}, {"text": pl.String})).fill_null("").rows()
    header = [*names, *in_url]
    export = known.Export(text=_URL if parameter else "")
    chosen = columns.by_name(source, header, list(filter(any, head)), export)
    shown = [f"parameter {parameter}" if parameter and name == _URL else name for name in header]
    reading.record(source, "request log" if parameter else "log", chosen, shown)
    lacking = {name for i, name in enumerate(names) if not any(row[i] for row in head)}  # Those of other kinds of log.
    source.reading.ignored[:] = [name for name in source.reading.ignored if name not in lacking]
    if source.reading.time in lacking:
        source.reading.time = ""
    wanted = {f"text{place}": i for place, i in enumerate(chosen.texts or ())} | chosen.extras
    unseen = {role: header[i] for role, i in wanted.items() if header[i] in in_url or role == "text0"}
    for block in source.blocks():
        lines = lines_of(*block).collect()
        if parameter:  # Most of a server's requests are no searches, and this passes over them quickly.
            every, lines = len(lines), lines.filter(pl.col("text").str.contains(f"{parameter}=", literal=True))
            source.reading.skipped_lines += every - len(lines)
        groups = _groups(source, lines)
        groups = groups.with_columns(decoded(_raw_value(groups[_URL], name)).alias(name) for name in in_url)
        rows = groups.select(**{role: pl.nth(i) for role, i in wanted.items()}).with_columns(lines["line"])
        rows = searches(source, rows, parameter)
        unseen = {role: name for role, name in unseen.items() if rows[role].is_null().all()}
        yield rows
    if unseen and (parameter or source.options.pattern):
        name = parameter if "text0" in unseen else next(iter(unseen.values()))
        problem = f"no search has the parameter {name[:80]!r}" if name else "no line matches"
        raise source.error(f"{problem}; check read.parameter, read.pattern and the columns", "NO_SUCH_COLUMN")


def searches(source: SourceFile, rows: pl.DataFrame, parameter: str, text: str = "text0") -> pl.DataFrame:
    """The rows that have a text or, with a `parameter`, those whose URL has it, with its value as their text."""
    kept = rows.with_columns(_raw_value(rows[text], parameter) if parameter else rows[text]).drop_nulls(text)
    source.reading.skipped_lines += len(rows) - len(kept)
    if not parameter:
        return kept
    texts = decoded(kept[text])
    return kept.with_columns(texts, is_malformed=texts.is_null())


def decoded(values: pl.Series) -> pl.Series:
    """URL-encoded values as text, or null if they are not UTF-8. Apache and nginx log other bytes as `\\xHH`."""
    values = values.str.replace_many(["+", r"\x", r"\"", "\\\\"], [" ", "%", '"', "\\"])
    escaped = values.filter(values.str.contains("%", literal=True)).unique()
    return values.replace(escaped, pl.Series([_unquoted(each) for each in escaped], dtype=pl.String))


def _unquoted(value: str) -> str | None:
    try:
        return unquote(value, errors="strict")
    except UnicodeDecodeError:
        return None


def _raw_value(urls: pl.Series, parameter: str) -> pl.Series:
    """The parameter's value in each URL, still encoded. A cell may be a whole request line, with its protocol."""
    values = urls.str.extract(f"(?:^|[?&]){pl.escape_regex(parameter)}=([^&#]*)")
    return values.str.replace(r" HTTP/[0-9.]+$", "")


def _groups(source: SourceFile, lines: pl.DataFrame) -> pl.DataFrame:
    """A column for each group of `read.pattern`, or else of the known logs. Each line is read by itself."""
    if pattern := source.options.pattern:
        try:
            if groups := lines["text"].str.extract_groups(pattern).struct.unnest().get_columns():
                return pl.DataFrame(groups)
        except pl.exceptions.PolarsError:
            pass
        fix = r"give a regular expression with groups and no look-around, such as 'for (?P<query>.+) by (?P<user>\S+)'"
        raise InvalidInput(f"read.pattern cannot be used; {fix}", "INVALID_OPTION")
    found: dict[str, pl.Series] = {}
    text = lines["text"]
    for log in known.REQUEST_LOGS:
        parts = text.set(text.str.contains(log.skip), None).str.extract_groups(log.pattern).struct.unnest()
        found |= {each.name: found[each.name].fill_null(each) if each.name in found else each for each in parts}
        text = text.set(parts[_URL].is_not_null(), None)
    return pl.DataFrame(found)


def _usual_parameter(source: SourceFile) -> str:
    """The one usual name, such as `q`, among the parameters of the first requests that have any."""
    fix = "name the one that holds the query with --set read.parameter=NAME"
    if source.per_user:
        raise source.error(f"with differential privacy the URL parameter is not guessed; {fix}", "AMBIGUOUS_FILE")
    for block in source.blocks(2**20):
        urls = _groups(source, lines_of(*block).collect())[_URL].drop_nulls()
        seen = Counter(name for url in urls for name in re.findall(r"(?:^|[?&])([\w.-]+)=[^&]*[^\d&]", url))
        found = {name: count for name, count in seen.most_common() if known.find([name], "parameter")}
        if found and max(found.values()) >= 0.9 * sum(found.values()):
            return str(next(iter(found)))
        if found:
            raise source.error(f"its requests have the parameters {', '.join(found)}; {fix}", "AMBIGUOUS_FILE")
    raise source.error(f"it is a request log, but no URL has a parameter such as q; {fix}", "AMBIGUOUS_FILE")
