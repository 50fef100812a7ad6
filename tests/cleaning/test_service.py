from pathlib import Path

import pytest

from phrasemill.cleaning.reasons import REASONS
from phrasemill.client import Client
from phrasemill.core.errors import InvalidInput, NotFound
from phrasemill.core.readers import read_texts
from phrasemill.v1.cleaning_pb2 import CleanQueriesRequest
from phrasemill.v1.cleaning_pb2_grpc import CleaningServiceStub

PUBLIC = {
    "queries/trec_train.txt": 181_441,
    "queries/trec_dev.txt": 5_000,
    "queries/trec_test.txt": 10_000,
    "words/words.txt": 466_551,
    "qqp/train.tsv": 96_892,
    "qqp/train_extra_lowercase.tsv": 16_347,
    "qqp/bimpm_dev.tsv": 10_000,
    "qqp/bimpm_test.tsv": 10_000,
    "qqp/test_unseen.tsv": 1_696,
    "coco/captions_val2017.json": 5_000,
    "coco/captions_train2017_subset_train.json": 8_517,
    "coco/captions_train2017_subset_dev.json": 500,
    "flickr30k/train.tsv": 28_999,
    "flickr30k/dev.tsv": 1_014,
    "paranmt/train.tsv": 8_996,
    "paranmt/dev.tsv": 500,
    "paranmt/test.tsv": 500,
    "llm/gpt_triplets_train.tsv": 6_492,
    "llm/gpt_triplets_dev.tsv": 396,
    "llm/chatgpt_short_groups_train.tsv": 7_532,
}


@pytest.mark.parametrize("name", PUBLIC)
def test_each_public_corpus_loads_with_its_count(client, data, name):
    path, count = data / f"{name}.gz", PUBLIC[name]
    if name.endswith((".tsv", ".json")):
        result = client.clean_pairs([path], {"test_set": True})
        assert result.kept == (count // 2 if "bimpm" in name else count)
    else:
        result = client.clean_queries([path])
    assert result.read == count == result.kept + sum(result.rejected.values())


def test_each_wmt_file_loads_with_its_count(data):
    assert [len(list(read_texts(path))) for path in (data / "wmt22").iterdir()] == [1_984] * 11


def test_one_row_left_is_a_result_and_none_is_an_error_that_names_the_rule(client, write):
    result = client.clean_queries([write(["tea", "tea", "-"])], {"split.dev": 0.2})
    assert (result.kept, dict(result.rejected)) == (1, {"repeat": 1, "no_information": 1})
    assert not result.HasField("dev")
    with pytest.raises(InvalidInput, match=r"website 2, no_information 1\). Most went as website"):
        client.clean_queries([write(["a1.com", "b1.com", "-"])])


@pytest.mark.parametrize("lines", [["query\tparaphrase"], [""], ["\t"]])
def test_a_file_without_rows_is_an_error(client, write, lines):
    for clean in (client.clean_queries, client.clean_pairs):
        with pytest.raises(InvalidInput, match="no row"):
            clean([write(lines)])


def test_a_server_gives_what_the_embedded_service_gives(serve, write, tmp_path):
    with Client(serve("cleaning")) as remote:
        result = remote.clean_pairs([write([("Do n't go .", "Stay ."), ("a", "b")])], exclude_texts=[write(["b"])])
        remote.save_corpus(result.corpus, tmp_path / "out.tsv")
        with pytest.raises(InvalidInput, match="needs file or queries"):
            remote.clean_queries([result.corpus])
    assert (tmp_path / "out.tsv").read_text() == "Don't go.\tStay.\n"


def test_a_caller_cannot_name_the_servers_files(serve, write):
    with Client(serve("cleaning")) as remote, pytest.raises(NotFound):
        remote.stub("cleaning", CleaningServiceStub).CleanQueries(CleanQueriesRequest(inputs=[str(write(["tea"]))]))


def test_each_reason_can_be_looked_up():
    manual = (Path(__file__).parents[2] / "docs/cleaning.md").read_text("utf-8")
    assert [reason for reason in REASONS if f"| `{reason}` |" not in manual] == []
