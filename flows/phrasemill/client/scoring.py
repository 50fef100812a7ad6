"""Calls to the evaluation service."""

from phrasemill.client.connection import Connection


class ScoringCalls(Connection):
    pass
