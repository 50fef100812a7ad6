"""The figures published for the query and paraphrase methods, and whether a run is comparable with them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

QUERY_SOURCE = "a study of neural query generation, on 100,000 queries of the 2006 AOL log"
QUERY_LOSS = {
    "LSTM": {"train": 1.48, "dev": 1.60},
    "GRU": {"train": 1.58, "dev": 1.62},
    "Bi-LSTM": {"train": 1.30, "dev": 1.56},
    "Bi-GRU": {"train": 1.37, "dev": 1.57},
}
"""Nats a character, after 30 epochs."""
QUERY_FIGURES: dict[str, dict[str, float]] = {
    "GRU": {"lsa_mean_cosine": 0.0065, "lsa_above_0_7": 16, "lsa_above_0": 4000, "non_word_share": 141 / 4431},
    "LSTM": {"lsa_mean_cosine": 0.006, "lsa_above_0_7": 14, "lsa_above_0": 4659, "non_word_share": 166 / 4325},
    "GPT-2": {"lsa_mean_cosine": 0.0035, "lsa_above_0_7": 9, "lsa_above_0": 2684},
}
QUERY_GOOD = {"GRU": 72, "LSTM": 73, "GPT-2": 81}
"""Of 100 queries, those that an expert marked good."""


class Scores(NamedTuple):
    bleu: float
    ter: float
    meteor: float


PARAPHRASE_SOURCE = "Skurzhanskyi, Marchenko and Anisimov (2024)"
PARAPHRASE = {
    (model, stages): {"QQP": Scores(*scores[:3]), "MSCOCO": Scores(*scores[3:])}
    for model, stages, scores in [
        ("Transformer", "3", (28.7, 58.6, 31.5, 25.2, 60.6, 24.5)),
        ("LSTM", "3", (27.5, 59.7, 30.1, 25.0, 61.1, 24.6)),
        ("Convolutional", "3", (27.9, 59.9, 30.7, 25.3, 61.5, 24.9)),
        ("Transformer", "1+3", (30.6, 57.4, 33.2, 27.6, 57.6, 26.2)),
        ("LSTM", "1+3", (29.2, 58.1, 32.6, 26.7, 59.0, 25.5)),
        ("Convolutional", "1+3", (29.5, 57.8, 32.6, 27.7, 57.8, 25.7)),
        ("Transformer", "1+2+3", (32.6, 56.9, 35.6, 28.5, 57.8, 26.8)),
        ("LSTM", "1+2+3", (30.3, 58.0, 33.6, 27.7, 58.4, 25.7)),
        ("Convolutional", "1+2+3", (30.7, 57.3, 34.7, 27.6, 57.9, 26.0)),
        ("Transformer", "1", (23.7, 66.7, 31.4, 17.4, 69.9, 23.6)),
        ("LSTM", "1", (24.1, 64.1, 31.5, 18.1, 68.7, 24.1)),
        ("Convolutional", "1", (24.2, 65.8, 31.4, 17.9, 69.1, 24.2)),
        ("BART base", "3", (30.5, 57.3, 32.8, 28.2, 57.6, 26.0)),
    ]
}

# A test set is known by its size and by the BLEU of copying, whatever its file's name and format.
_TEST_ROWS = 5000
_COPY_BLEU = {"QQP": 30.1, "MSCOCO": 18.4}
_TRAINING_ROWS = {"QQP": 139_000, "MSCOCO": 118_000}
_EARLY_ROWS = (50_000_000, 1_000_000)
_SHOWN = [("Transformer", "3"), ("Transformer", "1+3"), ("Transformer", "1+2+3"), ("BART base", "3")]


def beside_queries() -> dict[str, Any]:
    """The published figures for queries. No run is comparable, since the paper drew a random sample of its log."""
    rows = [
        {"system": name, **({"dev_loss": QUERY_LOSS[name]["dev"]} if name in QUERY_LOSS else {}), **figures}
        for name, figures in QUERY_FIGURES.items()
    ]
    why = "They were measured on other queries, and each figure depends on the log."
    return {"source": QUERY_SOURCE, "comparable": False, "why": why, "rows": rows}


def beside_paraphrases(figures: Mapping[str, Any]) -> dict[str, Any]:
    test = recognise(figures["test_rows"], figures["scores"].get("bleu", {}).get("copy_score", 0))
    trained, comparable = figures["cleaning"][-2]["kept"], False
    if test is None:
        why = "They were measured on QQP's test set, and this run on another."
    elif abs(trained / _TRAINING_ROWS[test] - 1) > 0.05:
        why = f"The test set is the same, but their last stage had {_TRAINING_ROWS[test]:,} rows, and this {trained:,}."
    else:
        why, comparable = f"The test set and the last stage's size are {test}'s. Earlier stages may differ.", True
    rows = [
        {
            "system": f"{model}, stage{'s' * ('+' in stages)} {stages}",
            **PARAPHRASE[model, stages][test or "QQP"]._asdict(),
        }
        for model, stages in _SHOWN
    ]
    return {"source": f"{PARAPHRASE_SOURCE}, on {test or 'QQP'}", "comparable": comparable, "why": why, "rows": rows}


def beside_study(test: str, rows: Sequence[int]) -> dict[str, Any]:
    """`rows` are the sizes of a study's stages. Cleaning drops more of the early ones."""
    theirs = (*_EARLY_ROWS, _TRAINING_ROWS[test])
    size_ratios = [ours / each for ours, each in zip(rows, theirs, strict=False)]
    comparable = len(rows) == len(theirs) and abs(size_ratios[-1] - 1) <= 0.05 and min(size_ratios) >= 0.5
    sizes = (" + ".join(f"{size:,}" for size in each) for each in (theirs, rows))
    why = "The test set is the same. Their stages had {} rows, and these have {}.".format(*sizes)
    return {"source": f"{PARAPHRASE_SOURCE}, on {test}", "comparable": comparable, "why": why}


def recognise(rows: int, copy_bleu: float) -> str | None:
    """The published test set that this one is, if any."""
    same = (name for name, bleu in _COPY_BLEU.items() if abs(copy_bleu - bleu) < 0.25)
    return next(same, None) if abs(rows / _TEST_ROWS - 1) < 0.01 else None
