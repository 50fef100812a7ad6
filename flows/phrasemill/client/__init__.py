"""The Python client. `Client()` runs the services in this process; `Client("host:port")` calls a server."""

from phrasemill.client.assessment import AssessmentCalls
from phrasemill.client.cleaning import CleaningCalls
from phrasemill.client.review import ReviewCalls
from phrasemill.client.scoring import ScoringCalls
from phrasemill.client.synthesis import SynthesisCalls

__all__ = ["Client"]


class Client(CleaningCalls, SynthesisCalls, ScoringCalls, AssessmentCalls, ReviewCalls):
    """One method for each thing that the services do. Every method raises `PhrasemillError` when it fails."""
