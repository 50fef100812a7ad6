"""Runs the modules of `isolated/` in a network namespace that has only loopback, since Ray listens widely."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from phrasemill.cli import demo
from phrasemill.core import hub
from phrasemill.evaluation.assessment import language_model
from phrasemill.text import entailment

# Its own process namespace too, so that whatever it starts ends with it.
ISOLATE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
ISOLATE += ["sh", "-c", 'ip link set lo up && "$@"', "isolated"]


@pytest.mark.slow
@pytest.mark.timeout(1500)
@pytest.mark.parametrize(
    "module", sorted(Path(__file__).with_name("isolated").glob("*.py")), ids=lambda path: path.stem
)
def test_in_a_namespace(module, tool, tmp_path):
    tool("ip")
    if subprocess.run([tool("unshare"), *ISOLATE[1:], "true"]).returncode:
        pytest.skip("this user cannot make a network namespace")
    if module.stem == "demo":
        models = ["distilbert/distilgpt2", "facebook/bart-base", "sentence-transformers/all-MiniLM-L6-v2"]
        for name in (*models, entailment.MODEL, language_model.model_for("en"), demo.TEACHER):
            hub.snapshot(name)
    command = [
        sys.executable,
        "-m",
        "pytest",
        module,
        "-q",
        "-x",
        "-rs",
        "--tb=short",
        "--durations=0",
        "--basetemp",
        tmp_path / "t",
        "--junitxml",
        results := tmp_path / "results.xml",
    ]
    assert subprocess.run([*ISOLATE, *command]).returncode == 0
    if reasons := {skipped.get("message") for skipped in ElementTree.parse(results).iter("skipped")}:
        pytest.skip("; ".join(sorted(reasons)))
