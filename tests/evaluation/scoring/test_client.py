import json
import subprocess
import sys

import numpy as np
import pytest

from phrasemill.client import Client, scoring
from phrasemill.core.errors import InvalidInput
from phrasemill.v1.scoring_pb2 import ScoreOptions

HYPOTHESES = [f"book a table for {n} at {n % 7}" for n in range(50)]
REFERENCES = [[f"book a table for {n}", "a table at 3"][: 1 + n % 2] for n in range(50)]


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize(("limit", "value"), [("_PART_SEGMENTS", 7), ("_PART_BYTES", 300)])
def test_streamed_parts_give_the_result_of_one_call(client, serve, monkeypatch, remote, limit, value):
    def run(caller):
        systems = {"a": iter(HYPOTHESES), "b": reversed(HYPOTHESES)}
        return caller.compare(systems, iter(REFERENCES), sources=sorted(HYPOTHESES), meaning=False, segments=True)

    whole = run(client)
    monkeypatch.setattr(scoring, limit, value)
    with Client(serve("evaluation") if remote else None) as caller:
        assert run(caller) == whole


def test_arrays_tuples_and_mixed_references_are_accepted(client):
    expected = client.score(["a b", "c d"], [["a b"], ["c", "d"]])
    assert client.score(np.array(["a b", "c d"]), ("a b", np.array(["c", "d"]))) == expected
    assert client.score(["a b", "c d"], np.array(["a b", "c"])) == client.score(["a b", "c d"], ["a b", "c"])


@pytest.mark.parametrize(
    ("hypotheses", "references", "message"),
    [
        ("ab", ["a", "b"], "hypotheses must be a list .* not a str"),
        (["a", "b"], "ab", "references must be a list"),
        (["a"], None, "bleu compares with references"),
        (["a", None], ["a", "b"], "the hypothesis of segment 2 is a NoneType"),
        (["a"], [float("nan")], "a reference of segment 1 is a float"),
        (["a"], [[["a", "b"]]], "a reference of segment 1 is a list"),
        (["a"], [[]], "segment 1 has no reference"),
        (["a\ud800"], ["a"], "the hypothesis of segment 1 holds a lone surrogate"),
        ([], [], "no segments"),
    ],
)
def test_wrong_arguments_are_named(client, hypotheses, references, message):
    with pytest.raises(InvalidInput, match=message):
        client.score(hypotheses, references)


def test_an_error_late_in_a_remote_stream_gives_whole_counts_and_places(serve):
    with Client(serve("evaluation")) as client:
        with pytest.raises(InvalidInput, match="20,000 in hypotheses but 9,000 in references"):
            client.score(iter(["a"] * 20_000), iter(["a"] * 9000))
        with pytest.raises(InvalidInput, match="hypothesis of segment 9001 has 50,001 characters"):
            client.score(["a"] * 9000 + ["a" * 50_001], ["a"] * 9001)


def test_scores_turn_into_plain_data(client):
    plain = json.loads(json.dumps(client.score(["a b c d"], ["a b c e"], ["bleu"]).to_dict()))
    assert (plain["bleu"]["bleu"]["counts"], plain["bleu"]["bleu"]["ref_len"]) == ([3, 2, 1, 0], 4)


def test_a_call_changes_none_of_its_arguments(client):
    arguments = ["a b"], [["a b", "c"]], ScoreOptions(metrics=["ter"])
    client.score(*arguments[:2], options=arguments[2])
    assert arguments == (["a b"], [["a b", "c"]], ScoreOptions(metrics=["ter"]))


def test_an_unknown_option_is_refused(client):
    with pytest.raises(InvalidInput, match="did you mean confidence"):
        client.score(["a"], ["a"], confidense=True)


@pytest.mark.slow
def test_once_compiled_scoring_imports_neither_numba_nor_torch():
    program = (
        "import sys; from phrasemill.client import Client;"
        "Client().score(['a b'], ['b a'], sources=['a'], meaning=False, confidence=True, segments=True);"
        "print(sorted({'numba', 'torch'} & set(sys.modules)))"
    )
    outputs = [subprocess.check_output([sys.executable, "-c", program], text=True) for _ in range(2)]
    assert outputs[1] == "[]\n"
