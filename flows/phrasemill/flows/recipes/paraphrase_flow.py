"""The paraphrase flow: clean, synthesise, train in stages, generate, evaluate, report.

Its graph is that of a study with one row, so the two share their jobs and their verdict.
"""

import itertools
from collections.abc import Iterable, MutableSequence, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.client.model_folders import check_model_destination
from phrasemill.core import options
from phrasemill.flows.recipes.chains import label
from phrasemill.flows.recipes.paraphrase_grid import ParaphraseGrid, write_pairs
from phrasemill.flows.recipes.plan import FlowPlan, invalid, named
from phrasemill.flows.reports import published, report, verdict
from phrasemill.flows.running import promotion
from phrasemill.flows.running.graph import Graph
from phrasemill.flows.running.release import release
from phrasemill.flows.running.runner import Runner
from phrasemill.v1.generation_pb2 import ExportModelRequest
from phrasemill.v1.recipes_pb2 import ParaphraseRecipe
from phrasemill.v1.scoring_pb2 import ScoreOptions
from phrasemill.v1.studies_pb2 import StudyRecipe
from phrasemill.v1.training_options_pb2 import TrainingOptions

STUDENT, REWRITES = "bart-student", 4
"""The model and the teacher's `count` for a run from `sources`, unless it names its own."""
_EXPORT = "export"


class ParaphraseFlow(FlowPlan[ParaphraseRecipe]):
    flow = task = "paraphrase"

    def file_lists(self) -> Iterable[MutableSequence[str]]:
        recipe = self.recipe
        return [recipe.train, recipe.sources, recipe.test, recipe.dev, *(stage.files for stage in recipe.pretrain)]

    def complete(self) -> None:
        if (recipe := self.recipe).sources:
            if recipe.train:
                raise invalid("give --sources or --train; to use pairs as well as sentences, give them with --pretrain")
            if not (recipe.teacher.HasField("count") or recipe.teacher.HasField("rewrites")):
                recipe.teacher.count = REWRITES
            if recipe.cleaning.HasField("read") and not recipe.teacher.HasField("read"):
                recipe.teacher.read.CopyFrom(recipe.cleaning.read)
            recipe.training.model = recipe.training.model or STUDENT
            recipe.export.format = recipe.export.format or "ctranslate2"
        super().complete()

    def check(self, client: Client, out: Path) -> None:
        if len(self.recipe.sources) > 1:
            raise invalid("--sources takes one file; join them")
        super().check(client, out)
        check_model_destination(out / "model", "paraphrase")
        self._grid.check_scoring(client)
        scoring = options.resolve(options.build(ScoreOptions, self.recipe.scoring))
        measured = [*map(str.lower, scoring.metrics), "self_bleu", "ibleu", "copy_rate", *["meaning"] * scoring.meaning]
        measured += ["faithful"] * (scoring.meaning and scoring.faithful)
        promotion.check(client, self.recipe.promotion, measured)

    @cached_property
    def graph(self) -> Graph:
        graph = self._grid.graph
        if self.recipe.HasField("export"):
            ((row,),) = self._grid.tests[0].rows.values()
            graph.add("the model", ExportModelRequest(options=self.recipe.export), model=row.trained[-1]["model"])
        return graph

    def run(self, runner: Runner, out: Path) -> report.Report:
        self._run_steps(runner, self.graph)
        client, results, grid = runner.client, runner.results, self._grid
        (test,) = grid.tests
        ((row,),) = test.rows.values()
        trained, scores = results[row.trained[-1]], grid.scores(row, results)[1]
        names = [_name(stage.files) for stage in self.recipe.pretrain]
        names += ["the teacher's rewrites"] * self.recipe.HasField("teacher")
        names += [_name(self.recipe.train)] if self.recipe.train else []
        cleanings = [*zip(names, (stage.cleaned for stage in [*grid.early, test.last]), strict=True)]
        figures: report.Report = {
            "cleaning": [named(name, results[step]) for name, step in [*cleanings, ("the test set", test.cleaned)]],
            "synthesis": next(
                (options.to_dict(results[step]) for step in self.graph if step.action == "synthesize"), None
            ),
            "stages": [named(name, results[step]) for name, step in zip(names, row.trained, strict=True)],
            "generation": options.to_dict(results[row.generated]),
            "test_rows": results[test.cleaned].kept,
            "scores": {name: options.to_dict(score) for name, score in scores.items()},
            "samples": list(itertools.islice(row.pairs(client, results), report.SAMPLES)),
            "promotion": self._promote(runner, trained, {name: score.score for name, score in scores.items()}),
        }
        figures["published"] = published.beside_paraphrases(figures)
        figures |= report.times(runner.began, runner.timings)

        def write(folder: Path) -> None:
            client.download(trained.model, folder / "model")
            for step in self.graph:
                if step.action == "export":
                    client.download(results[step].files, folder / _EXPORT)
            write_pairs(row.pairs(client, results), folder / "paraphrases.tsv")

        return release(
            runner, report.assemble(self.flow, self.recipe, figures, verdict.of_paraphrases(figures)), out, write
        )

    @cached_property
    def _grid(self) -> ParaphraseGrid:
        """The teacher rewrites the first stage, which is `train` if there is no other, or else `sources`."""
        given = options.to_settings(self.recipe)
        sources, train = list(self.recipe.sources), list(self.recipe.train)
        early = [*given.get("pretrain", []), *[{"rewrites": 1}] * ("teacher" in given and not sources)]
        tests = [{"name": _name(self.recipe.test), "files": given["test"]}] if self.recipe.test else []
        study = {
            **{name: given.get(name) for name in ("cleaning", "training", "generation", "scoring")},
            "pretrain": early,
            "domains": [{"name": _name(train or sources), "train": train, "dev": given.get("dev"), "tests": tests}],
            "chains": [label(tuple(range(1, len(early) + 2)))],
            "models": [{"name": "the model of stage"}],
        }
        recipe = options.build(StudyRecipe, {"paraphrase": study, "teacher": given.get("teacher")})
        return ParaphraseGrid(recipe, sources)

    def _required_files(self) -> Sequence[str]:
        return [] if self.recipe.sources else ["train", "test"]

    def _output_names(self) -> Sequence[str]:
        return ["paraphrases.tsv", *[f"{_EXPORT}/config.json"] * self.recipe.HasField("export")]

    def _seeded(self) -> Sequence[Any]:
        recipe = self.recipe
        return [recipe.cleaning.split, recipe.training, recipe.scoring, *[recipe.teacher] * recipe.HasField("teacher")]

    def _stage_options(self) -> Sequence[TrainingOptions]:
        return [self.recipe.training, *(stage.training for stage in self.recipe.pretrain)]


def _name(files: Iterable[str]) -> str:
    return ", ".join(Path(file).name for file in files)
