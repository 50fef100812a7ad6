"""Reads topic files in tags, as TREC and CLEF publish them. Older ones leave tags open, so they are not XML."""

import html
import re
from collections.abc import Iterator

import polars as pl

from phrasemill.core.readers import columns, known, reading
from phrasemill.core.readers.source import HEAD_LINES, SourceFile

_FIELD = re.compile(r"<([a-z][\w-]*)(?:\s[^<>]*)?>(.*?)(?=</?[a-z][\w-]*(?:\s[^<>]*)?>|<!--|\Z)", re.I | re.S)
_LABEL = re.compile(r"^(?:Topic|Description|Narrative):\s*")


def topic_records(source: SourceFile) -> Iterator[pl.DataFrame]:
    """A row for each topic, in a frame like those of `records`. Its tags are its columns."""
    if source.per_user:
        raise source.error("topics have no users; clean them without per_user, and train on the result", "BAD_FILE")
    lines, topics, line = [], [], 1
    for part in re.split(f"(?={known.TOPIC})", source.whole_text(), flags=re.I):
        if re.match(known.TOPIC, part, re.I):
            lines.append(line)
            plain = re.sub(r"<!\[CDATA\[(.*?)]]>", lambda match: html.escape(match[1]), part, flags=re.S)
            topics.append({tag.lower(): text for tag, text in reversed(_FIELD.findall(plain)[1:])})
        line += part.count("\n")
    tags = list(dict.fromkeys(tag for topic in topics[:HEAD_LINES] for tag in reversed(topic)))
    found = known.find(tags, "topic")
    if not (found or source.options.columns):
        raise columns.choose(source, "its topics have no <title> and no <query>", tags)
    chosen = columns.by_name(source, tags, export=known.Export(text=tags[found[0]] if found else ""))
    reading.record(source, "TREC topics", columns.Columns(chosen.texts), tags)
    texts = {
        f"text{place}": pl.Series([_text(topic.get(tags[i])) for topic in topics], dtype=pl.String)
        for place, i in enumerate(chosen.texts or ())
    }
    yield pl.DataFrame({"line": pl.Series(lines, dtype=pl.UInt32), **texts, "is_malformed": texts["text0"].is_null()})


def _text(content: str | None) -> str | None:
    if content is None:
        return None
    # Only whole entities count, since `&` also stands bare.
    return re.sub(r"&#?\w+;", lambda match: html.unescape(match[0]), _LABEL.sub("", " ".join(content.split())))
