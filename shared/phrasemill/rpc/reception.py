"""What every call from the network goes through, by gRPC or HTTP: its token, the load limits, metrics and the log."""

import logging
import random
import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from phrasemill.core.errors import Exhausted, PhrasemillError, Unavailable
from phrasemill.rpc.auth import Access
from phrasemill.rpc.dispatch import Dispatcher, Method
from phrasemill.rpc.telemetry import Metrics

LIMITS = {"calls": 128, "watchers": 256, "bytes": 256 * 2**20}
"""The most at once. Watchers are counted apart, since they only wait."""
_SMALL_BYTES = 2**20  # A smaller message is never refused for the sake of large ones.
_REQUEST_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_log = logging.getLogger(__name__)


def request_id(headers: Mapping[str, Any]) -> str:
    """The caller's id for the call, if it gave a plain one, or else a new one."""
    given = headers.get("x-request-id", "")
    return str(given) if _REQUEST_ID.fullmatch(given) else random.randbytes(8).hex()


class Reception:
    def __init__(self, name: str, dispatcher: Dispatcher, access: Access) -> None:
        self.dispatcher, self.metrics = dispatcher, Metrics()
        self.ready = False
        """Until it is set, every call is refused."""
        self._name, self._access = name, access
        self._load, self._lock = dict.fromkeys(LIMITS, 0), threading.Lock()
        for what in LIMITS:
            self.metrics.load.labels(what).set_function(lambda what=what: self._load[what])  # type: ignore[misc]

    @contextmanager
    def admit(self, method: Method, headers: Mapping[str, Any], request_id: str) -> Iterator["Visit"]:
        """Enter this before reading any of a request."""
        start, name = time.perf_counter(), method.path.rpartition("/")[2]
        visit = Visit(self, {"method": name, "request_id": request_id, "code": "CANCELLED"})
        try:
            scope = "artifacts" if method.service.endswith(".ArtifactService") else self._name
            visit.fields["caller"] = self._access.caller(scope, headers.get("authorization", ""))
            if not self.ready:
                raise Unavailable(f"the {self._name} service is starting; try again in a moment", "NOT_READY")
            self.take(slot := "watchers" if name == "WatchJob" else "calls", 1)
            try:
                yield visit
            finally:
                self.take(slot, -1)
                visit.holds(0)
            visit.fields["code"] = "OK"
        except PhrasemillError as error:
            visit.fields.update(code=error.code, reason=error.reason)  # Its message may quote the request.
            raise
        finally:
            seconds, code = time.perf_counter() - start, visit.fields["code"]
            self.metrics.calls.labels(name, code).inc()
            self.metrics.seconds.labels(name).observe(seconds)
            level = {"OK": logging.INFO, "NOT_FOUND": logging.INFO, "INTERNAL": logging.ERROR}.get(
                code, logging.WARNING
            )
            _log.log(level, "call", extra={"fields": visit.fields | {"seconds": round(seconds, 6)}})

    def take(self, what: str, amount: int) -> None:
        with self._lock:
            if self._load[what] + amount > LIMITS[what]:
                raise Exhausted(f"the server is at its limit of {LIMITS[what]:,} {what}; try again soon", "QUEUE_FULL")
            self._load[what] += amount


@dataclass
class Visit:
    """One admitted call."""

    reception: Reception
    fields: dict[str, Any]
    """For its line in the log."""
    weight: int = 0

    def holds(self, size: int) -> None:
        """The call now works on a message of `size` bytes, in place of its last."""
        if (weight := size if size > _SMALL_BYTES else 0) != self.weight:
            self.reception.take("bytes", weight - self.weight)
            self.weight = weight

    def sends(self, response: Message) -> Message:
        if job := getattr(response, "job", None):
            self.fields["job"] = job.id
        return response
