"""Calls to the evaluation service."""

from phrasemill.client.connection import Connection


class ReviewCalls(Connection):
    pass
