"""Middleware for every gRPC and HTTP call: checks the token, applies the load limits, and records metrics and logs."""

import logging
import random
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from phrasemill.core.errors import PhrasemillError, Unavailable
from phrasemill.rpc.auth import ANONYMOUS, Access, scope_of
from phrasemill.rpc.dispatch import Call, Dispatcher, Method
from phrasemill.rpc.load import LIMITS, Claim, Load
from phrasemill.rpc.telemetry import Metrics

_SMALL_BYTES = 2**20  # A smaller message is never refused for the sake of large ones.
_REQUEST_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_log = logging.getLogger(__name__)


def request_id(headers: Mapping[str, Any]) -> str:
    """The caller's id for the call, if it gave a plain one, or else a new one."""
    given = headers.get("x-request-id", "")
    return str(given) if _REQUEST_ID.fullmatch(given) else random.randbytes(8).hex()


class Middleware:
    def __init__(self, name: str, dispatcher: Dispatcher, access: Access) -> None:
        self.dispatcher, self.metrics = dispatcher, Metrics()
        self.ready = False
        """Until it is set, every call is refused."""
        self._name, self._access = name, access
        self._load = Load()
        for what in LIMITS:
            self.metrics.load.labels(what).set_function(lambda what=what: self._load.used[what])  # type: ignore[misc]

    @contextmanager
    def admit(
        self, method: Method, headers: Mapping[str, Any], request_id: str, hang_up: Callable[[], object]
    ) -> Iterator["AdmittedCall"]:
        """Authenticate and admit a call before its request is read. `hang_up` ends it if it has to be dropped."""
        start, name = time.perf_counter(), method.path.rpartition("/")[2]
        fields = {"method": name, "request_id": request_id, "code": "CANCELLED"}
        try:
            caller = self._access.caller(scope_of(self._name, method.service), headers.get("authorization", ""))
            fields["caller"] = caller or "anonymous"
            if not self.ready:
                raise Unavailable(f"the {self._name} service is starting; try again in a moment", "NOT_READY")
            with self._load.claim(caller, hang_up) as claim:
                claim.holds("streams", 1)
                slot = "watchers" if name == "WatchJob" else "calls"
                claim.holds(slot, 1)  # This raises on a full server, before the request is read.
                claim.holds(slot, 0)  # The call does not count as working until its request has arrived.
                yield AdmittedCall(claim, slot, fields)
            fields["code"] = "OK"
        except PhrasemillError as error:
            fields.update(code=error.code, reason=error.reason)  # Its message may quote the request.
            raise
        finally:
            seconds, code = time.perf_counter() - start, fields["code"]
            self.metrics.calls.labels(name, code).inc()
            self.metrics.seconds.labels(name).observe(seconds)
            level = {"OK": logging.INFO, "NOT_FOUND": logging.INFO, "INTERNAL": logging.ERROR}.get(
                code, logging.WARNING
            )
            _log.log(level, "call", extra={"fields": fields | {"seconds": round(seconds, 6)}})

    @contextmanager
    def admit_probe(self, hang_up: Callable[[], object]) -> Iterator[None]:
        """Admit a health check or reflection call. It needs no token; at the limit, the oldest one is dropped."""
        with self._load.claim(ANONYMOUS, hang_up) as claim:
            claim.stalls_at = time.monotonic()
            claim.holds("probes", 1)
            yield


@dataclass
class AdmittedCall:
    """A call that has been let in, through which the server reports what it holds and sends."""

    claim: Claim
    slot: str
    """The limit under which it counts once its request has come."""
    fields: dict[str, str]
    """The fields of its line in the log."""

    def call(self, is_active: Callable[[], bool]) -> Call:
        return Call(is_active, self.claim.holds, self.claim.caller == ANONYMOUS)

    def holds(self, size: int) -> None:
        """The call now has a message of `size` bytes, in place of its last."""
        self.claim.holds("bytes", size if size > _SMALL_BYTES else 0)

    def starts_work(self) -> None:
        self.claim.holds(self.slot, 1)

    def sends(self, response: Message) -> Message:
        if job := getattr(response, "job", None):
            self.fields["job"] = job.id
        return response
