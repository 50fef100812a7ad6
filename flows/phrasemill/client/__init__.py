"""The Python client. `Client()` runs the services in this process; `Client("host:port")` calls a server."""

from phrasemill.client.cleaning import CleaningCalls
from phrasemill.client.data import DataCalls
from phrasemill.client.evaluation import EvaluationCalls
from phrasemill.client.generation import GenerationCalls
from phrasemill.client.names import NameCalls
from phrasemill.client.review import ReviewCalls
from phrasemill.client.synthesis import SynthesisCalls
from phrasemill.client.training import TrainingCalls

__all__ = ["Client"]


class Client(
    CleaningCalls, SynthesisCalls, TrainingCalls, GenerationCalls, EvaluationCalls, DataCalls, NameCalls, ReviewCalls
):
    """One method for each thing that the services do. Every method raises `PhrasemillError` when it fails."""
