"""The query flow: clean, train, generate, audit, evaluate, report. Its output holds only what may be shared."""

import itertools
from collections.abc import Iterable, MutableSequence, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from phrasemill.client import Client, traffic_files
from phrasemill.client.training import cleaning_for
from phrasemill.core import options
from phrasemill.core.errors import CannotProceed, InvalidInput, PhrasemillError
from phrasemill.core.readers import description
from phrasemill.flows.recipes.plan import FlowPlan, invalid
from phrasemill.flows.reports import protection, query_report, report, traffic_summary
from phrasemill.flows.reports.report import Report
from phrasemill.flows.running import promotion
from phrasemill.flows.running.graph import Graph, Step
from phrasemill.flows.running.release import release
from phrasemill.flows.running.runner import Runner, terminal
from phrasemill.v1.assessment_pb2 import Figure
from phrasemill.v1.cleaning_pb2 import CleanQueriesRequest
from phrasemill.v1.corpus_evaluation_pb2 import AssessCorpusRequest, AssessTrafficRequest, AuditCorpusRequest
from phrasemill.v1.generation_pb2 import GenerateCorpusRequest
from phrasemill.v1.recipes_pb2 import QueryRecipe
from phrasemill.v1.traffic_assessment_pb2 import TrafficFigure
from phrasemill.v1.traffic_generation_pb2 import GenerateTrafficCorpusRequest
from phrasemill.v1.training_pb2 import TrainRequest

MIN_QUERIES = 200


