"""A dry run: it walks a recipe's graph and starts no job. It finds which steps are done, and the teacher's cost."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.client.artifacts import check_source
from phrasemill.client.jobs import outcome_of
from phrasemill.core import options, store
from phrasemill.core.errors import InvalidInput, NotFound
from phrasemill.flows.recipes.plan import Plan
from phrasemill.flows.running.graph import Results, Step
from phrasemill.v1 import jobs_pb2 as pb
from phrasemill.v1.synthesis_pb2 import SynthesisOptions

_STATES = {
    pb.JOB_STATE_UNSPECIFIED: "to do",
    pb.JOB_STATE_QUEUED: "running",
    pb.JOB_STATE_RUNNING: "running",
    pb.JOB_STATE_SUCCEEDED: "done",
}


def dry_run(client: Client, plan: Plan[Any]) -> dict[str, Any]:
    with suppress(NotFound):  # The pattern is then a missing file.
        plan = plan.expanded(Path(os.devnull))
    faults = {name: fault for step in plan.graph for name in step.files if (fault := _fault(name))}
    results: dict[Step, Any] = {}
    states = dict.fromkeys(plan.graph, "to do")
    for step in plan.graph:
        if all(each in results for each in step.needs) and faults.keys().isdisjoint(step.files):
            # A file is named by the id that it would have in a store, so that it is not uploaded.
            kind = store.LOG if step.reads_logs else "file"
            ids = {name: store.describe(kind, [Path(name)]) for name in step.files if Path(name).exists()}
            with suppress(NotFound):  # No store has seen the file yet.
                job = client.find_job(step.service, step.request(client, {**results, **ids}))
                states[step] = _STATES.get(job.state, "stopped")
                if job.state == pb.JOB_STATE_SUCCEEDED:
                    results[step] = outcome_of(job)
    to_buy = (step for step in plan.graph if step.action == "synthesize" and step not in results)
    return {
        "work": [{"step": step.action, "name": step.name, "state": state} for step, state in states.items()],
        "teacher": next((_estimate(client, step, results) for step in to_buy), None),
        "file_faults": list(faults.values()),
        "recipe": {"flow": plan.flow, **options.to_settings(plan.recipe)},
    }


def _fault(name: str) -> str | None:
    try:
        check_source(name)
    except (InvalidInput, NotFound) as error:
        return str(error)
    return None


def _estimate(client: Client, step: Step, results: Results) -> dict[str, Any]:
    """Until its sources are cleaned, the estimate is for the first column of their files."""
    teacher = options.build(SynthesisOptions, step.template.options)
    if all(each in results for each in step.needs):
        if step.files and _fault(step.files[0]):
            return {"estimate": None, "note": f"the cost is unknown without {Path(step.files[0]).name}"}
        sources = results[step.needs[0]].corpus if step.needs else next(iter(step.files), None)
        return {"estimate": client.estimate_synthesis(sources, teacher), "note": ""}
    files, rules = step.needs[0].files, step.needs[0].template.options
    if _fault(files[0]):
        return {"estimate": None, "note": f"the cost is unknown without {Path(files[0]).name}"}
    teacher.read.CopyFrom(rules.read)
    teacher.read.columns[:] = rules.read.columns[:1] or ["1"]
    others = f", and without {len(files) - 1} more files" if files[1:] else ""
    note = f"this is for {Path(files[0]).name} before cleaning{others}"
    return {"estimate": client.estimate_synthesis(files[0], teacher), "note": note}
