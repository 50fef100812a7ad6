"""User ids: as hashes, and as the units that differential privacy protects."""

import numpy as np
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
    """63 bits for each id, or null for a placeholder. A corpus holds hashes already."""
    if ids.dtype == pl.Int64:
        return ids
    lengths, runs = ids.rle().struct.unnest()  # Logs are often in order of user.
    distinct = runs.unique().drop_nulls()
    # In a column with gaps, pandas writes the id 7 as 7.0.
    names = normalize.rewritten(distinct.str.strip_chars(), r"^(-?[0-9]+)\.0$", "${1}")
    values = (hashing.stable(names) // 2).cast(pl.Int64).set(names.str.contains(_PLACEHOLDER), NOBODY)
    values = runs.replace_strict(distinct, values, default=NOBODY, return_dtype=pl.Int64)
    return nullable(pl.Series(ids.name, np.repeat(values.to_numpy(), lengths.to_numpy())))


def nullable(hashes: pl.Series) -> pl.Series:
    return hashes.set(hashes == NOBODY, None) if hashes.min() == NOBODY else hashes


def kept_apart(judged: pl.DataFrame) -> pl.DataFrame:
    """Judged rows with their `unit`, and with keys that no two units share. With no ids, a query is a unit."""
    judged = judged.drop("users", strict=False)  # A count of users does not say who they were.
    if "user" not in judged:
        return judged.with_columns(unit=(pl.col("key") // 2).cast(pl.Int64))
    user, verdict = pl.col("user"), pl.col("verdict")
    return judged.with_columns(
        unit=user,
        key=pl.col("key") ^ user.hash(),
        verdict=pl.when(user.is_null(), verdict == KEPT).then(pl.lit(CODES["no_user"], pl.UInt8)).otherwise(verdict),
    )
