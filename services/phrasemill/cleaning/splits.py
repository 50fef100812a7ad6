"""Seeded sampling and train/dev/test splits. They depend on each row's key and the seed, not on the rows' order."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phrasemill.cleaning.hashing import ranks
from phrasemill.cleaning.leaks import flatten
from phrasemill.cleaning.reasons import CODES, KEPT
from phrasemill.cleaning.row_table import RowTable
from phrasemill.core.errors import InvalidInput
from phrasemill.v1.cleaning_pb2 import SplitOptions

MAX_COMPONENT_ROWS = 10_000_000


def is_seeded(options: SplitOptions) -> bool:
    """Whether the options sample or split. The keys must then be stable hashes."""
    return bool(options.sample or options.dev or options.test)


def sizes(rows: int, options: SplitOptions) -> dict[str, int]:
    """The rows of `test` and `dev`. A positive share takes at least one, and one always stays for training."""
    taken: dict[str, int] = {}
    for name in ("test", "dev"):
        share, cap = getattr(options, name), getattr(options, f"max_{name}") or rows
        reserves_a_dev_row = name == "test" and options.dev > 0 and rows > 2
        spare = rows - 1 - sum(taken.values()) - reserves_a_dev_row
        taken[name] = max(0, min(max(1, round(share * rows)), cap, spare)) if share else 0
    return taken


def sample(table: RowTable, options: SplitOptions) -> None:
    kept = table.verdicts == KEPT
    if options.sample and options.sample < np.count_nonzero(kept):
        chosen = _lowest(table.values("key", kept), options.sample, options.seed)
        table.verdicts[kept] = np.where(chosen, np.uint8(KEPT), np.uint8(CODES["not_sampled"]))


def split_rows(table: RowTable, options: SplitOptions) -> None:
    for name, size in sizes(int(np.count_nonzero(table.verdicts == KEPT)), options).items():
        if size:
            kept = table.verdicts == KEPT
            chosen = _lowest(table.values("key", kept), size, options.seed)
            table.verdicts[kept] = np.where(chosen, np.uint8(CODES[name]), np.uint8(KEPT))


def split_units(table: RowTable, options: SplitOptions) -> None:
    """Split by a hash of each row's `unit`. No row affects another's split, so the sizes are not exact."""
    kept = table.verdicts == KEPT
    draws = (ranks(table.values("unit", kept).view(np.uint64), options.seed) >> np.uint64(11)) / 2**53
    codes = np.array([CODES["test"], CODES["dev"], KEPT], np.uint8)
    table.verdicts[kept] = codes[np.digitize(draws, [options.test, options.test + options.dev])]


def split_components(table: RowTable, options: SplitOptions) -> None:
    """Split so that no sentence is in two splits. A component that would overfill a split stays in training."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = np.flatnonzero(table.verdicts == KEPT)
    if len(rows) > MAX_COMPONENT_ROWS:
        raise InvalidInput(f"split_by_component takes {MAX_COMPONENT_ROWS:,} rows; set split.sample", "TOO_LARGE")
    if not len(rows):
        return
    kept = (frame.filter(table.verdicts[at] == KEPT)["sentences"] for at, frame in table.frames(["sentences"]))
    flat = flatten(pl.concat(kept)).with_columns(first=pl.col("row").min().over("sentence"))
    links = (np.ones(len(flat), bool), (flat["row"].to_numpy(), flat["first"].to_numpy()))
    _, labels = connected_components(coo_array(links, shape=(len(rows), len(rows))), directed=False)
    components = (
        pl.DataFrame({"label": labels, "key": table.values("key", rows)})
        .group_by("label")
        .agg(pl.col("key").min(), size=pl.len())
    )
    components = components[np.argsort(ranks(components["key"].to_numpy(), options.seed))]
    verdicts = np.full(len(components), KEPT, np.uint8)
    for name, room in sizes(len(rows), options).items():
        for label, size in components.select("label", "size").iter_rows():
            if not room:
                break
            if size <= room and verdicts[label] == KEPT:
                verdicts[label], room = CODES[name], room - size
    table.verdicts[rows] = verdicts[labels]


def _lowest(keys: NDArray[np.uint64], count: int, seed: int) -> NDArray[np.bool_]:
    """Which `count` keys come first in the seed's order."""
    places = ranks(keys, seed)
    limit = np.partition(places, count - 1)[count - 1]
    chosen: NDArray[np.bool_] = places < limit
    chosen[np.flatnonzero(places == limit)[: count - np.count_nonzero(chosen)]] = True
    return chosen