class QueryFlow(FlowPlan[QueryRecipe]):
    flow = task = "queries"

    def file_lists(self) -> Iterable[MutableSequence[str]]:
        return [self.recipe.input, *([self.recipe.catalog.files] if self.recipe.HasField("catalog") else [])]

    def make_way_for(self, changes: QueryRecipe) -> None:
        super().make_way_for(changes)
        if self.recipe.input and changes.input:
            for section in (self.recipe.privacy, self.recipe.cleaning, self.recipe.generation):
                section.ClearField("public")  # It spoke of the recipe's own log.

    def complete(self) -> None:
        recipe = self.recipe
        if recipe.cleaning.HasField("personal"):  # Every step must keep to these rules.
            recipe.privacy.personal.MergeFrom(recipe.cleaning.personal)
            recipe.cleaning.ClearField("personal")
        if only := recipe.cleaning.read.only:  # The report may hold no path.
            only[:] = [Path(name).name for name in only]
        super().complete()
        if recipe.HasField("traffic"):
            traffic_files.check(recipe.traffic.files, "traffic.files.")
            if self._has_epsilon and not (recipe.traffic.HasField("zipf") or recipe.cleaning.HasField("searches")):
                recipe.cleaning.searches = True
        if recipe.generation.public and not recipe.privacy.public:
            raise invalid("generation.public would turn off half of the privacy rules; use --public")

    def check(self, client: Client, out: Path) -> None:
        super().check(client, out)
        if self._has_epsilon and (self.recipe.promotion.at_least or self.recipe.promotion.at_most):
            raise invalid("with epsilon, a release may not depend on figures of the log; remove promotion's thresholds")
        of_traffic = ["traffic_flagged", *options.choices(TrafficFigure, "name")] if self._compared else []
        promotion.check(client, self.recipe.promotion, ["flagged", *options.choices(Figure, "name"), *of_traffic])

    @cached_property
    def graph(self) -> Graph:
        graph, recipe = Graph(), self.recipe
        cleaning = CleanQueriesRequest(options=cleaning_for(recipe.privacy, recipe.cleaning))
        log = self._cleaned = graph.add("the log", cleaning, inputs=recipe.input)
        training = TrainRequest(options=recipe.training, privacy=recipe.privacy)
        if recipe.catalog.HasField("read"):
            training.catalog_read.CopyFrom(recipe.catalog.read)
        self._trained = graph.add(
            "the model",
            training,
            corpus=log["corpus"],
            dev=log["dev"],
            searches=log["searches"],
            catalog=recipe.catalog.files,
        )
        sampling = GenerateCorpusRequest(options=recipe.generation)
        self._generated = graph.add("the queries", sampling, model=self._trained["model"])
        made, seen, unseen = self._generated["corpus"], log["corpus"], log["test"]
        audit, canaries = (
            AuditCorpusRequest(privacy=recipe.privacy, options=recipe.audit),
            self._trained["privacy.canaries"],
        )
        self._traffic = self._add_traffic(graph) if recipe.HasField("traffic") else None
        self._audited = graph.add(
            "the queries",
            audit,
            released=made,
            traffic=self._traffic["tail"] if self._traffic else None,
            members=seen,
            held_out=unseen,
            canaries=canaries,
        )
        assessment = AssessCorpusRequest(options=recipe.assessment)
        self._assessed = graph.add("the queries", assessment, generated=made, real=unseen, train=seen)
        self._compared = None
        if self._traffic and cleaning.options.searches:
            comparison = AssessTrafficRequest(options=recipe.assessment)
            self._compared = graph.add(
                "the traffic", comparison, generated=self._traffic["corpus"], real=log["searches"]
            )
        return graph

    def _add_traffic(self, graph: Graph) -> Step:
        request = GenerateTrafficCorpusRequest(options=self.recipe.generation, traffic=self.recipe.traffic)
        request.traffic.ClearField("files")
        return graph.add("the traffic", request, model=self._trained["model"], queries=self._generated["corpus"])

    def run(self, runner: Runner, out: Path) -> Report:
        if self._has_epsilon:
            return self._run_with_epsilon(runner, out)
        self._run_steps(runner, self.graph)
        trained, audited, assessed = (runner.results[step] for step in (self._trained, self._audited, self._assessed))
        if not (audited.passed or trained.privacy.mode == "public"):
            where = query_report.keep_private(runner.client, self._report(runner))
            message = f"the privacy audit failed, so nothing was released. {' '.join(audited.findings)} {where}"
            raise CannotProceed(message, "AUDIT_FAILED")
        measures = _measures(assessed.figures, "flagged")
        if self._compared:
            measures |= _measures(runner.results[self._compared].figures, "traffic_flagged")
        promoted = self._promote(runner, trained, measures)
        return release(runner, self._report(runner, promoted), out, partial(self._write, runner))

    def _run_with_epsilon(self, runner: Runner, out: Path) -> Report:
        """The audit and the scores are outside the guarantee, so they come after the release, for the owner alone.

        They have a runner of their own, so Prefect is not even told if they fail.
        """
        self._run_steps(runner, [step for step in self.graph if step.service != "evaluation"])
        promoted = self._promote(runner, runner.results[self._trained], {})
        released = release(
            runner, query_report.guaranteed(self._release(runner), promoted), out, partial(self._write, runner)
        )
        try:
            if not runner.results[self._cleaned].HasField("test"):
                raise InvalidInput("no user was held out; raise cleaning.split.test")
            with closing(Runner(runner.client)) as private:
                private.results, private.timings, private.began = runner.results, runner.timings, runner.began
                private.run(self.graph)
                terminal.info(query_report.keep_private(runner.client, self._report(private)))
        except PhrasemillError as error:
            terminal.warning(f"The queries are released, but could not be audited and scored: {error}")
        return released

    def _on_result(self, runner: Runner, step: Step, result: Any) -> None:
        super()._on_result(runner, step, result)
        if step is self._trained:
            for line in protection.describe(result.privacy):
                runner.say(line)
        if step is self._traffic:
            for line in traffic_summary.describe(result.summary):
                runner.say(line)
        if step is self._cleaned:
            anonymous = [each for each in result.readings if not each.user]
            if anonymous and self.recipe.cleaning.read.user_column != "none":
                files = description.names(anonymous)
                terminal.info(f"{files}: no column was taken for the user; read.user_column names one")
            is_enough = result.kept >= MIN_QUERIES and result.HasField("test")
            if not (is_enough or self._has_epsilon):  # With epsilon, the log's counts may decide nothing.
                raise InvalidInput(
                    f"cleaning left {result.kept:,} distinct queries; the flow needs at least {MIN_QUERIES}, and some "
                    "held out by cleaning.split.test",
                    "TOO_FEW_QUERIES",
                )

    def _describe(self, step: Step, result: Any) -> str:
        if self._has_epsilon and step.action != "generate":  # The figures of other steps are outside the guarantee.
            return f"{step.action}ed {step.name}"
        return super()._describe(step, result)

    def _release(self, runner: Runner) -> query_report.Release:
        cleaned, trained, generated = (runner.results[step] for step in (self._cleaned, self._trained, self._generated))
        samples = list(itertools.islice(self._queries(runner), report.SAMPLES))
        traffic = runner.results[self._traffic].summary if self._traffic else None
        return query_report.Release(self.recipe, cleaned, trained, generated, samples, traffic, self._output_names())

    def _report(self, runner: Runner, promoted: report.Json | None = None) -> Report:
        compared = runner.results[self._compared] if self._compared else None
        checks = query_report.Checks(runner.results[self._audited], runner.results[self._assessed], compared)
        return query_report.full(self._release(runner), checks, report.times(runner.began, runner.timings), promoted)

    def _write(self, runner: Runner, folder: Path) -> None:
        runner.client.save_corpus(runner.results[self._generated].corpus, folder / "queries.txt")
        if self._traffic:
            requests = runner.client.frames(runner.results[self._traffic].corpus)
            traffic_files.write_folder(requests, folder, self.recipe.traffic.files)

    def _queries(self, runner: Runner) -> Iterable[str]:
        return (text for (text,) in runner.client.rows(runner.results[self._generated].corpus))

    def _output_names(self) -> Sequence[str]:
        return [
            "queries.txt",
            *(traffic_files.names(self.recipe.traffic.files) if self.recipe.HasField("traffic") else []),
        ]

    def _seeded(self) -> Sequence[Any]:
        return [self.recipe.cleaning.split, self.recipe.training, self.recipe.generation, self.recipe.assessment]

    @property
    def _has_epsilon(self) -> bool:
        return self.recipe.privacy.HasField("epsilon")


def _measures(figures: Sequence[Figure | TrafficFigure], flagged: str) -> dict[str, float]:
    """The figures that a threshold may name, and under the name `flagged`, how many of them are flagged."""
    return {each.name: each.generated for each in figures} | {flagged: sum(each.flagged for each in figures)}
