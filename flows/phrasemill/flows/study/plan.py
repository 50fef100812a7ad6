"""What the two kinds of study have in common."""

import re
import statistics
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.core import options
from phrasemill.flows import stages
from phrasemill.flows.study.work import Graph, Results, Work
from phrasemill.flows.verdict import Line
from phrasemill.v1.studies_pb2 import StudyRecipe
from phrasemill.v1.training_options_pb2 import TrainingOptions


class Plan(ABC):
    """Making a plan calls no service."""

    task: str
    folder: str
    """Where in the output folder each row's texts go."""

    def __init__(self, recipe: StudyRecipe) -> None:
        self.recipe, self.graph = recipe, Graph()
        self.first_stages: list[TrainingOptions] = []
        """The options of each training run that chooses a model, to be checked before anything starts."""

    @abstractmethod
    def figures(self, client: Client, results: Results) -> dict[str, Any]:
        """The study's tables, for its report."""

    @abstractmethod
    def verdict(self, figures: Mapping[str, Any]) -> list[Line]: ...

    @abstractmethod
    def write_texts(self, client: Client, results: Results, folder: Path) -> None: ...

    def _training(self, seed: int, *layers: TrainingOptions) -> TrainingOptions:
        return stages.layered(*layers, self.recipe.training, TrainingOptions(seed=seed))

    def _named(self, name: str, seed: int) -> str:
        return f"{name}, seed {seed}" if len(self.recipe.seeds) > 1 else name


def slug(name: str) -> str:
    """A name as part of a file's."""
    return "-".join(re.findall(r"[\w+]+(?:\.\w+)*", name.lower()))


def named_results(works: Iterable[Work], results: Results) -> list[dict[str, Any]]:
    return [{"name": work.name, **options.to_dict(results[work])} for work in dict.fromkeys(works)]


def cell(values: Sequence[float], intervals: Sequence[tuple[float, float]] = ()) -> dict[str, Any]:
    """The mean over seeds. Its interval spans those of all seeds, so that it widens where they disagree."""
    ends = [*values, *(end for interval in intervals for end in interval)]
    return {"value": statistics.fmean(values), "low": min(ends), "high": max(ends), "seeds": list(values)}
