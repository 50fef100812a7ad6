"""The features by which a release is matched to its log: form, topic (sentence embeddings) and character n-grams.

Stored profiles are means of these, so a change here needs a new `profile.FORMAT_VERSION`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from phrasemill.text import embeddings, listed, ngrams
from phrasemill.text.catalog import Catalog
from phrasemill.text.profile import Floats

CONSTANT, NO_RESULTS = 0, 1
"""The columns that are `FORM_SCALE` for every query, and for those that find nothing in the catalogue."""
FORM_SCALE = 0.5
"""The embeddings and the character n-grams each have a length of 1."""
_MOST_WORDS, _LENGTH_STEP, _LENGTH_BINS = 12, 5, 10
_BUCKET_BITS = 14
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Features:
    language: str
    word_lists: Sequence[str]
    catalog: Catalog | None

    def of(self, texts: Sequence[str]) -> sparse.csr_array:
        """A row for each text, which depends on no other text."""
        topics = embeddings.embed(texts, embeddings.model_for(self.language))
        blocks = [sparse.csr_array(FORM_SCALE * self._form(texts)), sparse.csr_array(topics), _characters(texts)]
        return sparse.hstack(blocks, format="csr")

    def unlisted_words(self, texts: Sequence[str]) -> pl.DataFrame:
        """Each word that is in no word list and not in the catalogue, as `ngram`, with its text's `row`."""
        words = ngrams.words(ngrams.table(list(texts))).drop_nulls()
        public = self.catalog.words if self.catalog else None
        return words.filter(~listed.is_listed(words["ngram"], self.word_lists, public))

    def _form(self, texts: Sequence[str]) -> Floats:
        text, words = pl.col("text"), ngrams.words_of(pl.col("text"))
        unlisted = pl.lit(pl.Series(np.bincount(self.unlisted_words(texts)["row"].to_numpy(), minlength=len(texts))))
        count = words.list.len()
        length = (text.str.len_chars() // _LENGTH_STEP).clip(0, _LENGTH_BINS - 1)
        flags = [
            text.is_not_null(),
            pl.lit(pl.Series(self.catalog.finds_nothing(texts))) if self.catalog else text.is_null(),
            *(unlisted > 0, unlisted > 1, unlisted == count, words.list.n_unique() < count),
            *(text.str.contains(pattern) for pattern in (r"\d", r"^\p{Lu}", r".\p{Lu}", r"[^\w ]")),
            *(count.clip(1, _MOST_WORDS) == size for size in range(1, _MOST_WORDS + 1)),
            *(length == step for step in range(_LENGTH_BINS)),
        ]
        columns = ngrams.table(list(texts)).select(flag.alias(str(place)) for place, flag in enumerate(flags))
        return columns.to_numpy().astype(np.float32)


def _characters(texts: Sequence[str]) -> sparse.csr_array:
    """Which hashed character 1- to 4-grams each text has, between spaces, scaled to a length of 1."""
    codes = np.frombuffer("".join(f" {text} " for text in texts).encode("utf-32-le"), "<u4").astype(np.uint64)
    owners = np.repeat(np.arange(len(texts)), [len(text) + 2 for text in texts])
    hashes, cells = np.ones_like(codes), []
    for last in range(4):
        hashes = (hashes[: len(codes) - last] ^ (hashes[: len(codes) - last] >> np.uint64(29))) + codes[last:]
        hashes *= _MULTIPLIER
        buckets = (hashes >> np.uint64(64 - _BUCKET_BITS)).astype(np.int64)
        cells.append((owners[last:] << _BUCKET_BITS | buckets)[owners[last:] == owners[: len(buckets)]])
    rows, columns = np.divmod(np.unique(np.concatenate(cells)), 2**_BUCKET_BITS)
    values = (np.bincount(rows)[rows] ** -0.5).astype(np.float32)
    return sparse.csr_array((values, (rows, columns)), shape=(len(texts), 2**_BUCKET_BITS))
