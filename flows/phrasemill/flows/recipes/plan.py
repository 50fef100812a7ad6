"""The base class for every kind of recipe: it completes the options, checks them, builds the graph, and runs it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, MutableSequence, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from google.protobuf.message import Message

from phrasemill.client import Client, traffic_files
from phrasemill.client.artifacts import check_source
from phrasemill.client.models import is_stored_or_local
from phrasemill.core import options, outputs
from phrasemill.core.errors import InvalidInput
from phrasemill.core.readers import description
from phrasemill.flows.recipes import paths
from phrasemill.flows.reports import report
from phrasemill.flows.running import promotion, release
from phrasemill.flows.running.graph import Graph, Step
from phrasemill.flows.running.runner import Runner, terminal
from phrasemill.v1.recipes_pb2 import ParaphraseRecipe, QueryRecipe
from phrasemill.v1.studies_pb2 import StudyRecipe
from phrasemill.v1.training_options_pb2 import TrainingOptions
from phrasemill.v1.training_result_pb2 import TrainingResult

Recipe = QueryRecipe | ParaphraseRecipe | StudyRecipe
R = TypeVar("R", bound=Recipe)
F = TypeVar("F", bound=QueryRecipe | ParaphraseRecipe)
_ANY_RUNS_OUTPUTS = ("queries.txt", *traffic_files.FILES.values(), "paraphrases.tsv", "tables.md", *report.FILES)


class Plan(ABC, Generic[R]):
    """A recipe, and how to run it. Loading changes the recipe in place; `graph` is for one that is complete."""

    flow: str
    """The recipe's `flow`."""
    task: str
    """What its models do: `queries` or `paraphrase`. It is also the name of a study's section."""
    cleaning_path = "cleaning"
    """Where the recipe keeps the options of cleaning."""

    def __init__(self, recipe: R) -> None:
        self.recipe = recipe

    @abstractmethod
    def file_lists(self) -> Iterable[MutableSequence[str]]:
        """The recipe's fields that name input files."""

    def place_flags(self, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """The command's flags, by the names that they have in this kind of recipe."""
        return values

    @abstractmethod
    def make_way_for(self, changes: R) -> None:
        """Take out of the recipe, as it was written, whatever would outweigh the changes that flags will make."""

    def anchor_paths(self, folder: Path) -> None:
        """Make the paths absolute, from `folder`, so that the recipe means the same wherever it runs."""
        for files in self.file_lists():
            files[:] = [paths.anchored(name, self._data_folder(folder)) for name in files]
        for training in self._trainings():
            if is_stored_or_local(model := training.model) or (
                "/" in model and Path(paths.anchored(model, folder)).is_dir()
            ):
                training.model = paths.anchored(model, folder)

    @abstractmethod
    def complete(self) -> None:
        """Fill in the options that follow from others, and refuse those that do not fit together."""

    def expanded(self, out: Path) -> Self:
        """A copy in which each pattern is replaced by the files that it matches now."""
        copy = type(self)(options.build(type(self.recipe), self.recipe))
        for files in copy.file_lists():
            files[:] = list(dict.fromkeys(match for pattern in files for match in paths.matches(pattern, out)))
        return copy

    def check(self, client: Client, out: Path) -> None:
        """Refuse, before any work, a run whose files, servers or options would make it fail."""
        outputs.check_destination(out, folder=True)
        teachers = [step.template.options for step in self.graph if step.action == "synthesize"]
        for address in filter(None, (teacher.base_url for teacher in teachers)):
            client.check_teacher_address(address)  # Prefect stores the recipe, so a key in it must not get there.
        written = {file.resolve() for file in [*(out / name for name in _ANY_RUNS_OUTPUTS), *report.files_beside(out)]}
        for name in (name for files in self.file_lists() for name in files):
            check_source(name)
            if Path(name).resolve() in written:
                raise InvalidInput(f"the run would write over its input {name}; choose another --out", "BAD_OUTPUT")
        for path in written:
            outputs.check_destination(path)
        release.check_replaceable(client, out, [*self._output_names(), *report.FILES])
        client.check_evaluation_store()
        for service, address in client.addresses.items():
            if address and (teachers or service != "synthesis"):
                client.jobs(service, limit=1)  # It needs the server, and a token that the server takes.
        for step in self.graph:  # Only the training service knows its models.
            if step.action == "train" and not step.inputs.get("initial"):
                client.check_training(step.template.options, self.task, step.template.privacy)

    @property
    @abstractmethod
    def graph(self) -> Graph:
        """The run's jobs. Making the graph calls no service."""

    @abstractmethod
    def run(self, runner: Runner, out: Path) -> report.Report:
        """Run the graph, and publish its results and its report in the folder `out`."""

    def _run_steps(self, runner: Runner, steps: Iterable[Step], *, keep_going: bool = False) -> None:
        runner.run(steps, partial(self._on_result, runner), keep_going=keep_going)

    def _on_result(self, runner: Runner, step: Step, result: Any) -> None:
        """Say that a step has ended. Only the terminal is told of columns, whose supposed names may be cells."""
        for line in description.describe(result.readings) if step.action == "clean" else []:
            terminal.info(line)
        runner.say(f"{self._describe(step, result)} [{len(runner.results)}/{len(self.graph)}]")

    def _describe(self, step: Step, result: Any) -> str:
        done = f"{step.action.removesuffix('e')}ed {step.name}"
        match step.action:
            case "clean":
                return f"{done}: kept {result.kept:,} of {result.read:,} rows"
            case "synthesize":
                return f"{done}: {result.kept:,} rewrites of {result.sources:,} sources"
            case "train":
                return f"{done}: {', '.join(_training_facts(result))}"
            case "generate":
                dropped = ", ".join(
                    f"{count:,} {reason}" for reason, count in Counter(dict(result.dropped)).most_common()
                )
                return f"{done}: {result.corpus.counts['rows']:,} rows" + (f"; dropped {dropped}" if dropped else "")
            case "export":
                return done
            case "audit":
                return f"{done}: {'passed' if result.passed else 'failed'}"
            case "evaluate" if "rivals" in step.inputs:
                scores = sorted(f"{each.name} {each.score:.1f}" for each in result.rivals[0].scores.values())
                return f"{done}: {', '.join(scores)}"
        return f"{done}: {sum(each.flagged for each in result.figures)} of {len(result.figures)} figures flagged"

    @abstractmethod
    def _output_names(self) -> Sequence[str]:
        """The files that the run writes in its folder, beside its report."""

    def _trainings(self) -> Iterable[TrainingOptions]:
        """The options that may name a model."""
        return [self.recipe.training]

    def _data_folder(self, folder: Path) -> Path:
        return folder


class FlowPlan(Plan[F]):
    """A recipe that trains one model, which may be promoted."""

    def make_way_for(self, changes: F) -> None:
        if changes.HasField("seed"):
            for seeded in self._seeded():
                seeded.ClearField("seed")
        if changes.training.HasField("steps") or changes.training.HasField("epochs"):
            for training in self._stage_options():
                training.ClearField("steps")
                training.ClearField("epochs")

    def complete(self) -> None:
        for seeded in self._seeded() if self.recipe.HasField("seed") else []:
            if not seeded.HasField("seed"):
                seeded.seed = self.recipe.seed
        for field in self._required_files():
            if not getattr(self.recipe, field, True):
                raise invalid(f"the {self.flow} flow needs --{field} FILE, or `{field}` in its recipe")
        options.resolve(options.build(type(self.recipe), self.recipe))

    def check(self, client: Client, out: Path) -> None:
        super().check(client, out)
        if self.recipe.promotion.ListFields():
            release.check_replaceable(client, out / release.REJECTED, report.FILES)

    def _promote(self, runner: Runner, trained: TrainingResult, measures: Mapping[str, float]) -> dict[str, Any] | None:
        """The report's `promotion`, or None if the recipe asks for none."""
        if not (wanted := self.recipe.promotion).ListFields():
            return None
        loss = {"dev_loss": trained.dev_loss.per_character} if trained.HasField("dev_loss") else {}
        promote = partial(promotion.promote, runner.client, wanted, trained.model, {**loss, **measures})
        return runner.task("promote", "the model", promote)

    def _required_files(self) -> Sequence[str]:
        return ["input", "train", "test"]

    @abstractmethod
    def _seeded(self) -> Sequence[Any]:
        """The options that take the recipe's seed, unless they have their own."""

    def _stage_options(self) -> Sequence[TrainingOptions]:
        return [self.recipe.training]


def named(name: str, result: Message) -> dict[str, Any]:
    """A step's result, as a report lists it."""
    return {"name": name, **options.to_dict(result)}


def invalid(message: str) -> InvalidInput:
    return InvalidInput(message, "INVALID_OPTION")


def _training_facts(result: TrainingResult) -> Iterator[str]:
    yield f"{result.steps:,} steps in {result.seconds:.0f} s"
    if result.HasField("dev_loss"):
        yield f"dev loss {result.dev_loss.per_character:.3f} nats a character"
    yield from (f"left out {count:,} texts as {reason}" for reason, count in result.left_out.items())
