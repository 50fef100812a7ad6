"""The summary of skipped tests."""

import subprocess
import sys
from pathlib import Path

TESTS = """
import pytest
from fixtures.servers import find_tool

@pytest.mark.parametrize("case", range(2))
def test_with_a_program(case):
    find_tool("no-such-program")

@pytest.mark.skipif(True, reason="it needs the moon")
def test_marked():
    raise AssertionError
"""


def test_a_run_ends_with_each_reason_its_count_and_its_files(tmp_path, monkeypatch):
    (tmp_path / "test_some.py").write_text(TESTS)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    printed = subprocess.check_output([sys.executable, "-m", "pytest", "-p", "fixtures.skips"], cwd=tmp_path, text=True)
    assert "   1  it needs the moon\n      test_some.py\n" in printed
    assert "   2  no-such-program is not installed\n      test_some.py\n" in printed
