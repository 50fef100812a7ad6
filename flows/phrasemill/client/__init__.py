"""The Python client. `Client()` runs the services in this process; `Client("host:port")` calls a server."""

from phrasemill.client.augmenting import AugmentCalls
from phrasemill.client.cleaning import CleaningCalls
from phrasemill.client.evaluation import EvaluationCalls
from phrasemill.client.names import NameCalls
from phrasemill.client.review import ReviewCalls
from phrasemill.client.training import TrainingCalls

__all__ = ["Client"]


class Client(CleaningCalls, AugmentCalls, TrainingCalls, EvaluationCalls, NameCalls, ReviewCalls):
    """One method for each thing that the services do. Every method raises `PhrasemillError` when it fails."""
