"""A command waits for no large library that it does not use."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fixtures.models import made_up_pairs, made_up_queries
from fixtures.stack import write_rows

from phrasemill.cli.main import COMMANDS

LARGE = {
    *(
        "aiohttp",
        "ctranslate2",
        "gensim",
        "httpx",
        "huggingface_hub",
        "jinja2",
        "llvmlite",
        "numba",
        "numpy",
        "obstore",
    ),
    *("opacus", "openai", "pandas", "polars", "prefect", "pyarrow", "ray", "rich", "sacrebleu", "sacremoses", "scipy"),
    *("sklearn", "starlette", "tensorboardX", "tokenizers", "torch", "transformers", "uvicorn"),
}
USES = {
    "data list": "",
    "jobs": "",
    "prune": "",
    "score log.txt --ref log.txt": "numpy llvmlite",
    "review create log.txt --out review": "jinja2",
    "clean queries log.txt --out out.txt": "polars pyarrow numpy",
    "clean pairs pairs.tsv --out out.tsv": "polars pyarrow numpy",
    "synthesize log.txt --base-url {teacher} --model any --estimate": "",
    "synthesize log.txt --base-url {teacher} --model any --set min_similarity=0 --out out.tsv": (
        "openai aiohttp httpx pyarrow numpy polars"
    ),
    "train log.txt --model markov --steps 1 --public --out model": "polars pyarrow numpy",
    "assess log.txt --real log.txt --set classifier_size=0": "polars numpy scipy numba llvmlite gensim",
    "generate queries@current --count 1": "torch numpy tokenizers polars",
    "paraphrase {paraphraser} log.txt": "ctranslate2 tokenizers numpy huggingface_hub httpx",
}


def imported(arguments, folder):
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return LARGE & set(re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.MULTILINE))


def test_help_needs_none(tmp_path):
    code = f"from phrasemill.cli.main import cli\nfor name in {[*COMMANDS]}: cli([name, '-h'], standalone_mode=False)"
    assert not imported(["-c", code], tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("line", USES, ids=lambda line: "-".join(line.split()[:2]))
def test_a_command_imports_only_what_it_uses(line, tmp_path, home, client, teacher):
    shutil.copytree(Path(__file__).parents[1] / "formats/v1/home/store", home / "store")
    write_rows(tmp_path / "log.txt", made_up_queries(30))
    write_rows(tmp_path / "pairs.tsv", made_up_pairs(30))
    paraphraser = next(each.id for each in client.artifacts("model") if each.options["model"] == "transformer-tiny")
    arguments, expected = (
        ["-m", "phrasemill.cli", *line.format(paraphraser=paraphraser, teacher=teacher.url).split()],
        USES[line].split(),
    )
    if line.startswith(("score", "paraphrase")):  # A first run compiles the kernels, or converts the model.
        imported(arguments, tmp_path)
    assert not imported(arguments, tmp_path) - set(expected)
