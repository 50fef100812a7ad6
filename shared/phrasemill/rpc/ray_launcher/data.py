"""Maps the parts of a job over a cluster with Ray Data. Each result is saved, so that a new driver skips that part."""

import itertools
import json
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from phrasemill.core import errors, gpus, node_cache
from phrasemill.core.workspace import Workspace
from phrasemill.rpc.ray_launcher import nodes

Start = Callable[[Workspace], Callable[[Any], Any]]
"""Runs once in each worker, such as to load a model, and returns the function of a part. Both ends of that are JSON."""

_MOST_AT_ONCE = 256
_RESTARTS = 3


def map_parts(
    start: Start, parts: Iterable[Any], expected: int, gpu: bool, workspace: Workspace
) -> Generator[Any, None, None]:
    """The result of each part, in order. `parts` may be endless: closing the result stops the workers.

    The workers are given about `expected` parts at first, and then twice as many each time, as one dataset.
    """
    numbered, at_once = enumerate(parts), max(1, expected)
    (folder := workspace.folder / "parts").mkdir(exist_ok=True)
    while window := dict(itertools.islice(numbered, min(at_once, _MOST_AT_ONCE))):
        paths = {number: folder / f"{number}.json" for number in window}
        missing = {number: part for number, part in window.items() if not workspace.store.pull(paths[number])}
        with closing(_results(start, dict(missing), gpu, workspace.address)) as results:
            for number, path in paths.items():
                while number in missing:
                    finished, result = next(results)
                    _save(result, paths[finished], workspace)
                    del missing[finished]
                yield json.loads(path.read_bytes())
        at_once *= 2


def _save(result: str, path: Path, workspace: Workspace) -> None:
    (draft := path.with_name("draft")).write_text(result)
    workspace.store.push(draft.replace(path))


def _results(
    start: Start, parts: dict[int, Any], gpu: bool, address: list[str]
) -> Generator[tuple[int, str], None, None]:
    """Each part's number and result, as they finish. Ray Data runs a dead worker's part again."""
    import ray.data
    from ray.exceptions import RayError

    ray.data.DataContext.get_current().enable_progress_bars = False
    sizes = nodes.sizes("GPU" if gpu else "CPU")
    # A worker on CPUs takes a whole node, since a model's threads share one copy of its weights.
    resources = {"num_gpus": 1, "num_cpus": 0} if gpu else {"num_cpus": min(sizes, default=1)}
    present = sum(sizes) if gpu else sum(size // resources["num_cpus"] for size in sizes)
    pool = ray.data.ActorPoolStrategy(
        min_size=1,
        initial_size=max(1, min(present, len(parts))),
        max_size=len(parts),
        max_tasks_in_flight_per_actor=1,
    )
    rows = [{"number": number, "json": json.dumps(part)} for number, part in parts.items()]
    options: dict[str, Any] = {"compute": pool, "max_restarts": _RESTARTS, "max_task_retries": _RESTARTS, **resources}
    inputs = ray.data.from_items(rows, override_num_blocks=len(rows))
    dataset = inputs.map(_Worker, fn_constructor_args=[start, gpu, address], **options)
    try:
        for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            yield from _checked(batch.to_pylist())  # type: ignore[union-attr]
    except RayError as error:
        raise errors.Exhausted(
            f"Ray's workers keep dying ({type(error).__name__}), perhaps for want of memory; run it again to resume",
            "KILLED",
        ) from None


def _checked(rows: list[dict[str, Any]]) -> Iterator[tuple[int, str]]:
    for row in rows:
        if row["failed"]:
            raise errors.from_code(*json.loads(row["json"]))
        yield row["number"], row["json"]


class _Worker:
    """Returns an error as a result, since Ray would log its traceback, which can quote private text."""

    def __init__(self, start: Start, gpu: bool, address: list[str]) -> None:
        self._start, self._gpu, self._address = start, gpu, address
        self._work: Callable[[Any], Any] | None = None
        self._for_life = ExitStack()

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            self._work = self._work or self._started()
            return {"number": row["number"], "failed": False, "json": json.dumps(self._work(json.loads(row["json"])))}
        except Exception as raised:
            error = errors.explain(raised)
            return {"number": row["number"], "failed": True, "json": json.dumps([error.code, str(error), error.reason])}

    def _started(self) -> Callable[[Any], Any]:
        if self._gpu:
            gpus.reserved_device("cuda")
        else:
            gpus.hide()
        return self._start(Workspace(*self._for_life.enter_context(node_cache.opened(self._address))))
