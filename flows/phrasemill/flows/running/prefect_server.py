"""A Prefect API that ends with its parent: `python -m phrasemill.flows.running.prefect_server PORT_FILE PORT KIND`.

Prefect's own temporary server would outlive a killed parent, and starts only after the parent has imported Prefect.
"""

import sys
from pathlib import Path

from phrasemill.core import processes
from phrasemill.core.errors import CannotProceed
from phrasemill.rpc.sockets import listen


def main(port_file: str, port: str, kind: str) -> None:
    processes.end_with_parent()
    try:
        listener = listen("127.0.0.1", int(port), "--prefect-port")
    except CannotProceed as error:
        sys.exit(f"error: {error}")
    Path(port_file).write_text(f"{listener.getsockname()[1]}\n")

    with processes.starting():
        import uvicorn
        from prefect.server.api.server import create_app

        app = create_app(ephemeral=kind == "ephemeral", final=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=2)).run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
