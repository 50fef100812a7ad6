"""What a study's recipe needs beyond its fields' own rules, and the plan that follows from it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, MutableSequence
from pathlib import Path
from typing import Any

from phrasemill.core.errors import InvalidInput
from phrasemill.flows.study.chains import chains_of
from phrasemill.flows.study.paraphrases import ParaphrasePlan
from phrasemill.flows.study.plan import Plan, slug
from phrasemill.flows.study.queries import QueryPlan, variants
from phrasemill.v1.studies_pb2 import StudyRecipe
from phrasemill.v1.training_options_pb2 import TrainingOptions


def plan_of(recipe: StudyRecipe) -> Plan:
    return QueryPlan(recipe) if recipe.HasField("queries") else ParaphrasePlan(recipe)


def section_for(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults for the one kind of study that `values` describe."""
    named = {key.partition(".")[0] for key in values}
    if len(section := {kind: each for kind, each in defaults.items() if kind in named}) != 1:
        raise _invalid("a study has either a `queries` or a `paraphrase` section; give it one of them")
    return {"seeds": [0], **section}


def from_flags(recipe: StudyRecipe, values: Mapping[str, Any]) -> dict[str, Any]:
    """The command's flags, by the names that they have in a study."""
    kind = "queries" if recipe.HasField("queries") else "paraphrase"
    unfit = {"train", "test", "dev", "pretrain", "privacy.epsilon"}
    if given := values.keys() & (unfit if kind == "queries" else unfit | {"input", "privacy.public"}):
        flag = min(given).removeprefix("privacy.")
        raise _invalid(f"this study takes no --{flag}; leave it out, or change a copy of the recipe")
    places = {
        "input": "queries.input",
        "privacy.public": "queries.public",
        "generation.count": f"{kind}.generation.count",
    }
    moved = {places.get(key, key): each for key, each in values.items()}
    if (seed := moved.pop("seed", None)) is not None:
        moved["seeds"] = [seed]
    return moved


def adapt(recipe: StudyRecipe, changes: StudyRecipe) -> None:
    """Prepare a recipe, as it was written, for the changes that flags are about to make."""
    if changes.data:
        recipe.data = str(Path(changes.data).expanduser().absolute())
    if changes.queries.input:
        recipe.queries.ClearField("public")  # It spoke of the recipe's own log.


def file_lists(recipe: StudyRecipe) -> Iterator[MutableSequence[str]]:
    lists = [recipe.queries.input, recipe.queries.words, *(stage.files for stage in recipe.paraphrase.pretrain)]
    for domain in recipe.paraphrase.domains:
        lists += [domain.train, domain.dev, *(test.files for test in domain.tests)]
    return filter(None, lists)  # To write to an empty one would bring its section into being.


def trainings(recipe: StudyRecipe) -> list[TrainingOptions]:
    """The options that may name a model."""
    holders = [recipe.queries, *recipe.queries.models, recipe.paraphrase, *recipe.paraphrase.models]
    return [each.training for each in holders if each.training.model]  # type: ignore[attr-defined]


def check(recipe: StudyRecipe) -> None:
    if recipe.training.HasField("model") or recipe.training.HasField("seed"):
        raise _invalid("a study takes its models from `models`, and its seeds from `seeds`; change them there")
    if recipe.HasField("queries") and not recipe.queries.public:
        raise _invalid("a study can repeat its log's queries; add --public if that is safe, or use `run queries`")
    _check_distinct("seeds", map(str, recipe.seeds))
    _check_distinct("rows", (name for model in recipe.queries.models for name, _ in variants(model)))
    study = recipe.paraphrase
    _check_distinct("models", (model.name for model in study.models))
    _check_distinct("test sets", (test.name for domain in study.domains for test in domain.tests))
    names = [*map(str, range(1, len(study.pretrain) + 1)), *(domain.name for domain in study.domains)]
    _check_distinct("stages", names)
    for number, stage in enumerate(study.pretrain, 1):
        if bool(stage.files) == bool(stage.rewrites) or stage.rewrites >= number:
            raise _invalid(f"stage {number} needs either `files`, or `rewrites` with the number of an earlier stage")
        if stage.rewrites and not (recipe.teacher.model or recipe.teacher.base_url):
            raise _invalid(f"an LLM writes stage {number}; name it with --teacher NAME or --base-url URL")
    if (rewritten := sum(bool(stage.rewrites) for stage in study.pretrain)) != recipe.HasField("teacher"):
        raise _invalid(
            f"a teacher writes one stage, but {rewritten} have `rewrites`; change `pretrain`, or drop the teacher"
        )
    for model in study.models:
        chains_of(study, model)
        if unknown := [change.stage for change in model.stages if change.stage not in names]:
            raise _invalid(f"{model.name} changes the stage {unknown[0]!r}, but the stages are {', '.join(names)}")


def _check_distinct(what: str, names: Iterable[str]) -> None:
    """Files are named after them, so case and punctuation do not count."""
    for name, times in Counter(map(slug, names)).items():
        if not 0 < len(name.encode()) <= 80:
            raise _invalid(f"the names of {what} must have 1 to 80 letters or digits")
        if times > 1:
            raise _invalid(f"{times} {what} are called {name!r}; make them differ")


def _invalid(message: str) -> InvalidInput:
    return InvalidInput(message, "INVALID_OPTION")
