"""`make gpu-check`, at its small size, on a CPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
WITHOUT = "import sys\nsys.modules.update(dict.fromkeys(['ray', 'prefect', 'ctranslate2']))\n"
SPOILT = """
import os, sys
if sys.orig_argv[-2:] == ["training", "cpu"]:
    print('figure: {"work": "Training", "case": "Phrasemill", "rate": 9, "unit": "tokens"}', flush=True)
    os._exit(3)
if "pytest" in sys.orig_argv:
    import time
    time.sleep(600)
"""


def check(tmp_path, tool, prelude, flags=""):
    (tmp_path / "sitecustomize.py").write_text(prelude)
    # Other tests run the compiler, which takes half a minute for each model.
    variables = {"PYTHONPATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": "", "TORCHDYNAMO_DISABLE": "1"}
    command = [tool("make"), "-s", "gpu-check", f"PYTHON={sys.executable}", f"FLAGS=--out {tmp_path} {flags}"]
    ran = subprocess.run(command, cwd=ROOT, env=os.environ | variables, stdout=subprocess.PIPE, text=True)
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in ran.stdout.splitlines() if line[:2] == "| "]
    return ran.returncode, {(work, case): rest for work, case, *rest in rows[1:]}


@pytest.mark.slow
def test_every_part_runs_without_ray_prefect_ctranslate2_or_the_hub(tmp_path, tool):
    status, rows = check(tmp_path, tool, WITHOUT, "--patience 5")
    assert status == 0, rows
    assert int(rows["Tests", ""][2].split()[0]) > 5
    for work, compiled in {
        "Training": "compiled",
        "Beam search": "compiled steps",
        "Sampling": "compiled steps",
    }.items():
        assert "× (target" in rows[work, "Phrasemill"][1] and "× (target" in rows[work, f"Phrasemill, {compiled}"][1]


@pytest.mark.slow
def test_a_part_that_hangs_or_crashes_hides_nothing_else(tmp_path, tool):
    status, rows = check(tmp_path, tool, SPOILT, "--only tests training --patience 0.02")
    assert status != 0
    assert rows["Part", "tests"][0].startswith("FAILED: stopped after")
    assert rows["Part", "training"][0] == "FAILED: status 3"
    assert rows["Training", "Phrasemill"][0] == "9 tokens a second"
