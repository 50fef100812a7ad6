"""Recipes: YAML that is parsed into the contract's own messages, over the defaults of its flow."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, MutableSequence
from pathlib import Path
from typing import Any, TypeVar

import yaml

from phrasemill.client.models import is_stored_or_local
from phrasemill.core import options, store
from phrasemill.core.errors import InvalidInput
from phrasemill.core.lines import read_lines
from phrasemill.flows.study import recipe as studies
from phrasemill.v1.recipes_pb2 import ParaphraseRecipe, QueryRecipe
from phrasemill.v1.studies_pb2 import StudyRecipe

Run = QueryRecipe | ParaphraseRecipe
Recipe = Run | StudyRecipe
R = TypeVar("R", bound=Recipe)
FLOWS: dict[str, type[Recipe]] = {"queries": QueryRecipe, "paraphrase": ParaphraseRecipe, "study": StudyRecipe}
_BUILT_IN = Path(__file__).parent / "recipes"
_MAX_BYTES = 2**20


def load(name: str, values: Mapping[str, Any] | None = None, settings: Iterable[str] = ()) -> Recipe:
    """A built-in recipe or a YAML file, changed by `values` and then by `KEY=VALUE` settings, and checked."""
    built_in = sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))
    path = _BUILT_IN / f"{name}.yaml" if name in built_in else Path(name)
    if not path.is_file():
        raise InvalidInput(f"there is no recipe {name!r}; name a YAML file, or one of {', '.join(built_in)}")
    flow, written = _read(path)
    recipe = options.build(FLOWS[flow], written)
    settings = [_placed(setting, recipe) for setting in settings]
    if isinstance(recipe, StudyRecipe):
        values = studies.from_flags(recipe, values or {})
        studies.adapt(recipe, options.build(StudyRecipe, values, settings))
        if name in built_in and not recipe.data and any(file_lists(recipe)):
            raise InvalidInput(f"{name} needs --data DIR, the folder of its data files", "INVALID_OPTION")
    else:
        _adapt(recipe, options.build(type(recipe), values, settings))
    _anchor_paths(recipe, path.parent)
    options.update(recipe, values or {})
    recipe = options.build(FLOWS[flow], recipe, settings)
    if isinstance(recipe, StudyRecipe):
        recipe.ClearField("data")  # The files that flags name start from the working folder.
    return complete(FLOWS[flow], options.to_settings(recipe))


def complete(cls: type[R], values: Mapping[str, Any]) -> R:
    """`values` over the defaults of their flow, checked. Completing a recipe again changes nothing."""
    flow = next(name for name, each in FLOWS.items() if each is cls)
    defaults = _read(_BUILT_IN / f"{flow}.yaml")[1]
    recipe = options.build(cls, studies.section_for(values, defaults) if cls is StudyRecipe else defaults)
    options.update(recipe, {name: value for name, value in values.items() if (name, value) != ("flow", flow)})
    _anchor_paths(recipe, Path.cwd())
    _spread_seed(recipe)
    if isinstance(recipe, QueryRecipe) and recipe.cleaning.HasField("personal"):  # Every step must keep to them.
        recipe.privacy.personal.MergeFrom(recipe.cleaning.personal)
        recipe.cleaning.ClearField("personal")
    if isinstance(recipe, QueryRecipe) and (only := recipe.cleaning.read.only):  # Its report may hold no path.
        only[:] = [Path(name).name for name in only]
    for field, flag in [("input", "--input"), ("train", "--train"), ("test", "--test")]:
        if not getattr(recipe, field, True):
            raise InvalidInput(f"the {flow} flow needs {flag} FILE, or `{field}` in its recipe", "INVALID_OPTION")
    resolved = options.resolve(options.build(cls, recipe))
    if isinstance(resolved, StudyRecipe):
        studies.check(resolved)
    return recipe


def file_lists(recipe: Recipe) -> Iterator[MutableSequence[str]]:
    if isinstance(recipe, QueryRecipe):
        yield recipe.input
    elif isinstance(recipe, StudyRecipe):
        yield from studies.file_lists(recipe)
    else:
        yield from (recipe.train, recipe.test, recipe.dev, *(stage.files for stage in recipe.pretrain))


def _placed(setting: str, recipe: Recipe) -> str:
    """Cleaning's errors spell its options as `clean` takes them, so `read.columns` is `cleaning.read.columns`."""
    if isinstance(recipe, StudyRecipe):
        section = "queries" if recipe.HasField("queries") else "paraphrase"
        path, cleaning = f"{section}.cleaning", getattr(recipe, section).cleaning
    else:
        path, cleaning = "cleaning", recipe.cleaning
    only_cleanings = set(cleaning.DESCRIPTOR.fields_by_name).difference(recipe.DESCRIPTOR.fields_by_name)
    return f"{path}.{setting.lstrip()}" if options.partition([setting], only_cleanings)[0] else setting


