"""The public corpora as hypotheses and sets of references, for the scoring benchmarks."""

import json
from collections import defaultdict

from phrasemill.core.lines import read_lines


def qqp(data, name="train"):
    rows = [line.split("\t") for line in read_lines(data / "qqp" / f"{name}.tsv.gz")]
    first, second = zip(*(row[1:3] if name.startswith("bimpm") else row for row in rows), strict=True)
    return list(first), [list(second)]


def coco(data, name="val2017"):
    """Each image's first caption, against its next four."""
    captions = defaultdict(list)
    for note in json.loads("\n".join(read_lines(data / "coco" / f"captions_{name}.json.gz")))["annotations"]:
        captions[note["image_id"]].append(note["caption"])
    first, *rest = map(list, zip(*(each[:5] for each in captions.values()), strict=True))
    return first, rest


def wmt22(data):
    """The systems' outputs by name, and the two references."""
    files = {path.name.split(".")[-3]: list(read_lines(path)) for path in sorted((data / "wmt22").glob("*.en.gz"))}
    references = [files.pop("A"), files.pop("B")]
    return files, references


def chinese(data):
    """Shopping queries, each against its neighbour in sorted order, so that the two have words in common."""
    queries = sorted(line.split("\t")[-1] for line in read_lines(data / "queries" / "multicpr_ecom_zh.tsv.gz"))
    return queries[:-1:5], queries[1::5]


def workloads(data):
    """WMT22 has two references, so two more systems' outputs make up four."""
    questions, (duplicates,) = qqp(data)
    systems, references = wmt22(data)
    return {
        "QQP, 20,000 × 1": (questions[:20_000], [duplicates[:20_000]]),
        "COCO, 5,000 × 4": coco(data),
        "WMT22, 1,984 × 1": (systems["Online-A"], references[:1]),
        "WMT22, 1,984 × 4": (systems["Online-A"], [*references, systems["Online-B"], systems["PROMT"]]),
    }


def by_segment(sets):
    return [list(group) for group in zip(*sets, strict=True)]
