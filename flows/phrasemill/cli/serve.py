"""`phrasemill serve`: run one service as a gRPC server and, if asked, as JSON over HTTP."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from phrasemill.client import wiring
from phrasemill.core import processes
from phrasemill.rpc import telemetry
from phrasemill.rpc.serving import Listening

_FILE = click.Path(exists=True, dir_okay=False)


def _setting(flag: str, **how: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """An option that all of a deployment's servers may share, through a variable."""
    return click.option(flag, envvar=f"PHRASEMILL_{flag[2:].upper().replace('-', '_')}", show_envvar=True, **how)


@click.command()
@click.argument("service", type=click.Choice(list(wiring.SERVICES)))
@_setting("--host", default=Listening.host, show_default=True, help="Any but loopback needs a token and TLS.")
@click.option("--port", type=click.IntRange(0, 65535), help="The gRPC port; 0 takes a free one. Default: 7461-7465.")
@click.option("--http-port", type=click.IntRange(0, 65535), help="Also serve JSON, /healthz and /metrics on this port.")
@_setting("--tokens-file", type=_FILE, help="Teams' tokens and the services that each opens, as TOML.")
@_setting("--tls-key", type=_FILE, help="The private key, as PEM.")
@_setting("--tls-cert", type=_FILE, help="The certificate chain, as PEM.")
@_setting("--behind-proxy", is_flag=True, help="A proxy in front of this server provides TLS.")
@_setting("--drain", type=click.IntRange(0), default=Listening.drain, show_default=True, help="Seconds to end calls.")
@_setting("--log-level", type=click.Choice(["info", "warning", "error"]), default="info", help="info logs each call.")
@click.option("--with-parent", is_flag=True, hidden=True)
def serve(service: str, port: int | None, log_level: str, with_parent: bool, **flags: Any) -> None:
    """Start one service, with health checks and reflection, until it is interrupted.

    Callers must send PHRASEMILL_TOKEN if it is set, or a token of the tokens file. An evaluation server that other
    machines reach runs the flows' jobs only if PHRASEMILL_STORE is set; without it, it is a replica for other teams.
    """
    if with_parent:
        processes.end_with_parent()
    telemetry.log_as_json(service, log_level)
    port = wiring.SERVICES[service] if port is None else port
    listening = Listening(port=port, token=os.environ.get("PHRASEMILL_TOKEN") or None, **flags)
    with wiring.serving(service, listening) as addresses, suppress(KeyboardInterrupt):
        click.echo(f"{service} is serving on {' and '.join(addresses)}")
        threading.Event().wait()
