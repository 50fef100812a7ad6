"""Which sampled queries are released."""

from collections import Counter

from phrasemill.generation.filters import flaw
from phrasemill.generation.loaded import LoadedModel
from phrasemill.nn import card as cards
from phrasemill.text import seen
from phrasemill.text.privacy import holds_personal_data
from phrasemill.v1.generation_pb2 import QueryOptions


class Gate:
    def __init__(self, model: LoadedModel, options: QueryOptions) -> None:
        self._distinct = options.distinct
        self._mode = cards.PUBLIC if options.public else cards.privacy_of(model.card)
        self._rare = model.rare if self._mode == cards.RULES else None
        # Tokens carry their space in front, so a space at the end of the prefix cannot be forced.
        self._start = " ".join([*options.prefix.split(), ""]) if options.prefix.endswith(" ") else ""
        self._released: set[int] = set()

    def admit(self, texts: list[str], most: int, dropped: Counter[str]) -> list[str]:
        hashes = seen.fingerprints(texts)
        leaks = self._leaks(texts, hashes)
        admitted: list[str] = []
        for place, (text, key) in enumerate(zip(texts, hashes.tolist(), strict=True)):
            if len(admitted) == most:
                break
            reason = flaw(text) or leaks.get(place) or (None if text.startswith(self._start) else "not_the_prefix")
            if reason or key in self._released:
                dropped[reason or "repeat"] += 1
                continue
            admitted.append(text)
            if self._distinct:
                self._released.add(key)
        return admitted

    def _leaks(self, texts: list[str], hashes: seen.Hashes) -> dict[int, str]:
        """The reason for each text that could give something away, by its place."""
        if self._mode == cards.PUBLIC:
            return {}
        leaks = {place: "personal" for place, text in enumerate(texts) if holds_personal_data(text)}
        if self._rare is None:
            return leaks
        rare = dict.fromkeys(seen.with_rare_pieces(self._rare, texts), "rare")
        return rare | leaks | dict.fromkeys(seen.contains(self._rare, hashes).nonzero()[0].tolist(), "copy")
