"""The jobs of one service, in SQLite. Several processes may share the table."""

import sqlite3
import threading
from pathlib import Path
from typing import Any

from google.protobuf.message import Message

from phrasemill.core.errors import CannotProceed, check_version
from phrasemill.v1.jobs_pb2 import JOB_STATE_RUNNING, Job

FORMAT_VERSION = 1


class JobTable:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._unsaved: dict[str, Job] = {}
        self._db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        version = self._query("PRAGMA user_version")[0][0]
        check_version(path, version, FORMAT_VERSION)
        self._db.executescript("""
            PRAGMA synchronous = NORMAL;
            BEGIN IMMEDIATE;
            CREATE TABLE IF NOT EXISTS jobs (
                id TEXT PRIMARY KEY, job BLOB NOT NULL, request_type TEXT NOT NULL, request BLOB NOT NULL,
                served INTEGER NOT NULL, cancel INTEGER NOT NULL DEFAULT 0
            );
            CREATE TABLE IF NOT EXISTS crashes (id TEXT NOT NULL);
            COMMIT;
        """)
        if version < FORMAT_VERSION:  # Otherwise nothing is written, so that a server starts on a full disk.
            self._query(f"PRAGMA user_version = {FORMAT_VERSION}")

    def add(self, job: Job, request: Message, served: bool) -> None:
        """Record a job as the newest, in place of an earlier try. `served` says that a server accepted it."""
        row = (job.id, job.SerializeToString(), request.DESCRIPTOR.full_name, request.SerializeToString(), served)
        self._query("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, 0)", *row)
        self._unsaved.pop(job.id, None)

    def update(self, job: Job) -> None:
        self._query("UPDATE jobs SET job = ? WHERE id = ?", job.SerializeToString(), job.id)

    def finish(self, job: Job) -> None:
        """Record how a job ended. On a full disk only this process will know, and others see it as interrupted."""
        try:
            self.update(job)
            self._query("DELETE FROM crashes WHERE id = ?", job.id)
        except sqlite3.OperationalError:
            self._unsaved[job.id] = job

    def remove(self, job_id: str) -> None:
        self._query("DELETE FROM jobs WHERE id = ?", job_id)
        self._query("DELETE FROM crashes WHERE id = ?", job_id)
        self._unsaved.pop(job_id, None)

    def count_crash(self, job_id: str) -> int:
        """For a job that has no process: how many have died while they ran it, since it last ended."""
        if (job := self.get(job_id)) and job.state == JOB_STATE_RUNNING:
            self._query("INSERT INTO crashes VALUES (?)", job_id)
        return len(self._query("SELECT 1 FROM crashes WHERE id = ?", job_id))

    def get(self, job_id: str) -> Job | None:
        if job := self._unsaved.get(job_id):
            return job
        rows = self._query("SELECT job FROM jobs WHERE id = ?", job_id)
        return Job.FromString(rows[0][0]) if rows else None

    def newest(self, limit: int) -> list[str]:
        return [job_id for (job_id,) in self._query("SELECT id FROM jobs ORDER BY rowid DESC LIMIT ?", limit)]

    def served_requests(self) -> list[tuple[str, str, bytes]]:
        """The id, request type and request of each job that a server accepted and nobody cancelled."""
        return self._query("SELECT id, request_type, request FROM jobs WHERE served AND NOT cancel ORDER BY rowid")

    def ask_to_cancel(self, job_id: str) -> None:
        self._query("UPDATE jobs SET cancel = 1 WHERE id = ?", job_id)

    def should_cancel(self, job_id: str) -> bool:
        return bool(self._query("SELECT 1 FROM jobs WHERE id = ? AND cancel", job_id))

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock:
            try:
                return self._db.execute(sql, parameters).fetchall()
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorcode", 0) not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise
                raise CannotProceed(
                    f"{self._path} is damaged; delete it, and the jobs that it recorded will run again when asked for",
                    "DAMAGED_JOBS",
                ) from None
