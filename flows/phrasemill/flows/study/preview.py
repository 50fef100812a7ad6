"""A dry run: the study's work, which of it is done, and what its teacher would cost."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.client.artifacts import check_source
from phrasemill.client.lookout import Lookout, NotDone
from phrasemill.core import options
from phrasemill.core.errors import InvalidInput, NotFound
from phrasemill.flows import recurring
from phrasemill.flows.study import paraphrase_steps
from phrasemill.flows.study.recipe import file_lists, plan_of
from phrasemill.flows.study.work import Results, Work
from phrasemill.v1.studies_pb2 import StudyRecipe
from phrasemill.v1.synthesis_pb2 import SynthesisOptions


def preview(client: Client, recipe: StudyRecipe) -> dict[str, Any]:
    with suppress(NotFound):  # The pattern is then a missing file.
        recipe = recurring.expanded(recipe, Path(os.devnull))
    graph = plan_of(recipe).graph
    faults = {name: fault for files in file_lists(recipe) for name in files if (fault := _fault(name))}
    results: dict[Work, Any] = {}
    states: dict[Work, str] = dict.fromkeys(graph, "to do")
    with Lookout(client) as lookout:
        for work in graph:
            if all(each in results for each in work.needs) and faults.keys().isdisjoint(_files(work)):
                try:
                    results[work], states[work] = work.run(lookout, results), "done"
                except NotDone as error:
                    states[work] = error.state
                except NotFound:  # The store has not seen a file yet.
                    pass
    bought = (work for work in graph if work.function is paraphrase_steps.synthesize and work not in results)
    return {
        "work": [{"step": work.function.__name__, "name": work.name, "state": states[work]} for work in graph],
        "teacher": next((_estimate(client, recipe, work, results) for work in bought), None),
        "file_faults": list(faults.values()),
        "recipe": {"flow": "study", **options.to_settings(recipe)},
    }


def _files(work: Work) -> list[str]:
    return [name for each in work.arguments if isinstance(each, list) for name in each if isinstance(name, str)]


def _fault(name: str) -> str | None:
    try:
        check_source(name)
    except (InvalidInput, NotFound) as error:
        return str(error)
    return None


def _estimate(client: Client, recipe: StudyRecipe, work: Work, results: Results) -> dict[str, Any]:
    """Until its sources are cleaned, the estimate is for the first column of their files."""
    (stage,), teacher = work.needs, options.build(SynthesisOptions, recipe.teacher)
    if teacher.write_sources or stage in results:
        sources = None if teacher.write_sources else results[stage].corpus
        return {"estimate": client.estimate_synthesis(sources, teacher), "note": ""}
    files, rules = stage.arguments[:2]
    if _fault(files[0]):
        return {"estimate": None, "note": f"the cost is unknown without {Path(files[0]).name}"}
    teacher.read.CopyFrom(rules.read)
    teacher.read.columns[:] = rules.read.columns[:1] or ["1"]
    others = f", and without {len(files) - 1} more files" if files[1:] else ""
    note = f"this is for {Path(files[0]).name} before cleaning{others}"
    return {"estimate": client.estimate_synthesis(files[0], teacher), "note": note}
