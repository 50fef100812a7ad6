import subprocess
import sys

import numpy as np
import pytest

from phrasemill.evaluation.scoring import resampling

PROGRAM = """
import sys
import numpy as np
from phrasemill.evaluation.scoring.kernels.native import kernel

@kernel
def scale(rows, factor, out):
    for i in range(len(out)):
        out[i] = {}

out = np.zeros(2)
scale(np.array([[1, 2], [3, 4]]), 0.5, out)
print(out.tolist(), "compiled" if "numba" in sys.modules else "loaded")
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def run(expression="rows[i, 1] * factor"):
        (tmp_path / "program.py").write_text(PROGRAM.format(expression))
        return subprocess.check_output([sys.executable, tmp_path / "program.py"], text=True).strip()

    return run


@pytest.mark.slow
def test_saved_code_is_used_until_it_is_damaged_or_the_source_changes(run, tmp_path):
    assert [run(), run()] == ["[1.0, 2.0] compiled", "[1.0, 2.0] loaded"]
    (saved,) = (tmp_path / "cache").glob("*.kernel")
    saved.write_bytes(saved.read_bytes()[:200])
    assert [run(), run()] == ["[1.0, 2.0] compiled", "[1.0, 2.0] loaded"]
    assert run("rows[i, 0] * factor") == "[0.5, 1.5] compiled"


@pytest.mark.slow
def test_code_that_needs_numbas_runtime_runs_but_is_not_saved(run, tmp_path):
    assert run("(1.0, 2.0)[i + rows[0, 0] - 1]") == "[1.0, 2.0] compiled"  # indexing a tuple can raise
    assert not list(tmp_path.rglob("*.kernel"))


def test_a_cache_that_cannot_be_written_is_no_error(run, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert run() == "[1.0, 2.0] compiled"


def test_arrays_of_another_type_get_code_of_their_own():
    for draws, weights in ((np.uint32, np.float64), (np.uint8, np.float32), (np.uint32, np.float64)):
        resampling._tally(np.array([[0, 2, 2], [1, 1, 1]], draws), out := np.zeros((2, 3), weights))
        assert out.tolist() == [[1, 0, 2], [0, 3, 0]]


def test_a_strided_array_is_refused():
    resampling._tally(np.zeros((2, 2), np.uint32), np.zeros((2, 2)))
    with pytest.raises(ValueError, match="contiguous"):
        resampling._tally(np.zeros((2, 4), np.uint32)[:, ::2], np.zeros((2, 2)))
