"""`phrasemill up`: start all five services, Prefect and the schedules' worker on this machine."""

import re
import shlex
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress

import click
from filelock import FileLock, Timeout

from phrasemill.cli.common import json_option, note, print_json
from phrasemill.client import wiring
from phrasemill.core import outputs, processes, settings
from phrasemill.core.errors import CannotProceed
from phrasemill.flows.running import orchestrator

_FIRST_PORT = min(wiring.SERVICES.values())
_HTTP_OFFSET = 1000
_POLL_SECONDS = 0.1
# Whatever the shell has set for `phrasemill serve`.
_PLAIN = dict.fromkeys(["PHRASEMILL_HOST", "PHRASEMILL_TLS_KEY", "PHRASEMILL_TLS_CERT", "PHRASEMILL_DRAIN"], "")


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 64_000),
    default=_FIRST_PORT,
    show_default=True,
    help=f"The first of five gRPC ports. JSON is {_HTTP_OFFSET} above each; 0 takes free ports.",
)
@click.option("--prefect-port", type=click.IntRange(0, 65535), default=4200, show_default=True, help="0 takes any.")
@json_option
def up(port: int, prefect_port: int, as_json: bool) -> None:
    """Start the five services and Prefect on loopback, and run the schedules, until this is interrupted.

    It prints their addresses once all are healthy, and names a file that points a shell's commands at them.
    """
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        try:
            stack.enter_context(FileLock(settings.home("up") / "lock", blocking=False))
        except Timeout:
            raise CannotProceed("`phrasemill up` is running already; stop it, or set another PHRASEMILL_HOME") from None
        (file := settings.home("up") / "env").unlink(missing_ok=True)  # A killed one leaves it.
        children: dict[str, processes.Child] = {}
        stack.callback(_stop, children)
        for name, default in wiring.SERVICES.items():
            children[name] = _start(name, port and port + default - _FIRST_PORT)
        with orchestrator.starting_server(stack, prefect_port, lasting=True) as prefect:
            addresses = {name: _addresses(name, children) for name in wiring.SERVICES}
        variables = {f"PHRASEMILL_{name.upper()}_ADDRESS": found["grpc"] for name, found in addresses.items()}
        variables |= {"PREFECT_API_URL": prefect.url, "PREFECT_API_AUTH_STRING": prefect.password}
        with outputs.atomic_file(file) as draft:
            draft.write_text("".join(f"export {name}={value}\n" for name, value in variables.items()))
        stack.callback(file.unlink, missing_ok=True)
        log, arguments = settings.home("logs") / "schedules.log", ["schedule", "work", "--with-parent"]
        worker = processes.Child("phrasemill.cli", arguments, log, variables)
        stack.callback(worker.stop)  # First, while its runs can still reach Prefect and the services.
        addresses["prefect"] = {"http": prefect.url.removesuffix("/api")}
        if as_json:
            print_json(addresses | {"env": str(file)})
        else:
            for name, found in addresses.items():
                click.echo(f"{name:<11} {found.get('grpc', ''):<16} {found['http']}")
            note(f"\nTo use them from another shell, which also gets Prefect's password: . {shlex.quote(str(file))}")
            note(f"The logs are in {settings.home('logs')}. Ctrl-C stops everything.")
        while True:
            _pause(children | {"prefect": prefect.child, "the schedules' worker": worker})


def _start(name: str, port: int) -> processes.Child:
    arguments = ["serve", name, f"--port={port}", f"--http-port={port and port + _HTTP_OFFSET}", "--with-parent"]
    return processes.Child("phrasemill.cli", arguments, settings.home("logs") / f"{name}.log", _PLAIN)


def _addresses(name: str, children: Mapping[str, processes.Child]) -> dict[str, str]:
    """A server prints them when it is healthy."""
    while not (said := re.search(r"serving on (?P<grpc>\S+) and (?P<http>\S+)\n", children[name].output())):
        _pause(children)
    return said.groupdict()


def _pause(children: Mapping[str, processes.Child]) -> None:
    time.sleep(_POLL_SECONDS)
    for name, child in children.items():
        if child.process.poll() is not None:
            raise child.failure(f"{name} stopped", "SERVICE_STOPPED")


def _stop(children: Mapping[str, processes.Child]) -> None:
    for child in children.values():
        child.process.terminate()
    for child in children.values():
        child.stop(ask=False)
