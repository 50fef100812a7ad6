"""User ids: as hashes, and as the units that differential privacy protects."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phrasemill.cleaning import hashing, normalize
from phrasemill.cleaning.memo import USER, Memo
from phrasemill.cleaning.reasons import CODES, KEPT

NOBODY = -1
"""Stands for a null hash in NumPy."""
_PLACEHOLDER = (
    r"(?i-u)^(?:[-?]*|-1|\\n|n/?a|nan|nil|null|none|undefined|unknown|anon|anonymous|guest|not set|0{8}-[-0]+)$|"
    r"^[(<\[](?:null|none|na|unknown|anonymous|not set|empty)[)>\]]$"
)


def hashes(ids: pl.Series, memo: Memo) -> pl.Series:
    """63 bits for each id, or null for a placeholder. A corpus holds hashes already."""
    if ids.dtype == pl.Int64:
        return ids
    quick = ids.hash().to_numpy()
    starts = np.flatnonzero(np.r_[True, quick[1:] != quick[:-1]][: len(ids)])  # Logs are often in order of user.
    values = memo.recall(quick[starts] + USER, lambda new: _stable(ids.gather(starts[new])))
    return nullable(pl.Series(ids.name, np.repeat(values, np.diff(starts, append=len(ids)))))


def _stable(ids: pl.Series) -> NDArray[np.int64]:
    # In a column with gaps, pandas writes the id 7 as 7.0.
    names = normalize.rewritten(ids.fill_null("").str.strip_chars(), r"^(-?[0-9]+)\.0$", "${1}")
    values = (hashing.stable(names).to_numpy() >> 1).view(np.int64)
    return np.where(names.str.contains(_PLACEHOLDER).to_numpy(), NOBODY, values)


def nullable(hashes: pl.Series) -> pl.Series:
    return hashes.set(hashes == NOBODY, None) if hashes.min() == NOBODY else hashes


def kept_apart(judged: pl.DataFrame) -> pl.DataFrame:
    """Judged rows with their `unit`, and with keys that no two units share.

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
