"""Has Phrasemill write examples of formats that `v1` lacks, from made-up text: python tests/formats/make_added.py DIR

Run it when one of their versions is raised, into a new folder beside `added-v1`. That is never written again.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

sys.path.insert(0, str(Path(__file__).parents[1]))

from formats.examples import BLOCKED, sampling_job, sticky_noise

from phrasemill.core import secret_key
from phrasemill.core.store import Store
from phrasemill.generation import worker
from phrasemill.text import catalog, fingerprints
from phrasemill.training import catalog_files
from phrasemill.v1.cleaning_pb2 import ReadOptions


def main(out, store):
    with store.draft() as draft:
        (draft / "products.csv").write_text("sku,title\nT-1,Green tea\nK-2,Steel kettle\n")
        catalog_files.write([store.publish(draft, "file").id], ReadOptions(), store, out / catalog.FILE)
    fingerprints.save(out, [hashes(pl.Series([text])) for hashes, text in BLOCKED])

    secret_key.of(store)
    shutil.copytree(store.root / "keys", out / "store/keys")
    (out / "noise.json").write_text(json.dumps(np.round(sticky_noise(store), 6).tolist()) + "\n")

    workspace, _ = sampling_job(store)
    (parts := out / "store/work/sampling/parts").mkdir(parents=True)
    (parts / "0.json").write_text(json.dumps(worker.sampling(workspace, 20)(0)))  # As `map_parts` saves it.


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir()
    with tempfile.TemporaryDirectory(prefix="example-") as scratch:
        main(folder, Store(shutil.copytree(Path(__file__).with_name("v1") / "home/store", Path(scratch, "store"))))
