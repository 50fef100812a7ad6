"""The commands, variables and health checks of deploy/compose.yaml, as processes under the services' host names.

Ray's two containers are left to cluster.py.
"""

import os
import socket
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from importlib import resources
from pathlib import Path

from fixtures.deployment import SERVERS, compose_services, image_variables
from fixtures.servers import find_tool, wait_until

from phrasemill.core import settings

CHECK_EVALUATION = "from phrasemill.client import Client; Client().check_evaluation_store()"
USE_PREFECT = """
from phrasemill.flows.running.orchestrator import orchestrated
with orchestrated():
    import prefect
    print(prefect.flow(name="check")(lambda: "it ran")())
"""


def test_the_stack_becomes_healthy_and_serves(tmp_path):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this must run in a namespace; see test_isolated.py"
    services = compose_services(tmp_path / "deploy")
    files = tmp_path / "deploy/secrets/mounted"
    tools = [str(Path(find_tool(name)).parent) for name in ("weed", "postgres", "curl")]
    (hosts := tmp_path / "hosts").write_text(f"127.0.0.1 localhost {' '.join(services)}\n")
    subprocess.run(["mount", "--bind", hosts, "/etc/hosts"], check=True)

    def launch(name, command, output=subprocess.PIPE, **more):
        def local(text):
            return text.replace("/etc/phrasemill", str(files)).replace("/data", str(tmp_path / name))

        (tmp_path / name).mkdir(exist_ok=True)
        variables = image_variables() | services[name]["environment"] | more
        variables = {key: local(value) for key, value in variables.items() if value is not None}
        path = os.pathsep.join([str(Path(sys.executable).parent), *tools, os.environ["PATH"]])
        variables |= {"PATH": path, "HOME": str(tmp_path / name), "NO_PROXY": "*"}
        variables["PHRASEMILL_CACHE"] = str(settings.cache_folder())  # Spares each run from compiling METEOR's table.
        command = [local(word) if isinstance(word, str) else word for word in command]
        return subprocess.Popen(command, env=variables, cwd=tmp_path / name, stdout=output, stderr=output, text=True)

    def run(name, *command, **more):
        process = launch(name, command, **more)
        return (*process.communicate(), process.returncode)

    def wait_for(name):
        def is_healthy():
            assert started[name].poll() is None, (tmp_path / f"{name}.log").read_text()
            return run(name, "sh", "-c", f"sleep 0.3; {services[name]['healthcheck']['test'][1]}")[2] == 0

        wait_until(is_healthy, 240)

    with ExitStack() as stack:
        started = {}

        def start(name, command=None):
            command = command or [*(services[name].get("entrypoint") or []), *services[name]["command"]]
            started[name] = launch(name, command, stack.enter_context((tmp_path / f"{name}.log").open("w")))
            stack.enter_context(started[name])
            stack.callback(started[name].kill)

        # What PostgreSQL's image does by itself.
        setup = 'echo "$POSTGRES_PASSWORD" >password && initdb -N -D db -U postgres -A scram-sha-256 --pwfile password'
        start("postgres", ["unshare", "--map-user=nobody", "sh", "-c", f"{setup} && exec postgres -D db -k ''"])
        start("s3")
        start("bucket")
        wait_for("bucket")
        wait_for("postgres")
        for act in (start, wait_for):
            for name in [*SERVERS, "prefect"]:
                act(name)

        log = resources.files("phrasemill.flows") / "sample/search_log.csv"
        for command in (["phrasemill", "clean", "queries", log, "--out", "clean.txt"], services["cli"]["command"]):
            printed, errors, status = run("cli", *command)
            assert status == 0, errors
        assert "succeeded" in printed
        assert run("cli", "python", "-c", USE_PREFECT)[0] == "it ran\n"
        start("schedules")
        wait_until(lambda: "waiting for scheduled runs" in (tmp_path / "schedules.log").read_text())
        team = {"PHRASEMILL_TOKEN": tomllib.loads((files / "tokens.toml").read_text())["scoring"]["token"]}
        replica = {"PHRASEMILL_EVALUATION_ADDRESS": "evaluation:7465"}
        refusal = run("cli", "phrasemill", "run", "queries", "--input", log, "--out", "run", **replica)[1]
        assert "evaluation:7465 has no store" in refusal
        assert run("cli", "python", "-c", CHECK_EVALUATION)[2] == 0
        assert "100.0" in run("cli", "phrasemill", "score", "clean.txt", "--ref", "clean.txt", **team, **replica)[0]
        assert "does not open" in run("cli", "phrasemill", "jobs", **team)[1]
        for name in SERVERS:
            started[name].terminate()
        assert [started[name].wait() for name in SERVERS] == [0] * len(SERVERS)
