"""Selects a release among surplus samples, so that its mean features are those of the log.

That is entropy balancing (Hainmueller, 2012) without replacement: a sample's log-odds of being taken are linear in its
features. A ridge keeps it from chasing the noise of either mean.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from phrasemill.generation.model_cache import LoadedModel
from phrasemill.text import fingerprints
from phrasemill.text.profile import Floats
from phrasemill.text.query_features import CONSTANT, FORM_SCALE, NO_RESULTS, Features

_RIDGE = 0.5
_ITERATIONS = 60


class Selector:
    def __init__(self, model: LoadedModel, seed: int) -> None:
        assert model.profile
        self._model, self._profile, self._random = model, model.profile, np.random.default_rng(seed)
        self._features = Features(model.profile.language, model.profile.word_lists, model.catalog)

    def choose(self, pool: list[str], count: int) -> NDArray[np.bool_]:
        """Which `count` of the `pool` to release.

        Under the rules, the profile knows of queries with a rare word only how many there are. Samples with a new
        word take their place, and are ranked by the odds that were fitted to the others.
        """
        profile, rows, is_new = self._profile, self._features.of(pool), self._has_new_word(pool)
        news = int(is_new.sum())
        new_count = max(min(news, round(count * (profile.rare_share or 0))), count - (len(pool) - news))
        plain_count, target = count - new_count, profile.mean.copy()
        odds = self._random.logistic(size=len(pool))
        if 0 < plain_count < len(pool) - news:
            if profile.no_results_share is not None:  # A new word is not in the catalogue.
                target[NO_RESULTS] = FORM_SCALE * np.clip(
                    (profile.no_results_share * count - new_count) / plain_count, 0, 1
                )
            odds += rows @ balance(rows[~is_new], plain_count, target, profile.queries, profile.noise)
        chosen = np.zeros(len(pool), bool)
        for stratum, wanted in ((is_new, new_count), (~is_new, plain_count)):
            chosen[np.flatnonzero(stratum)[np.argsort(-odds[stratum])[:wanted]]] = True
        return chosen

    def _has_new_word(self, texts: list[str]) -> NDArray[np.bool_]:
        """Whether each text has a word that is neither listed nor common in the log."""
        found = np.zeros(len(texts), bool)
        if self._profile.rare_share is not None:
            words = self._features.unlisted_words(texts)
            is_common = fingerprints.contains(self._model.rare, fingerprints.of_known_words(words["ngram"]))
            found[words["row"].to_numpy()[~is_common]] = True
        return found


def balance(rows: sparse.csr_array, count: int, target: Floats, queries: float, noise: float) -> NDArray[np.float64]:
    """The weights of the log-odds with which `count` of the `rows` have about the mean `target`.

    `target` is a mean over so many `queries`, and each of its values has Gaussian noise of the deviation `noise`. The
    ridge of a feature grows with the error that those two give it.
    """
    mean = rows.mean(0)
    curvature = count * np.maximum(rows.multiply(rows).mean(0) - mean**2, 1e-9)
    ridge = _RIDGE * (1 + count / queries + (count * noise) ** 2 / curvature)
    ridge[CONSTANT], curvature[CONSTANT] = 0, count * FORM_SCALE**2
    scale = (curvature + ridge) ** -0.5  # It brings every direction to about the same curvature.
    offset = np.where(np.arange(len(mean)) == CONSTANT, 0, mean)
    goal = np.where(np.arange(len(mean)) == CONSTANT, FORM_SCALE, target - mean)

    def dual(scaled: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = scale * scaled
        odds = rows @ weights.astype(np.float32) - offset @ weights
        chances = special.expit(odds)
        value = np.logaddexp(0, odds).sum() - count * goal @ weights + ridge @ weights**2 / 2
        gradient = chances.astype(np.float32) @ rows - chances.sum() * offset - count * goal + ridge * weights
        return float(value), scale * gradient

    found = optimize.minimize(dual, np.zeros(len(mean)), jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
    weights: NDArray[np.float64] = scale * found.x
    return weights
