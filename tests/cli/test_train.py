"""`phrasemill train` with a model of the wrong kind for its file."""

import pytest
from click.testing import CliRunner
from fixtures.models import made_up_pairs
from fixtures.stack import write_rows

from phrasemill.cli.train import train
from phrasemill.core.errors import InvalidInput


def refusal(rows, model, folder):
    arguments = [write_rows(folder / "data.tsv", rows), "--model", model, "--out", folder / "out"]
    with pytest.raises(InvalidInput) as raised:
        CliRunner().invoke(train, list(map(str, arguments)), catch_exceptions=False)
    return str(raised.value)


@pytest.mark.slow
@pytest.mark.parametrize("header", [[], [["source", "target"]]])
def test_a_causal_model_given_pairs_is_blamed(header, hub_folder, tmp_path):
    message = refusal(header + made_up_pairs(20), model := hub_folder("llama"), tmp_path)
    assert message.startswith(f"{model} learns queries") and "--model bart" in message


def test_an_unclear_log_is_still_the_files_fault(tmp_path):
    message = refusal([["a", "b", "c", "d"], *([str(n), "red shoes", "3", "7"] for n in range(9))], "lstm", tmp_path)
    assert "data.tsv" in message and "paraphrase" not in message
