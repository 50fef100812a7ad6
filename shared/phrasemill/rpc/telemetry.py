"""A server's Prometheus metrics and its log, of one JSON object a line. Neither holds users' text."""

import json
import logging
import shutil
from datetime import UTC, datetime

import prometheus_client as prometheus

from phrasemill.core import settings

_BUCKETS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        self.calls = prometheus.Counter("phrasemill_calls", "Calls that ended", ["method", "code"], registry=registry)
        self.seconds = prometheus.Histogram(
            "phrasemill_call_seconds", "How long calls took", ["method"], buckets=_BUCKETS, registry=registry
        )
        self.load = prometheus.Gauge("phrasemill_load", "What is in use of each limit", ["of"], registry=registry)
        self.jobs = prometheus.Gauge("phrasemill_jobs", "Jobs since the server started", ["state"], registry=registry)
        free = prometheus.Gauge("phrasemill_disk_free_bytes", "Free space in PHRASEMILL_HOME", registry=registry)
        free.set_function(lambda: shutil.disk_usage(settings.home("logs")).free)

    def page(self) -> bytes:
        return prometheus.generate_latest(self._registry)


def log_as_json(service: str, level: str) -> None:
    """Send this process's log to standard error. A record's `fields` become keys."""

    class Formatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            line = {"time": time, "level": record.levelname.lower(), "service": service, "event": record.getMessage()}
            return json.dumps(line | getattr(record, "fields", {}))

    handler, logger = logging.StreamHandler(), logging.getLogger("phrasemill")
    handler.setFormatter(Formatter())
    logger.addHandler(handler)
    logger.setLevel(level.upper())
    logger.propagate = False
