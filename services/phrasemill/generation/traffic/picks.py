"""Decides which query each pick is. Queries are numbered: the head's first, then the tail's, most picked first."""

import numpy as np

from phrasemill.core.errors import InvalidInput
from phrasemill.core.traffic_model import Integers, Popularity
from phrasemill.generation.traffic import counts
from phrasemill.generation.traffic.counts import Urn

MAX_DISTINCT = 50_000_000


class Picks:
    """Every query gets its quota of the picks, so frequencies have no sampling error, and only the order is random.

    The traffic goes through the log's periods once, however long it is. A trending query has a quota in each period.
    """

    def __init__(self, popularity: Popularity, total: int, rewordings: int, chance: np.random.Generator) -> None:
        """`total` is the number of picks, and `rewordings` how many of them would reword the query before."""
        weights = np.append(popularity.head, popularity.tail_picks)
        quotas = counts.rounded(weights * total / weights.sum(), chance)
        if (distinct := counts.expected_items(popularity.tail, quotas[-1])) > MAX_DISTINCT:
            problem = f"that many requests call for {distinct:,.0f} distinct queries, and the limit is {MAX_DISTINCT:,}"
            raise InvalidInput(f"{problem}; ask for fewer, and let the load tool repeat them", "TOO_LARGE")
        tail = counts.scaled(popularity.tail, quotas[-1], chance)
        # Rewordings are queries of the tail that come once. Any more than it has of those become ordinary picks.
        reworded = min(rewordings, int((tail == 1).sum()), total - 1)
        self.reworded_share = reworded / max(1, rewordings)
        self.quotas = np.append(quotas[:-1], tail[: len(tail) - reworded])
        """How many picks each query gets."""
        steady = self.quotas.copy()
        steady[popularity.trending] = 0
        trending = chance.multinomial(quotas[popularity.trending], popularity.trends).T
        room = (popularity.periods * self.quotas.sum() - trending.sum(1)).clip(1e-9)
        self._periods = np.column_stack([trending, counts.rounded(room * steady.sum() / room.sum(), chance)])
        self._queries, self._steady = np.append(popularity.trending, -1), Urn(steady, chance)
        self._chance, self._period, self._left, self._urn = chance, -1, 0, self._steady

    def draw(self, size: int) -> Integers:
        """The queries of the next picks."""
        parts = []
        while size:
            if not self._left:
                self._period = (self._period + 1) % len(self._periods)
                self._urn, self._left = (
                    Urn(self._periods[self._period], self._chance),
                    self._periods[self._period].sum(),
                )
            parts.append(self._queries[self._urn.draw(taken := min(size, self._left))])
            size, self._left = size - taken, self._left - taken
        queries = np.concatenate(parts)
        queries[queries < 0] = self._steady.draw(int((queries < 0).sum()))
        return queries
