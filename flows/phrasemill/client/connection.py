"""The client's channels: one for each service, remote if it has an address and embedded if not."""

import os
import threading
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar

from phrasemill.client import wiring
from phrasemill.core.errors import InvalidInput
from phrasemill.rpc.channels import Channel, LocalChannel
from phrasemill.v1.jobs_pb2 import Job

S = TypeVar("S")


class Connection:
    def __init__(
        self,
        address: str | Mapping[str, str] | None = None,
        *,
        token: str | None = None,
        timeout: float | None = None,
        retry_seconds: float | None = None,
        on_progress: Callable[[Job], None] | None = None,
    ) -> None:
        """Connect lazily.

        Args:
            address: `HOST:PORT` for every call, or addresses by service name. A service without one takes
                PHRASEMILL_<NAME>_ADDRESS, or else runs in this process.
            token: The servers' token. The default is PHRASEMILL_TOKEN or, on loopback, the owner's own.
            timeout: Seconds that one call may take. A job may take longer.
            retry_seconds: How long to keep trying a server that is full or restarting. The default is
                PHRASEMILL_RETRY_SECONDS, or 60.
            on_progress: Called with a job each time that it changes.
        """
        given = dict.fromkeys(wiring.SERVICES, address) if isinstance(address, str) else dict(address or {})
        if unknown := given.keys() - wiring.SERVICES.keys():
            raise InvalidInput(f"unknown service {min(unknown)!r}; the services are {', '.join(wiring.SERVICES)}")
        self.addresses = {
            name: given.get(name) or os.environ.get(f"PHRASEMILL_{name.upper()}_ADDRESS") or None
            for name in wiring.SERVICES
        }
        self.on_progress = on_progress or (lambda job: None)
        self._token = token or os.environ.get("PHRASEMILL_TOKEN")
        self._timeout = timeout
        self._retry_seconds = _default_retry_seconds() if retry_seconds is None else retry_seconds
        self._channels: dict[str, Channel] = {}
        self._stubs: dict[tuple[str, object], Any] = {}
        self._lock = threading.Lock()

    def stub(self, service: str, cls: Callable[[Any], S]) -> S:
        """A stub on the channel to `service`. Its calls raise `PhrasemillError`."""
        stub: S | None = self._stubs.get((service, cls))
        if stub is None:
            with self._lock:
                if service not in self._channels:
                    self._channels[service] = self._open(service)
                stub = self._stubs[service, cls] = cls(self._channels[service])
        return stub

    def close(self) -> None:
        """Close the channels, and stop the jobs of embedded services."""
        self._stubs.clear()
        while self._channels:
            self._channels.popitem()[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, service: str) -> Channel:
        if address := self.addresses[service]:
            from phrasemill.rpc.remote import RemoteChannel

            ca_file = os.environ.get("PHRASEMILL_CA_FILE")
            return RemoteChannel(service, address, self._token, ca_file, self._timeout, self._retry_seconds)
        host, dispatcher = wiring.assemble(service)
        return LocalChannel(dispatcher, host.close, self._timeout)


def _default_retry_seconds() -> int:
    if not (text := os.environ.get("PHRASEMILL_RETRY_SECONDS") or "60").isdecimal():
        raise InvalidInput(f"PHRASEMILL_RETRY_SECONDS must be a whole number, not {text!r}")
    return int(text)
