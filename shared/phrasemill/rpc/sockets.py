"""Listening sockets for HTTP servers."""

import socket

from phrasemill.core.errors import CannotProceed


def listen(host: str, port: int, flag: str) -> socket.socket:
    """`flag` is the option that chose the port."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise CannotProceed(f"cannot listen on {host}:{port} ({error.strerror}); change {flag}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply on a reused connection waits 40 ms.
    return listener
