"""Selects the head, the queries that many people typed, and decides which of them may be released."""

import polars as pl

from phrasemill.text.personal_data import holds_personal_data
from phrasemill.training.traffic.counting import Counter
from phrasemill.v1.privacy_pb2 import PrivacyOptions

_FLOOR = 2 / 3
"""Under the rules, no noise lets in a query with fewer users than this share of the threshold."""


def select(counter: Counter, privacy: PrivacyOptions, min_users: int) -> tuple[pl.DataFrame, float]:
    """The head, most picked first, and its threshold. A query of fewer than `min_users` is rare.

    Each row has the `query`'s hash, its `folded` text, its noisy `picks`, and its `text`, which is empty if it may not
    be released. A search with no user counts towards the head, but not towards a release: all may be one person's.
    """
    noise, query = counter.noise, pl.col("query")
    threshold = max(privacy.head_users, min_users, noise.threshold("head", counter.cap))
    floor = 0 if noise.is_guarantee else max(min_users, _FLOOR * threshold)
    head = counter.totals(query, pl.col("is_users_first")).filter(pl.col("total") >= floor)
    head = head.select(query="cell", votes="total").join(counter.searches.texts(head["cell"]), "query")
    drawn = noise.add("head", head["votes"].to_numpy(), head["folded"]).values - head["votes"].to_numpy()
    head = head.with_columns(noise=drawn).filter(pl.col("votes") + pl.col("noise") >= threshold)
    if noise.is_guarantee:  # The commonest spelling is outside the guarantee, and a second count would cost more ε.
        head = head.with_columns(picks=pl.col("votes") + pl.col("noise"), text="folded")
    else:
        people = pl.max_horizontal(_count(counter, head, pl.col("is_users_first") & pl.col("is_known")), "users")
        is_shared = (people >= floor) & (people + pl.col("noise") >= threshold)
        picks = noise.add("frequencies", _count(counter, head, pl.col("is_pick")).to_numpy(), head["folded"])
        head = head.with_columns(picks=picks.values.clip(1), text=pl.when(is_shared | privacy.public).then("spelling"))
    head = head.with_columns(pl.col("text").fill_null(""))
    if not privacy.public:
        head = head.with_columns(head["text"].set(holds_personal_data(head["text"], privacy.personal), ""))
    return head.select("query", "folded", "picks", "text").sort("picks", "folded", descending=True), threshold


def _count(counter: Counter, head: pl.DataFrame, where: pl.Expr) -> pl.Series:
    """The exact total of each query of the head."""
    found = counter.totals(pl.col("query"), where & pl.col("query").is_in(head["query"].implode()))
    return head.join(found, left_on="query", right_on="cell", how="left", maintain_order="left")["total"].fill_null(0)
