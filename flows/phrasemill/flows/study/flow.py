"""The study flow: each piece of work starts as soon as what it needs is done, and the services decide how many run."""

import graphlib
import queue
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from prefect import Task
from prefect.futures import PrefectFuture

from phrasemill.client import Client
from phrasemill.core import options
from phrasemill.flows import release, report, steps
from phrasemill.flows.checks import prepared
from phrasemill.flows.study import tables
from phrasemill.flows.study.recipe import plan_of
from phrasemill.flows.study.work import Graph, Results, Work
from phrasemill.v1.cleaning_result_pb2 import CleaningResult
from phrasemill.v1.studies_pb2 import StudyRecipe
from phrasemill.v1.training_result_pb2 import TrainingResult

_IN_FLIGHT = 64  # Under a server's limit on unfinished jobs.


@steps.pipeline("phrasemill-study")
def study_flow(recipe: dict[str, Any], out: str) -> dict[str, Any]:
    """Write every row's texts and a report in the folder `out`. Returns the report."""
    with steps.connected() as client:
        plan = plan_of(prepared(client, StudyRecipe, recipe, Path(out)))
        results = _run(client, plan.graph)
        figures = {"task": plan.task, **plan.figures(client, results)}
        figures["tables"] = tables.tables(figures)
        shared = options.to_settings(options.shareable(plan.recipe))
        figures = report.assemble("study", shared, figures, plan.verdict(figures))
        with release.publishing(figures, Path(out)) as draft:
            (draft / plan.folder).mkdir()
            plan.write_texts(client, results, draft / plan.folder)
            (draft / "tables.md").write_text(tables.markdown(figures), encoding="utf-8")
        return figures


def _run(client: Client, graph: Graph) -> Results:
    """After a failure, the work that does not depend on it goes on, so that the next try has little left to do."""
    order = graphlib.TopologicalSorter({work: work.needs for work in graph})
    order.prepare()
    results: dict[Work, Any] = {}
    futures: dict[Work, PrefectFuture[Any]] = {}
    failures: list[BaseException] = []
    ended: queue.SimpleQueue[Work] = queue.SimpleQueue()
    ready, running = deque(order.get_ready()), 0
    while ready or running:
        while ready and running < _IN_FLIGHT:
            work, running = ready.popleft(), running + 1
            task = cast("Task[..., Any]", steps.step(work.function))
            name = f"{work.function.__name__} {work.name}".replace("{", "{{").replace("}", "}}")
            futures[work] = task.with_options(task_run_name=name).submit(
                client, *work.given(results), wait_for=[futures[each] for each in work.needs]
            )
            futures[work].add_done_callback(lambda _, work=work: ended.put(work))  # type: ignore[misc]
        work, running = _next(ended), running - 1
        if isinstance(outcome := futures[work].result(raise_on_failure=False), BaseException):
            failures.append(outcome)
            steps.say(f"could not {work.function.__name__} {work.name}: {outcome}")
            continue
        results[work] = outcome
        _say(work, outcome, f"[{len(results)}/{len(graph)}]")
        order.done(work)
        ready.extend(order.get_ready())
    if failures:
        raise failures[0]
    return results


def _next(ended: queue.SimpleQueue[Work]) -> Work:
    while True:
        with suppress(queue.Empty):  # Waking lets Python act on a signal that went to another thread.
            return ended.get(timeout=0.5)


def _say(work: Work, outcome: object, place: str) -> None:
    if isinstance(outcome, CleaningResult):
        steps.say_cleaned(f"{work.name} {place}", outcome)
    elif isinstance(outcome, TrainingResult):
        steps.say_trained(f"{work.name} {place}", outcome)
    else:
        steps.say(f"{work.function.__name__}d {work.name} {place}")
