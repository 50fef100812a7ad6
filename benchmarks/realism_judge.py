"""A fresh judge: a classifier on the states and losses of a language model that Phrasemill itself never uses."""

import functools
import math
from collections import defaultdict

import numpy as np
import torch
import torch.nn.functional as F
import transformers
from tokenizers import Tokenizer

from phrasemill.core import hub
from phrasemill.evaluation.assessment.classifier import auc
from phrasemill.nn import devices

MODELS = ("HuggingFaceTB/SmolLM2-135M", "EleutherAI/pythia-160m")
_BATCH_TOKENS = 512


def judge(name, generated, real):
    """The cross-validated AUC. Two samples of real queries give 0.5."""
    return auc(features(name, tuple(generated)), features(name, tuple(real)))


@functools.cache
@torch.inference_mode()
def features(name, texts):
    """For each text, its mean last state and seven figures of its losses and length, each scaled to about 0 to 1."""
    model, tokenizer = _load(name)
    start = tokenizer.encode("\n").ids
    encoded = [start + each.ids for each in tokenizer.encode_batch([f" {text}" for text in texts])]
    by_length, rows = defaultdict(list), [None] * len(texts)
    for place, tokens in enumerate(encoded):
        by_length[len(tokens)].append(place)
    for length, places in by_length.items():
        for batch in np.array_split(places, math.ceil(len(places) * length / _BATCH_TOKENS)):
            tokens = torch.tensor([encoded[place] for place in batch])
            output = model(tokens, output_hidden_states=True, use_cache=False)
            states = F.normalize(output.hidden_states[-1][:, 1:].float().mean(1), dim=1)
            for place, scores, own, state in zip(batch, output.logits, tokens, states, strict=True):
                losses = F.cross_entropy(scores[:-1].float(), own[1:], reduction="none") / 10
                figures = [losses.mean(), losses.max(), losses.min(), losses[-1], losses.sum() / 6]
                figures += [losses.sum() / len(texts[place]) / 0.3, math.log(length) / 2]
                rows[place] = np.concatenate([list(map(float, figures)), state.numpy()])
    return np.stack(rows)


@functools.cache
def _load(name):
    transformers.utils.logging.disable_progress_bar()
    folder = hub.snapshot(name)
    # Pythia's losses are far off in bfloat16.
    precision = devices.choose_precision("float32" if "pythia" in name else "auto", torch.device("cpu"))
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=precision).eval()
    return model, Tokenizer.from_file(str(folder / "tokenizer.json"))
