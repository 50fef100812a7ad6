"""`phrasemill serve`."""

import os
import threading
from contextlib import suppress
from typing import Any

import click

from phrasemill.client import wiring
from phrasemill.client.serving import Listening, serving

_PEM_FILE = click.Path(exists=True, dir_okay=False)


@click.command()
@click.argument("service", type=click.Choice(list(wiring.SERVICES)))
@click.option("--host", default=Listening.host, show_default=True, help="Any but loopback needs a token and TLS.")
@click.option("--port", type=click.IntRange(0, 65535), help="The gRPC port; 0 takes a free one. Default: 7461-7465.")
@click.option("--http-port", type=click.IntRange(0, 65535), help="Also serve JSON over HTTP on this port.")
@click.option("--tls-key", type=_PEM_FILE, help="The private key, as PEM.")
@click.option("--tls-cert", type=_PEM_FILE, help="The certificate chain, as PEM.")
@click.option("--behind-proxy", is_flag=True, help="A proxy in front of this server provides TLS.")
def serve(service: str, port: int | None, **flags: Any) -> None:
    """Start one service, with health checks and reflection, until it is interrupted.

    Callers must send PHRASEMILL_TOKEN if it is set.
    """
    port = wiring.SERVICES[service].port if port is None else port
    listening = Listening(port=port, token=os.environ.get("PHRASEMILL_TOKEN") or None, **flags)
    with serving(service, listening) as addresses, suppress(KeyboardInterrupt):
        click.echo(f"{service} is serving on {' and '.join(addresses)}")
        threading.Event().wait()
