"""What the maker of the saved examples and their tests must agree on."""

import numpy as np
import polars as pl
import torch

from phrasemill.core import options, secret_key
from phrasemill.core.workspace import Workspace
from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.saved import SavedModel
from phrasemill.text import fingerprints
from phrasemill.training.loss import summed_loss
from phrasemill.training.traffic.noise import StickyNoise
from phrasemill.v1.generation_pb2 import GenerateCorpusRequest

PROMPT = "Say this in other words."
BLOCKED = [
    (fingerprints.of_queries, "Green tea, please"),
    (fingerprints.of_ngrams, "green tea"),
    (fingerprints.of_chinese_phrases, "绿茶"),
    (fingerprints.of_known_words, "kettle"),
]


@torch.no_grad()
def loss_of(folder):
    """On one sentence. It changes if the weights or the tokenizer come to be read in another way."""
    saved = SavedModel.load(folder)
    text = Sequences.of(saved.tokenizer.encode(["cheap hotels in oslo"]))
    batch = Batch.of(text if saved.model.reads_source else None, text, saved.tokenizer.special.start)
    return summed_loss(saved.model(batch), batch.labels).item()


def sticky_noise(store):
    """What the store's key adds to the counts of two queries, in a log of three days."""
    noise = StickyNoise(secret_key.of(store), pl.DataFrame({"hour": [0, 24, 48], "checksum": [1, 2, 3]}))
    return noise.add("head", np.zeros(2), pl.Series(["tea", "milk"])).values


def sampling_job(store):
    """The workspace and the request of a cluster job, for the query model of `v1`."""
    request = GenerateCorpusRequest(model="model-3d748bb62f93aa52d44b8c38", options={"count": 3})
    (workspace := Workspace(store.uri, "sampling")).write("request", options.resolve(request))
    return workspace, request
