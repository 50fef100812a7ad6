"""Estimates how totals are spread over time from noisy counts, keeping only the changes that noise cannot explain."""

import numpy as np

from phrasemill.core.traffic_model import Floats

_DEVIATIONS = 2


def apportion(totals: Floats, counts: Floats, deviation: float, usual: Floats) -> Floats:
    """Split each row's total among the columns of its noisy `counts`, by hard thresholding in the Haar basis.

    The columns are halved again and again. Each half gets its `usual` share, unless its counts clearly say otherwise.
    """
    if (width := len(usual)) == 1:
        return totals[:, None]
    half = width // 2
    share = usual[:half].sum() / usual.sum() if usual.sum() else half / width
    surplus = counts[:, :half].sum(1) * (1 - share) - counts[:, half:].sum(1) * share
    error = deviation * np.sqrt(half * (1 - share) ** 2 + (width - half) * share**2)
    left = (totals * share + np.where(abs(surplus) > _DEVIATIONS * error, surplus, 0)).clip(0, totals)
    return np.hstack(
        [
            apportion(left, counts[:, :half], deviation, usual[:half]),
            apportion(totals - left, counts[:, half:], deviation, usual[half:]),
        ]
    )
