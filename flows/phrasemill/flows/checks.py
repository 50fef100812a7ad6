"""What can be found wrong with a run before it starts."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from phrasemill.client import Client, own_files
from phrasemill.client.artifacts import check_source
from phrasemill.client.model_folders import check_model_destination
from phrasemill.core import outputs
from phrasemill.core.errors import InvalidInput
from phrasemill.flows import promotion, recurring, report, traffic
from phrasemill.flows.recipe import R, Recipe, complete, file_lists
from phrasemill.flows.study.recipe import plan_of
from phrasemill.v1.recipes_pb2 import ParaphraseRecipe, QueryRecipe
from phrasemill.v1.scoring_pb2 import ScoreOptions
from phrasemill.v1.studies_pb2 import StudyRecipe

REJECTED = "rejected"
"""The folder in `out` for the report of a model that missed a threshold."""
_OUTPUTS = ("queries.txt", traffic.FILE, "paraphrases.tsv", "report.html", "report.json", "tables.md")


def prepared(client: Client, cls: type[R], values: Mapping[str, Any], out: Path) -> R:
    """The recipe that a flow was given: completed, with its patterns matched, and checked."""
    recipe = recurring.expanded(complete(cls, values), out)
    check(client, recipe, out)
    return recipe


def check(client: Client, recipe: Recipe, out: Path) -> None:
    outputs.check_destination(out, folder=True)
    if isinstance(recipe, QueryRecipe):
        if recipe.generation.public and not recipe.privacy.public:
            problem = "generation.public would turn off half of the privacy rules; use --public"
            raise InvalidInput(problem, "INVALID_OPTION")
    elif recipe.teacher.base_url:  # Prefect stores the recipe, so an address with a key in it must not get there.
        client.check_teacher_address(recipe.teacher.base_url)
    written = {file.resolve() for file in [*(out / name for name in _OUTPUTS), *report.files_beside(out)]}
    for name in (name for files in file_lists(recipe) for name in files):
        check_source(name)
        if Path(name).resolve() in written:
            raise InvalidInput(f"the run would write over its input {name}; choose another --out", "BAD_OUTPUT")
    if isinstance(recipe, ParaphraseRecipe):
        check_model_destination(out / "model", "paraphrase")
    for path in written:
        outputs.check_destination(path)
    check_replaceable(client, out, [*_results(recipe), *report.FILES])
    if not isinstance(recipe, StudyRecipe) and recipe.promotion.ListFields():
        check_replaceable(client, out / REJECTED, report.FILES)
    client.check_evaluation_store()
    for service, address in client.addresses.items():
        if address and (service != "synthesis" or (not isinstance(recipe, QueryRecipe) and recipe.HasField("teacher"))):
            client.jobs(service, limit=1)  # It needs the server, and a token that the server takes.
    if isinstance(recipe, StudyRecipe):
        plan = plan_of(recipe)
        outputs.check_destination(out / plan.folder, folder=True)
        for chosen in plan.first_stages:
            client.check_training(chosen, plan.task)
        if recipe.HasField("paraphrase"):
            _check_scoring(client, recipe.paraphrase.scoring)
        return
    if isinstance(recipe, QueryRecipe):
        client.check_training(recipe.training, "queries", recipe.privacy)
    else:
        client.check_training(recipe.training, "paraphrase")
        _check_scoring(client, recipe.scoring)
    promotion.check(client, recipe)


def check_replaceable(client: Client, out: Path, names: Iterable[str]) -> None:
    """Refuse to write files of these names over any in `out` that no earlier run wrote."""
    own_files.check_replaceable(client, sorted({out / name for name in names} - report.files_of_last_run(out)))


def _results(recipe: Recipe) -> list[str]:
    if isinstance(recipe, QueryRecipe):
        return ["queries.txt", *([traffic.FILE] if recipe.HasField("traffic") else [])]
    return ["tables.md" if isinstance(recipe, StudyRecipe) else "paraphrases.tsv"]


def _check_scoring(client: Client, chosen: ScoreOptions) -> None:
    """Only the service knows its metrics and tokenizers. A copy of the source needs no sentence encoder."""
    client.score(["a"], ["a"], sources=["a"], options=chosen, confidence=False)
