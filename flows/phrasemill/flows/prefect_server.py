"""A Prefect API for the length of one command: `python -m phrasemill.flows.prefect_server PORT_FILE`.

Prefect's own temporary server would outlive a killed parent, and starts only after the parent has imported Prefect.
"""

import socket
import sys
from pathlib import Path

from phrasemill.core import lifeline


def main(port_file: Path) -> None:
    lifeline.end_with_parent()
    listener = socket.create_server(("127.0.0.1", 0))
    port_file.write_text(f"{listener.getsockname()[1]}\n")

    import uvicorn
    from prefect.server.api.server import create_app

    config = uvicorn.Config(create_app(ephemeral=True, final=True), log_level="error", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
