"""A training job's working folder."""

from phrasemill.core.workspace import Workspace

__all__ = ["Workspace"]
