"""Has the teacher (the LLM) write source sentences itself: ten for each request, going round a list of topics."""

import re
from collections.abc import Iterator, Sequence

from phrasemill.synthesis import filters, markup
from phrasemill.synthesis.tasks import Reply

SENTENCES_A_REPLY = 10
TOKENS_A_REPLY = 600
TOPICS = (
    "cooking", "travel", "school", "work", "money", "health", "sport", "music", "films", "books", "weather", "family",
    "friends", "pets", "wild animals", "gardens", "cars", "trains", "shopping", "clothes", "houses", "cities",
    "farming", "history", "politics", "law", "physics", "biology", "space", "computers", "phones", "the internet",
    "games", "art", "languages", "holidays", "the sea", "mountains", "business", "everyday problems",
)  # fmt: skip
_MARKER = re.compile(r"^\s*(?:\d{1,2}[.):]|[-*•])\s+")
_ENDING = re.compile(r"[.?!。？！][\"'”’)]?$")


def requests(topics: Sequence[str], start: int, stop: int) -> Iterator[tuple[str, int]]:
    """The topic and sample number of each request. A longer run begins with the requests of a shorter one."""
    distinct = list(dict.fromkeys(topics or TOPICS))
    return ((distinct[index % len(distinct)], index // len(distinct)) for index in range(start, stop))


def sentences(reply: Reply) -> list[str]:
    """The whole sentences of a reply, without their numbers, a heading, or a last line that was cut."""
    if reply.finish == "refusal":
        return []
    lines = markup.remove(reply.text).splitlines()[: None if reply.finish == "stop" else -1]
    texts = (filters.tidy("", _MARKER.sub("", line)) for line in lines)
    return [text for text in texts if _ENDING.search(text) and not (filters.is_chatter(text) or markup.remains(text))]
