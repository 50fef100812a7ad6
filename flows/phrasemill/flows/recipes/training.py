"""The graph of `phrasemill train`: clean the files, and train one model on them."""

from collections.abc import Sequence

from phrasemill.client.training import cleaning_for
from phrasemill.core.options import build, partition
from phrasemill.flows.recipes.stages import held_out_rules
from phrasemill.flows.running.graph import Graph
from phrasemill.v1.cleaning_pb2 import CleanPairsRequest, CleanQueriesRequest, PairCleaningOptions, QueryCleaningOptions
from phrasemill.v1.privacy_pb2 import PrivacyOptions
from phrasemill.v1.training_options_pb2 import TrainingOptions
from phrasemill.v1.training_pb2 import TrainRequest

_DEV_SPLIT = {"split.dev": 0.03, "split.max_dev": 2500}


def training_graph(
    task: str,
    files: Sequence[str],
    dev: str | None,
    cleaning: list[str],
    chosen: TrainingOptions,
    privacy: PrivacyOptions,
) -> Graph:
    """`cleaning` is KEY=VALUE settings. A `dev` file is neither split nor thinned out. Training is last."""
    graph, split = Graph(), None if dev else _DEV_SPLIT
    if task == "queries":
        whole = build(QueryCleaningOptions, settings=partition(cleaning, ["split", "min_count", "min_users"])[1])
        whole.searches = False
        for_dev = CleanQueriesRequest(options=cleaning_for(privacy, whole))
        given = graph.add("the dev set", for_dev, inputs=dev)["corpus"] if dev else None
        for_log = CleanQueriesRequest(options=cleaning_for(privacy, build(QueryCleaningOptions, split, cleaning)))
        cleaned = graph.add("the log", for_log, inputs=files)
    else:
        rules = build(PairCleaningOptions, split, cleaning)
        for_dev_pairs = CleanPairsRequest(options=held_out_rules(rules))
        given = graph.add("the dev set", for_dev_pairs, inputs=dev)["corpus"] if dev else None
        cleaned = graph.add("the pairs", CleanPairsRequest(options=rules), inputs=files, exclude_pairs=given)
    training = TrainRequest(options=chosen, privacy=privacy if privacy.ListFields() else None)
    graph.add(
        "the model", training, corpus=cleaned["corpus"], dev=given or cleaned["dev"], searches=cleaned["searches"]
    )
    return graph