def _adapt(recipe: Run, changes: Run) -> None:
    """Take out of a recipe, as it was written, whatever would outweigh the changes that flags are about to make."""
    if changes.HasField("seed"):
        for step in _seeded(recipe):
            step.ClearField("seed")
    stages = [stage.training for stage in recipe.pretrain] if isinstance(recipe, ParaphraseRecipe) else []
    if changes.training.HasField("steps") or changes.training.HasField("epochs"):
        for training in (recipe.training, *stages):
            training.ClearField("steps")
            training.ClearField("epochs")
    if isinstance(recipe, QueryRecipe) and isinstance(changes, QueryRecipe) and recipe.input and changes.input:
        for section in (recipe.privacy, recipe.cleaning, recipe.generation):
            section.ClearField("public")  # It spoke of the recipe's own log.


def _read(path: Path) -> tuple[str, dict[str, Any]]:
    if path.stat().st_size > _MAX_BYTES:
        raise InvalidInput(f"{path} is over 1 MiB, so it is not a recipe; give data files with --input or --train")
    text = "\n".join(read_lines(path))
    try:
        values = yaml.load(text, _RecipeLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", "a stray character")
        pasted = "; use plain spaces in place of tabs and no-break spaces" * any(each in text for each in "\t\xa0")
        raise InvalidInput(f"{where}: not valid YAML ({problem}){pasted}") from None
    if not isinstance(values, dict) or "flow" not in values:
        raise InvalidInput(f"{path} is not a recipe; it needs the line `flow: queries`, `paraphrase` or `study`")
    if (flow := str(values.pop("flow"))) not in FLOWS:
        raise InvalidInput(f"{path}: flow must be one of {', '.join(FLOWS)}, not {flow[:40]!r}", "INVALID_OPTION")
    return flow, values


class _RecipeLoader(yaml.SafeLoader):
    """Leaves scalars as typed, since each field knows its type: `prefix: no` is text. Refuses a repeated key."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is there twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def _anchor_paths(recipe: Recipe, folder: Path) -> None:
    """Paths become absolute, so that the recipe means the same wherever it runs."""

    def anchored(name: str, folder: Path = folder) -> str:
        path = folder / Path(name).expanduser()
        if glob.escape(name) != name and not path.exists():  # A pattern, to which its folder's brackets are text.
            path = glob.escape(str(folder.absolute())) / Path(name).expanduser()
        return name if store.is_artifact_id(name) and not path.exists() else os.path.normpath(path.absolute())

    data, trainings = folder, [recipe.training]
    if isinstance(recipe, StudyRecipe):
        data, trainings = folder / Path(recipe.data).expanduser(), studies.trainings(recipe)
        recipe.ClearField("data")
    for files in file_lists(recipe):
        files[:] = [anchored(name, data) for name in files]
    for training in trainings:
        if is_stored_or_local(model := training.model) or ("/" in model and Path(anchored(model)).is_dir()):
            training.model = anchored(model)


def _spread_seed(recipe: Recipe) -> None:
    if isinstance(recipe, StudyRecipe) or not recipe.HasField("seed"):
        return
    for step in _seeded(recipe):
        if not step.HasField("seed"):
            step.seed = recipe.seed


def _seeded(recipe: Run) -> list[Any]:
    steps = [recipe.cleaning.split, recipe.training]
    if isinstance(recipe, QueryRecipe):
        return [*steps, recipe.generation, recipe.assessment]
    return [*steps, recipe.scoring, recipe.teacher] if recipe.HasField("teacher") else [*steps, recipe.scoring]
