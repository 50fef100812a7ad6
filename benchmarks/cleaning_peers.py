"""The cleaning rules as a careful user would write them with pandas or datatrove. Each runs as its own process.

python cleaning_peers.py pandas-queries|pandas-pairs|datatrove INPUT OUTPUT PATTERNS.json
"""

import json
import re
import sys
import tempfile
import unicodedata
from pathlib import Path

LETTER = r"[\p{L}\p{N}]"


def _tidy(texts, form, patterns):
    odd = texts.str.contains(r"[^ -~]|^ | $|  ")
    some = texts[odd].str.replace(patterns["invisible"], "", regex=True).str.normalize(form)
    return texts.mask(odd, some.str.split().str.join(" ").astype("str"))


def _contains(texts, pattern):
    """Arrow's RE2, which is several times faster here than Python's re."""
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.match_substring_regex(pa.array(texts), pattern).to_numpy(zero_copy_only=False)


def _read(source, **options):
    """Arrow's reader, on both cores, is three times as fast as pandas' own. In a TSV, no character is a quote."""
    import pandas as pd

    how = {"sep": ","} if source.suffix == ".csv" else {"sep": "\t", "quotechar": "\x01"}
    return pd.read_csv(source, engine="pyarrow", keep_default_na=False, **how, **options)


def pandas_queries(source, out, patterns):
    """Repeats go first, so that the rules see each distinct query once."""
    log = _read(source, usecols=["AnonID", "Query"])
    log["text"] = _tidy(log["Query"], "NFKC", patterns)
    log["key"] = log["text"].str.lower()
    rows = log.groupby("key", sort=False).agg(text=("text", "first"), n=("text", "size"), users=("AnonID", "nunique"))
    key = rows.index.to_series()
    keep = _contains(key, LETTER) & (key.str.count(" ") < 32) & (key.str.len() <= 500)
    maybe = _contains(key, patterns["sign"])
    keep[maybe] &= ~_contains(key[maybe], patterns["personal"])
    keep &= ~_contains(key.str.replace(patterns["not_website"], " ", regex=True), patterns["website"])
    out.write_text("\n".join(rows["text"][keep].tolist()) + "\n", encoding="utf-8")


def _detokenised(texts, patterns):
    from sacremoses import MosesDetokenizer

    moses, loose = MosesDetokenizer("en"), _contains(texts, patterns["tokenised"])
    return texts.mask(loose, texts[loose].map(lambda text: moses.detokenize(text.split()).replace(" n't", "n't")))


def pandas_pairs(source, out, patterns):
    rows = _read(source, header=None)
    a, b = (_detokenised(_tidy(rows[i], "NFC", patterns), patterns) for i in (0, 1))
    x, y = (texts.str.lower().str.replace(r"[^\p{L}\p{M}\p{N}\p{So}]+", "", regex=True) for texts in (a, b))
    keep = (x != y) & (a.str.len() <= 5 * b.str.len()) & (b.str.len() <= 5 * a.str.len())
    for texts in (a, b):
        keep &= _contains(texts, LETTER) & (texts.str.count(" ") < 100) & (texts.str.len() <= 1000)
    key = (x.where(x < y, y) + "\t" + y.where(x < y, x))[keep]
    out.write_text("\n".join((a + "\t" + b)[keep][~key.duplicated()].tolist()) + "\n", encoding="utf-8")


def datatrove(source, out, patterns):
    """Its exact deduplication in three stages, on two workers. `source` is a folder of JSON Lines shards."""
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.dedup import exact_dedup
    from datatrove.pipeline.filters import LambdaFilter
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import JsonlWriter

    invisible, hint, sign, personal, website, not_website = (
        re.compile(patterns[name]) for name in ("invisible", "hint", "sign", "personal", "website", "not_website")
    )

    def keep(document):
        document.text = " ".join(unicodedata.normalize("NFKC", invisible.sub("", document.text)).split())
        text = document.text.lower()
        fits = re.search(r"[^\W_]", text) and text.count(" ") < 32 and len(text) <= 500
        private = hint.search(text) and sign.search(text) and personal.search(text)
        return bool(fits and not private and not website.search(not_website.sub(" ", text)))

    def content(document) -> bytes:
        return document.text.lower().encode()

    config = exact_dedup.ExactDedupConfig(content_getter=content)
    with tempfile.TemporaryDirectory(dir=out.parent) as work:
        stages = [
            [
                JsonlReader(str(source), add_file_path=False),
                LambdaFilter(keep),
                JsonlWriter(f"{work}/kept", compression=None),
                exact_dedup.ExactDedupSignature(f"{work}/signatures", config, finder_workers=2),
            ],
            [exact_dedup.ExactFindDedups(f"{work}/signatures", f"{work}/repeats", config, lines_to_buffer=4096)],
            [
                JsonlReader(f"{work}/kept", add_file_path=False),
                exact_dedup.ExactDedupFilter(f"{work}/repeats", config),
                JsonlWriter(f"{work}/out", compression=None),
            ],
        ]
        for number, steps in enumerate(stages):
            LocalPipelineExecutor(steps, tasks=2, logging_dir=f"{work}/logs{number}", start_method="fork").run()
        out.write_bytes(b"".join(path.read_bytes() for path in Path(work, "out").iterdir()))


if __name__ == "__main__":
    peer = {"pandas-queries": pandas_queries, "pandas-pairs": pandas_pairs, "datatrove": datatrove}[sys.argv[1]]
    peer(Path(sys.argv[2]), Path(sys.argv[3]), json.loads(Path(sys.argv[4]).read_text()))
