"""The Compose and Kubernetes files are valid, and agree. e2e/isolated/compose.py runs their commands."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fixtures.deployment import DEPLOY, SERVERS, compose_services, image_variables, kubernetes_objects

from phrasemill.evaluation.meteor import resources
from phrasemill.flows.recipes.loading import load


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("compose") / "deploy"


@pytest.fixture(scope="module")
def compose(folder):
    return compose_services(folder)


@pytest.fixture(scope="module")
def with_gpus(tmp_path_factory):
    return compose_services(tmp_path_factory.mktemp("gpus") / "deploy", "compose.gpu.yaml")


@pytest.fixture(scope="module")
def objects():
    return kubernetes_objects()


def pods(objects):
    found = {
        each["metadata"]["name"]: each["spec"]["template"] for each in objects if "template" in each.get("spec", {})
    }
    for cluster in (each["spec"] for each in objects if each["kind"] == "RayCluster"):
        found["ray-head"], found["ray-worker"] = (
            cluster["headGroupSpec"]["template"],
            *(group["template"] for group in cluster["workerGroupSpecs"]),
        )
    return found


@pytest.mark.slow
def test_the_manifests_match_kubernetes_schemas(objects):
    kubernetes_validate = pytest.importorskip("kubernetes_validate")
    version = kubernetes_validate.latest_version()
    ray_pods = [pods(objects)[name] | {"apiVersion": "v1", "kind": "Pod"} for name in ("ray-head", "ray-worker")]
    for pod in ray_pods:
        pod["metadata"] = pod["metadata"] | {"name": "ray"}
    for each in [*ray_pods, *(each for each in objects if each["kind"] != "RayCluster")]:
        kubernetes_validate.validate(each, version, strict=True)


def test_kubernetes_runs_the_commands_and_settings_of_compose(objects, with_gpus):
    compose = with_gpus
    for name in [*SERVERS, "prefect", "schedules"]:
        (container,) = pods(objects)[name]["spec"]["containers"]
        assert (container["command"], container["image"]) == (compose[name]["command"], compose[name]["image"])
        ports = {port["target"] for port in compose[name].get("ports", [])}
        assert {port["containerPort"] for port in container.get("ports", [])} == ports
        for variable in container["env"]:
            if "value" in variable and "://" not in variable["value"]:
                assert compose[name]["environment"][variable["name"]] == variable["value"]


def test_every_pod_is_bounded_and_has_what_it_refers_to(objects, compose, folder):
    passwords = set(re.findall(r"^(\w+)=", (folder / ".env").read_text(), re.MULTILINE))
    for name, pod in pods(objects).items():
        (container,) = pod["spec"]["containers"]
        assert pod["spec"]["securityContext"]["runAsNonRoot"] and container["resources"]["limits"]["memory"]
        assert {
            each["valueFrom"]["secretKeyRef"]["key"] for each in container["env"] if "valueFrom" in each
        } <= passwords
        if name in SERVERS:
            assert container["readinessProbe"] and container["livenessProbe"] and len(container["volumeMounts"]) == 3
    for service in (each for each in objects if each["kind"] == "Service"):
        assert service["spec"]["selector"] == pods(objects)[service["metadata"]["name"]]["metadata"]["labels"]


def test_evaluation_stands_alone_and_cannot_reach_the_store(compose):
    alone = kubernetes_objects("evaluation")
    assert list(pods(alone)) == ["evaluation"] and "store" not in str(alone)
    assert not {"PHRASEMILL_STORE", "AWS_SECRET_ACCESS_KEY"} & compose["evaluation"]["environment"].keys()
    assert not compose["evaluation"].get("depends_on")


def test_the_flows_call_an_evaluation_server_that_has_the_store_and_a_token(compose, objects):
    name, port = compose["schedules"]["environment"]["PHRASEMILL_EVALUATION_ADDRESS"].split(":")
    assert compose[name]["command"][:5] == ["phrasemill", "serve", "evaluation", "--port", port]
    assert compose[name]["environment"] == compose["cleaning"]["environment"]
    ours, cleaning = (pods(objects)[each]["spec"]["containers"][0] for each in (name, "cleaning"))
    assert (ours["env"], ours["envFrom"]) == (cleaning["env"], cleaning["envFrom"])


def test_compose_opens_ports_on_loopback_only_and_the_image_is_not_root(compose):
    assert {port["host_ip"] for service in compose.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert re.search(r"^USER [1-9]", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    assert image_variables()["RAY_USAGE_STATS_ENABLED"] == "0" and image_variables()["RAY_AUTH_MODE"] == "token"


def test_compose_can_give_ray_the_gpus_and_jobs_then_wait_for_them(with_gpus):
    (devices,) = with_gpus["ray-worker"]["deploy"]["resources"]["reservations"]["devices"]
    assert devices["capabilities"] == ["gpu"]
    for name in ("training", "generation"):
        assert with_gpus[name]["environment"]["PHRASEMILL_RAY_DEVICE"] == "cuda"


def test_the_image_has_a_compiler_and_of_pycocoevalcaps_jars_only_meteors(tmp_path):
    dockerfile = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")
    assert re.search(r"apt-get install .* g\+\+ ", dockerfile)
    version = re.search(r"^FROM python:([\d.]+)", dockerfile, re.MULTILINE)[1]
    packages = f"/usr/local/lib/python{version}/site-packages"
    trim = re.search(rf"^RUN .*pip install .*&& (find {packages}/.*)", dockerfile, re.MULTILINE)[1]
    installed = resources.locate(resources.JAR).parents[1]
    shutil.copytree(installed, copy := tmp_path / installed.name, copy_function=lambda _, path: Path(path).touch())
    subprocess.run(trim.replace(packages, str(tmp_path)), shell=True, check=True)
    assert list(copy.rglob("*.jar")) == [copy / "meteor" / resources.JAR]
    assert (copy / "meteor" / resources.PARAPHRASES).exists()


def test_the_recipe_for_a_schedule_is_valid(client, tmp_path):
    (log := tmp_path / "log.txt").write_text("tea\n")
    plan = load(str(DEPLOY / "prefect/nightly-queries.yaml"), {"input": [str(log)], "training.model": "lstm"})
    plan.check(client, tmp_path / "out")
    assert plan.recipe.promotion.name == "queries@current"


def test_secrets_are_private_and_never_replaced(compose, folder):
    before = (folder / ".env").read_text()
    assert not any((folder / name).stat().st_mode & 0o077 for name in (".env", "secrets"))
    assert subprocess.run([folder / "make-secrets.sh"], capture_output=True).returncode == 1
    assert (folder / ".env").read_text() == before


def test_renewing_replaces_only_the_certificate(compose, folder):
    files = [folder / ".env", *(folder / "secrets/mounted").iterdir()]
    before = {file: (file.read_text(), file.stat().st_mode) for file in files}
    subprocess.run([folder / "make-secrets.sh", "--renew", "search.example"], check=True)
    changed = {file.name for file in files if file.read_text() != before[file][0]}
    assert changed == {"tls.key", "tls.crt"} and all(file.stat().st_mode == before[file][1] for file in files)
    shown = subprocess.check_output(["openssl", "x509", "-text", "-in", folder / "secrets/mounted/tls.crt"], text=True)
    assert {*SERVERS, "search.example"} <= set(re.findall(r"DNS:([\w.-]+)", shown))


@pytest.mark.slow
def test_ray_accepts_its_flags(compose, objects):
    (cluster,) = (each["spec"] for each in objects if each["kind"] == "RayCluster")
    flags = [compose[name]["command"][2:] for name in ("ray-head", "ray-worker")]
    flags.append([f"--{name}={value}" for name, value in cluster["headGroupSpec"]["rayStartParams"].items()])
    parse_only = f"from ray.scripts.scripts import start\nfor flags in {flags}: start.make_context('start', flags)"
    subprocess.run([sys.executable, "-c", parse_only], check=True)
