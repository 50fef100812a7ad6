"""A service's runtime context: its artifact store, its job runner, and whether its callers are remote."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

from phrasemill.core.store import Store

if TYPE_CHECKING:
    from phrasemill.rpc.jobs import Jobs


class Host:
    """The store and the jobs open on first use, so that a plain call touches no disk."""

    def __init__(self, name: str, *, jobs_at_once: int = 2, served: bool = False, offers_store: bool = True) -> None:
        self.name, self._jobs_at_once = name, jobs_at_once
        self.offers_store = offers_store
        """Whether callers may use the store and start jobs. Only evaluation's replicas for other teams may not."""
        self.served = served
        """Whether callers are remote. They may then not name this machine's files, or addresses for it to call."""
        self._jobs: Jobs | None = None
        self._lock = threading.Lock()

    @cached_property
    def store(self) -> Store:
        return Store()

    @property
    def jobs(self) -> "Jobs":
        from phrasemill.rpc.jobs import Jobs

        with self._lock:
            if self._jobs is None:
                self._jobs = Jobs(self.name, self.store, at_once=self._jobs_at_once, served=self.served)
            return self._jobs

    def close(self) -> None:
        if self._jobs is not None:
            self._jobs.close()
