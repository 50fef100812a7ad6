"""Hashes user ids, and assigns each row to the unit that differential privacy protects."""

import polars as pl

from phrasemill.cleaning import hashing, normalize
from phrasemill.cleaning.reasons import CODES, KEPT

NOBODY = -1
"""Stands for a null hash in NumPy."""
_PLACEHOLDER = (
    r"(?i-u)^(?:[-?]*|-1|\\n|n/?a|nan|nil|null|none|undefined|unknown|anon|anonymous|guest|not set|0{8}-[-0]+)$|"
    r"^[(<\[](?:null|none|na|unknown|anonymous|not set|empty)[)>\]]$"
)


def hashes(ids: pl.Series) -> pl.Series:
    """A stable 63-bit hash of each id, or null for a placeholder. The ids of a stored corpus are hashes already."""
    if ids.dtype == pl.Int64:
        return ids
    keys = ids.hash()
    firsts = keys.arg_unique()  # The stable hash is slow, so each distinct id gets it once.
    # In a column with gaps, pandas writes the id 7 as 7.0.
    names = normalize.rewritten(ids.gather(firsts).fill_null("").str.strip_chars(), r"^(-?[0-9]+)\.0$", "${1}")
    hashed = (hashing.stable(names) // 2).cast(pl.Int64).set(names.str.contains(_PLACEHOLDER), None)
    return keys.replace_strict(keys.gather(firsts), hashed, return_dtype=pl.Int64)


def nullable(hashes: pl.Series) -> pl.Series:
    return hashes.set(hashes == NOBODY, None) if hashes.min() == NOBODY else hashes


def with_units(judged: pl.DataFrame) -> pl.DataFrame:
    """Judged rows with their `unit`, and with keys that differ between units, so that repeats are found within each.

    A unit is a user. With no ids it is a query, unless the rows have their units already.
    """
    judged = judged.drop("users", strict=False)  # A count of users does not say who they were.
    if "unit" in judged:
        return judged.with_columns(key=pl.col("key") ^ pl.col("unit").hash())
    if "user" not in judged:
        return judged.with_columns(unit=(pl.col("key") // 2).cast(pl.Int64))
    user, verdict = pl.col("user"), pl.col("verdict")
    return judged.with_columns(
        unit=user,
        key=pl.col("key") ^ user.hash(),
        verdict=pl.when(user.is_null(), verdict == KEPT).then(pl.lit(CODES["no_user"], pl.UInt8)).otherwise(verdict),
    )
