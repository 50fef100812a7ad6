"""`phrasemill-client`, built and installed in a new environment.

Its dependencies are linked in from this environment, by what the wheel declares, so nothing is downloaded.
"""

import json
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from phrasemill.core import installation

ROOT = Path(__file__).parents[2]
SCORE = "from phrasemill.client import Client; print(Client().score(['a b c d'], ['a b c e'], ['ter'])['ter'].score)"
DROP_IN = "from phrasemill.dropin import sacrebleu; print(sacrebleu.sentence_ter('a b c d', ['a b c e']).score)"


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def build(source, out):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", out], cwd=source, check=True)
    return next(out.glob("*.whl"))


class Environment:
    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder, self.site = folder, Path(sysconfig.get_path("purelib", "venv", {"base": folder}))

    def pip(self, *arguments):
        subprocess.run([sys.executable, "-m", "pip", "--python", self.folder, "--quiet", *arguments], check=True)

    def link(self, requirements, extra=""):
        for requirement in map(Requirement, requirements or []):
            if not requirement.marker or requirement.marker.evaluate({"extra": extra}):
                distribution = metadata.distribution(requirement.name)
                for file in distribution.files:
                    if file.parts[0] != ".." and not (link := self.site / file).is_symlink():
                        link.parent.mkdir(parents=True, exist_ok=True)
                        link.symlink_to(distribution.locate_file(file))
                self.link(distribution.requires)

    def run(self, program, *arguments, input=None):
        command = [self.folder / "bin" / program, *arguments]
        done = subprocess.run(command, input=input, cwd=self.folder, capture_output=True, text=True)
        return done.stdout if done.returncode == 0 else done.stderr


def test_the_two_distributions_agree_and_neither_names_the_other():
    full, light = project(ROOT), project(ROOT / "deploy/client")
    assert (light["version"], light["requires-python"]) == (full["version"], full["requires-python"])
    needs = [set(each["dependencies"]).union(*each["optional-dependencies"].values()) for each in (light, full)]
    assert needs[0] <= needs[1]
    assert not [each for each in full["dependencies"] if each.startswith("phrasemill")]
    assert not light["scripts"].keys() & full["scripts"].keys()


def test_errors_name_the_extra_that_brings_a_module():
    extras, providers = project(ROOT / "deploy/client")["optional-dependencies"], metadata.packages_distributions()
    named = {extra: {providers[each][0].lower() for each in modules} for extra, modules in installation.EXTRAS.items()}
    assert named == {extra: {Requirement(each).name for each in extras[extra]} for extra in ("scoring", "meteor")}


@pytest.mark.slow
def test_the_wheel_alone_calls_a_server_and_its_extra_scores_in_process(tmp_path, serve, monkeypatch):
    wheel, new = build(ROOT / "deploy/client", tmp_path / "light"), Environment(tmp_path / "env")
    new.pip("install", "--no-index", "--no-deps", wheel)
    requirements = next(metadata.distributions(path=[str(new.site)])).requires
    new.link(requirements)
    assert sum(path.stat().st_size for path in new.site.rglob("*") if path.is_file()) < 40e6

    (new.folder / "ref").write_text("a b c e\n")
    command = ("phrasemill-client", "score", "ref", "-i", "-", "-m", "ter", "--json")
    refusal = new.run(*command, input="a b c d\n")
    assert "extra [scoring]" in refusal and refusal.count("\n") == 1
    assert "no cleaning service" in new.run("python", "-c", "import phrasemill.client as c; c.Client().artifacts()")
    with monkeypatch.context() as patch:
        patch.setenv("PHRASEMILL_EVALUATION_ADDRESS", serve("evaluation"))
        assert new.run("python", "-c", SCORE) == "25.0\n"
        assert new.run("python", "-c", DROP_IN) == "25.0\n"
        assert json.loads(new.run(*command, input="a b c d\n"))["ter"]["score"] == 25
        assert "unknown metric 'blue'" in new.run(*command, "-m", "blue", input="a\n")

    new.link(requirements, "scoring")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(ROOT / "services/phrasemill/evaluation/scoring/kernels/__pycache__"))
    assert new.run("python", "-c", SCORE) == "25.0\n"
    assert not {"torch", "ray", "prefect"} & {path.name for path in new.site.iterdir()}


@pytest.mark.slow
def test_the_two_distributions_share_no_file_and_the_full_one_comes_first(tmp_path):
    wheels = [build(ROOT, tmp_path / "full"), build(ROOT / "deploy/client", tmp_path / "light")]
    assert not set.intersection(*(set(zipfile.ZipFile(wheel).namelist()) for wheel in wheels))
    new = Environment(tmp_path / "env")
    where = ("python", "-c", "from phrasemill.core import installation as i; print(i.__file__, i.is_client_only())")
    new.pip("install", "--no-index", "--no-deps", "--no-compile", *wheels)
    assert new.run(*where) == f"{new.site}/phrasemill/core/installation.py False\n"
    new.pip("uninstall", "--yes", "phrasemill")
    assert new.run(*where) == f"{new.site}/phrasemill_client/phrasemill/core/installation.py True\n"
    assert [path.name for path in (new.folder / "bin").glob("phrasemill*")] == ["phrasemill-client"]
