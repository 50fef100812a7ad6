"""Loads a recipe: parses its YAML into protobuf messages, over its flow's defaults, and applies `--set`."""

from collections.abc import Iterable, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

import yaml

from phrasemill.core import options
from phrasemill.core.errors import InvalidInput
from phrasemill.core.lines import read_lines
from phrasemill.flows.recipes.paraphrase_flow import ParaphraseFlow
from phrasemill.flows.recipes.paraphrase_study import ParaphraseStudy
from phrasemill.flows.recipes.plan import Plan, Recipe, invalid
from phrasemill.flows.recipes.query_flow import QueryFlow
from phrasemill.flows.recipes.query_study import QueryStudy
from phrasemill.flows.recipes.study import section_defaults
from phrasemill.v1.recipes_pb2 import ParaphraseRecipe, QueryRecipe
from phrasemill.v1.studies_pb2 import StudyRecipe

FLOWS: dict[str, type[Recipe]] = {"queries": QueryRecipe, "paraphrase": ParaphraseRecipe, "study": StudyRecipe}
_BUILT_IN = Path(__file__).parent
_MAX_BYTES = 2**20


def load(name: str, values: Mapping[str, Any] | None = None, settings: Iterable[str] = ()) -> Plan[Any]:
    """A built-in recipe or a YAML file, changed by `values` and then by `KEY=VALUE` settings, and checked."""
    built_in = sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))
    path = _BUILT_IN / f"{name}.yaml" if name in built_in else Path(name)
    if not path.is_file():
        raise InvalidInput(f"there is no recipe {name!r}; name a YAML file, or one of {', '.join(built_in)}")
    flow, written = _read(path)
    plan = _plan(flow, written)
    values, settings = plan.place_flags(values or {}), [_placed(setting, plan) for setting in settings]
    plan.make_way_for(options.build(FLOWS[flow], values, settings))
    if name in built_in and flow == "study" and not plan.recipe.data and any(plan.file_lists()):
        raise invalid(f"{name} needs --data DIR, the folder of its data files")
    plan.anchor_paths(path.parent)
    options.update(plan.recipe, values)
    changed = options.to_settings(options.build(FLOWS[flow], plan.recipe, settings))
    changed.pop("data", None)  # The files that flags name start from the working folder.
    return complete(flow, changed)


def complete(flow: str, values: Mapping[str, Any]) -> Plan[Any]:
    """`values` over the defaults of their flow, checked. Completing a recipe again changes nothing."""
    defaults = _read(_BUILT_IN / f"{flow}.yaml")[1]
    plan = _plan(flow, section_defaults(values, defaults) if flow == "study" else defaults)
    options.update(plan.recipe, {name: value for name, value in values.items() if (name, value) != ("flow", flow)})
    plan.anchor_paths(Path.cwd())
    plan.complete()
    return plan


def _plan(flow: str, values: Mapping[str, Any]) -> Plan[Any]:
    """The class for this kind of recipe, around its message."""
    if flow == "study":
        recipe = options.build(StudyRecipe, values)
        return QueryStudy(recipe) if recipe.HasField("queries") else ParaphraseStudy(recipe)
    if flow == "queries":
        return QueryFlow(options.build(QueryRecipe, values))
    return ParaphraseFlow(options.build(ParaphraseRecipe, values))


def _placed(setting: str, plan: Plan[Any]) -> str:
    """Move a cleaning option to its place in the recipe, so that `read.columns`, as errors spell it, works too."""
    cleaning = attrgetter(plan.cleaning_path)(plan.recipe)
    only_cleanings = set(cleaning.DESCRIPTOR.fields_by_name).difference(plan.recipe.DESCRIPTOR.fields_by_name)
    return f"{plan.cleaning_path}.{setting.lstrip()}" if options.partition([setting], only_cleanings)[0] else setting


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
