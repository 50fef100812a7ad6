"""The base class of the two kinds of study. A study trains and evaluates many models alike, from one recipe."""

import re
import statistics
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.core import options, outputs
from phrasemill.flows.recipes.plan import Plan, invalid
from phrasemill.flows.reports import report, tables
from phrasemill.flows.reports.verdict import Line
from phrasemill.flows.running.release import release
from phrasemill.flows.running.runner import Runner
from phrasemill.v1.studies_pb2 import StudyRecipe


class Study(Plan[StudyRecipe]):
    flow = "study"
    folder: str
    """Where in the output folder each row's texts go."""
    renamed_flags: Mapping[str, str]

    def place_flags(self, values: Mapping[str, Any]) -> Mapping[str, Any]:
        flags = {"train", "test", "dev", "pretrain", "input", "privacy.epsilon", "privacy.public"}
        if unfit := (flags - self.renamed_flags.keys()) & values.keys():
            flag = min(unfit).removeprefix("privacy.")
            raise invalid(f"this study takes no --{flag}; leave it out, or change a copy of the recipe")
        placed = {self.renamed_flags.get(key, key): each for key, each in values.items()}
        if (seed := placed.pop("seed", None)) is not None:
            placed["seeds"] = [seed]
        return placed

    def make_way_for(self, changes: StudyRecipe) -> None:
        if changes.data:
            self.recipe.data = str(Path(changes.data).expanduser().absolute())
        if changes.queries.input:
            self.recipe.queries.ClearField("public")  # It spoke of the recipe's own log.

    def anchor_paths(self, folder: Path) -> None:
        super().anchor_paths(folder)
        self.recipe.ClearField("data")

    def complete(self) -> None:
        recipe = options.resolve(options.build(StudyRecipe, self.recipe))
        if recipe.training.HasField("model") or recipe.training.HasField("seed"):
            raise invalid("a study takes its models from `models`, and its seeds from `seeds`; change them there")
        check_distinct("seeds", map(str, recipe.seeds))
        if (rewritten := sum(bool(stage.rewrites) for stage in recipe.paraphrase.pretrain)) != recipe.HasField(
            "teacher"
        ):
            raise invalid(
                f"a teacher writes one stage, but {rewritten} have `rewrites`; change `pretrain`, or drop the teacher"
            )

    def check(self, client: Client, out: Path) -> None:
        super().check(client, out)
        outputs.check_destination(out / self.folder, folder=True)

    def run(self, runner: Runner, out: Path) -> report.Report:
        """After a failure, the steps that do not depend on it go on, so that the next try has little left to do."""
        self._run_steps(runner, self.graph, keep_going=True)
        figures, verdict = self._findings(runner)
        figures = {"task": self.task, **figures, **report.times(runner.began, runner.timings)}
        whole = report.assemble(self.flow, options.shareable(self.recipe), figures, verdict)

        def write(folder: Path) -> None:
            (folder / self.folder).mkdir()
            self._write_texts(runner, folder / self.folder)
            (folder / "tables.md").write_text(tables.markdown(whole["verdict"], whole["tables"]), encoding="utf-8")

        return release(runner, whole, out, write)

    @abstractmethod
    def _findings(self, runner: Runner) -> tuple[report.Report, list[Line]]:
        """The study's figures with their tables, and its verdict."""

    @abstractmethod
    def _write_texts(self, runner: Runner, folder: Path) -> None: ...

    def _output_names(self) -> Sequence[str]:
        return ["tables.md"]

    def _trainings(self) -> Iterable[Any]:
        section = getattr(self.recipe, self.task)
        return [each.training for each in (section, *section.models)]

    def _data_folder(self, folder: Path) -> Path:
        return folder / Path(self.recipe.data).expanduser()


def section_defaults(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults for the one kind of study that `values` describe."""
    named = {key.partition(".")[0] for key in values}
    if len(section := {kind: each for kind, each in defaults.items() if kind in named}) != 1:
        raise invalid("a study has either a `queries` or a `paraphrase` section; give it one of them")
    return {"seeds": [0], **section}


def slug(name: str) -> str:
    """A name as part of a file's."""
    return "-".join(re.findall(r"[\w+]+(?:\.\w+)*", name.lower()))


def with_seed(name: str, seed: int | None, recipe: StudyRecipe) -> str:
    return f"{name}, seed {seed}" if len(recipe.seeds) > 1 else name


def over_seeds(values: Sequence[float], intervals: Sequence[tuple[float, float]] = ()) -> dict[str, Any]:
    """The mean over seeds. Its interval spans those of all seeds, so that it widens where they disagree."""
    ends = [*values, *(end for interval in intervals for end in interval)]
    return {"value": statistics.fmean(values), "low": min(ends), "high": max(ends), "seeds": list(values)}


def check_distinct(what: str, names: Iterable[str]) -> None:
    """Raise unless the names differ in more than case and punctuation, since files are named after them."""
    for name, times in Counter(map(slug, names)).items():
        if not 0 < len(name.encode()) <= 80:
            raise invalid(f"the names of {what} must have 1 to 80 letters or digits")
        if times > 1:
            raise invalid(f"{times} {what} are called {name!r}; make them differ")
