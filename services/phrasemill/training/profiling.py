"""Measures a log's profile for its model's folder, from the same protected corpus that the model was trained on."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import torch
from scipy import sparse

from phrasemill.core import corpus
from phrasemill.nn import search
from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.saved import SavedModel
from phrasemill.text import catalog
from phrasemill.text.profile import Floats, Profile
from phrasemill.text.query_features import CONSTANT, FORM_SCALE, NO_RESULTS, Features
from phrasemill.training.privacy import languages, noise, stand_ins
from phrasemill.v1.privacy_pb2 import Guarantee
from phrasemill.v1.training_result_pb2 import TrainingResult

CLIP_NORM = 2.0
"""Under epsilon, the greatest length of one user's features. Few queries' are longer."""
_QUERIES, _PRIVATE_QUERIES = 10_000, 20_000
_SAMPLE_BATCHES, _SAMPLE_ROWS, _SAMPLE_TOKENS = 6, 128, 40


def write(model: SavedModel, result: TrainingResult, work: Path, folder: Path) -> None:
    """Write the profile of the corpus in the job's folder `work` to the model's `folder`, with any catalogue."""
    privacy, has_catalog = result.privacy, (work / catalog.FILE).exists()
    index = catalog.Catalog(Path(shutil.copyfile(work / catalog.FILE, folder / catalog.FILE))) if has_catalog else None
    features = Features(privacy.language, languages.named(privacy.languages), index)
    rare_share, spread = None, 0.0
    if privacy.HasField("guarantee"):
        spread = privacy.guarantee.profile_noise * CLIP_NORM
        total = _clipped_sum(features, _one_from_each_unit(work / corpus.FILE, privacy.guarantee))
        total += spread * noise.gaussian(len(total))
    else:
        texts, rare_share = _without_stand_ins(work / corpus.FILE, result.options.seed)
        total = _clipped_sum(features, texts, np.inf)
    queries = max(1.0, float(total[CONSTANT]) / FORM_SCALE)
    mean, no_results = (total / queries).astype(np.float32), None
    if index:  # A rare word is not in the catalogue, so its query finds nothing.
        finds_nothing = float(np.clip(mean[NO_RESULTS] / FORM_SCALE, 0, 1))
        no_results = finds_nothing + (rare_share or 0) * (1 - finds_nothing)
    frequencies = _token_frequencies(model, result.options.seed)
    profile = Profile(
        mean, frequencies, queries, spread / queries, features.language, features.word_lists, rare_share, no_results
    )
    profile.save(folder)


def _without_stand_ins(path: Path, seed: int) -> tuple[list[str], float | None]:
    """A sample of the queries that have no stand-in, and the share that have one. A public log has no such share.

    The features of a random word would pull the release towards nonsense.
    """
    rows = pl.read_parquet(path, glob=False)
    rows = rows.sample(min(len(rows), _QUERIES), seed=seed)
    if stand_ins.COLUMN not in rows:
        return rows["text"].to_list(), None
    plain = rows.filter(pl.col(stand_ins.COLUMN).list.len() == 0)["text"]
    return plain.to_list(), 1 - len(plain) / len(rows)


def _one_from_each_unit(path: Path, guarantee: Guarantee) -> list[str]:
    """One random query from each unit of a Poisson sample. The accounting claims nothing for the sampling."""
    groups = pl.read_parquet(path, glob=False)["texts"]
    groups = groups.gather(noise.poisson_sample(len(groups), _PRIVATE_QUERIES / guarantee.noisy_units))
    places = (noise.uniform(len(groups)) * groups.list.len().to_numpy()).astype(np.int64)
    return groups.list.get(pl.Series(places)).to_list()


def _clipped_sum(features: Features, texts: list[str], clip: float = CLIP_NORM) -> np.ndarray:
    rows = features.of([*texts, "query"])[:-1]  # With no texts, the sum still has its width.
    total: np.ndarray = np.minimum(1, clip / sparse.linalg.norm(rows, axis=1).astype(float)) @ rows
    return total


@torch.no_grad()
def _token_frequencies(saved: SavedModel, seed: int) -> Floats:
    """The mean of the model's predictions along its own samples."""
    model, special, prefix = saved.model.eval(), saved.tokenizer.special, saved.tokenizer.prefix()
    generator = torch.Generator(model.device).manual_seed(seed)
    limit = min(_SAMPLE_TOKENS, saved.card.shape.max_tokens + 1 - len(prefix))
    total = torch.full((saved.card.shape.vocabulary,), 1e-9, device=model.device)
    for _ in range(_SAMPLE_BATCHES):
        samples = search.sample(model, prefix, special.end, _SAMPLE_ROWS, limit, search.Sampling(), generator)
        if ended := [[*prefix[1:], *tokens, special.end] for tokens in samples if tokens is not None]:
            total += model(Batch.of(None, Sequences.of(ended, model.device), special.start)).softmax(-1).sum(0)
    frequencies: Floats = (total / total.sum()).cpu().numpy()
    return frequencies
