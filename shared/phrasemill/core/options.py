"""Options are proto fields. This fills in their defaults, checks them, and parses what users type into them."""

import difflib
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar, cast

from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from phrasemill.core.errors import InvalidInput
from phrasemill.v1 import options_pb2

M = TypeVar("M", bound=Message)

Options: TypeAlias = M | Mapping[str, Any] | None
"""How callers may give options: the message, or its fields by name. A dotted name reaches into a nested message."""

SMALL_BYTES = 512
"""Results that are computed from options are cached only for options of up to this size."""
WITHHELD = "<withheld>"
"""What a manifest or a report has in place of a sensitive option's text or items."""
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def build(cls: type[M], options: Options[M] = None, settings: Iterable[str] = ()) -> M:
    """A new message from `options`, then from `KEY=VALUE` settings. Unknown keys are refused."""
    message = cls()
    if isinstance(options, Message):
        message.CopyFrom(options)
    else:
        update(message, options or {})
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InvalidInput(f"--set takes KEY=VALUE, not {setting!r}", "INVALID_OPTION")
        update(message, {key.strip(): value})
    return message


def partition(settings: Iterable[str], names: Iterable[str]) -> tuple[list[str], list[str]]:
    """The `KEY=VALUE` settings whose key is one of the named fields or lies within one, and the others."""
    names, found, others = set(names), list[str](), list[str]()
    for setting in settings:
        field = setting.partition("=")[0].partition(".")[0].strip().replace("-", "_")
        (found if field in names else others).append(setting)
    return found, others


def update(message: Message, values: Mapping[str, Any], prefix: str = "") -> None:
    """Set the named fields. A value of None leaves its field as it is."""
    for key, value in values.items():
        name, _, rest = str(key).partition(".")
        field = _field(message, name, prefix)
        if value is not None:
            _assign(message, field, {rest: value} if rest else value, prefix + field.name)


def resolve(message: M, prefix: str = "", *, defaults: bool = True) -> M:
    """Fill in the defaults of `message`, in place, and check its values.

    A nested message gets its defaults too, unless it is `optional`, or in a oneof, and unset.
    """
    for field, rule in _ruled_fields(message.DESCRIPTOR):
        path = prefix + field.name
        if defaults and rule.HasField("default") and not _is_set(message, field):
            _assign(message, field, rule.default, path)
        if rule.required and not (_is_set(message, field) and getattr(message, field.name) != ""):
            raise InvalidInput(f"{path} is required", "INVALID_OPTION")
        if field.message_type is None:
            for value in _values(message, field):
                _check(value, rule, path)
        elif _ruled_fields(field.message_type):
            always = not field.is_repeated and field.containing_oneof is None
            for child in [getattr(message, field.name)] if always else _values(message, field):
                below = "" if path == "options" else path + "."  # Users name a request's options without it.
                if (
                    rule.deferred
                    or not defaults
                    or field.is_repeated
                    or len(given := child.SerializeToString()) > SMALL_BYTES
                ):
                    resolve(child, below, defaults=defaults and not rule.deferred)
                elif (filled := _resolved(cast(Any, type(child)), given, below)) is not None:
                    child.CopyFrom(filled)
    return message


@functools.lru_cache(1024)
def _resolved(cls: type[Message], given: bytes, prefix: str) -> Message | None:
    """The options with their defaults, or None if they had them all. Cached, as it is most of a small call's time."""
    filled = resolve(cls.FromString(given), prefix)
    return None if filled.SerializeToString() == given else filled


def without_operational(message: M) -> M:
    """A copy without the options that change only how a job runs."""
    copy = build(type(message), message)
    for owner, field in _marked_fields(copy, "operational"):
        owner.ClearField(field.name)
    return copy


def only_operational(message: M) -> M:
    """A copy with only the options that change how a job runs, and not its result."""
    copy = build(type(message), message)
    for field, _ in without_operational(message).ListFields():
        copy.ClearField(field.name)
    return copy


def shareable(message: M) -> M:
    """A copy with `WITHHELD` in place of each sensitive option's text or items."""
    copy = build(type(message), message)
    for owner, field in _marked_fields(copy, "sensitive"):
        if _is_set(owner, field):
            _assign(owner, field, [WITHHELD] if field.is_repeated else WITHHELD, field.name)
    return copy


def choices(cls: type[Message], field: str) -> list[str]:
    """The strings that a field accepts, in the contract's order."""
    return list(_rule(cast(Any, cls.DESCRIPTOR.fields_by_name[field])).choices)


def to_dict(message: Message) -> dict[str, Any]:
    """The fields by their proto names, for JSON. Unlike in proto3's JSON, 64-bit integers stay numbers."""
    if message.DESCRIPTOR.file.package == "google.protobuf":
        return json_format.MessageToDict(message)
    return {
        field.name: _plain_field(getattr(message, field.name), field, to_dict)
        for field in message.DESCRIPTOR.fields
        if not field.has_presence or message.HasField(field.name)
    }


def to_settings(message: Message) -> dict[str, Any]:
    """Only the fields that are set, as `build` takes them."""
    return {field.name: _plain_field(value, field, to_settings) for field, value in message.ListFields()}


def _plain_field(value: Any, field: Any, nested: Callable[[Message], Any]) -> Any:
    if _is_map(field):
        return {key: _plain(value[key], field.message_type.fields_by_name["value"], nested) for key in sorted(value)}
    return [_plain(item, field, nested) for item in value] if field.is_repeated else _plain(value, field, nested)


def _plain(value: Any, field: Any, nested: Callable[[Message], Any]) -> Any:
    if field.enum_type is not None:
        return field.enum_type.values_by_number[value].name
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return nested(value) if isinstance(value, Message) else value


def _marked_fields(message: Message, mark: str) -> Iterator[tuple[Message, FieldDescriptor]]:
    """The fields at any depth whose rule has the flag `mark`, each with the message that holds it."""
    for field, rule in _ruled_fields(message.DESCRIPTOR):
        if getattr(rule, mark):
            yield message, field
        elif field.message_type is not None:
            for child in _values(message, field):
                yield from _marked_fields(child, mark)


@functools.cache
def _ruled_fields(descriptor: Descriptor) -> list[tuple[FieldDescriptor, options_pb2.Option]]:
    """The fields with a rule on or below them, so that bulk data such as a request's segments is never walked."""
    if descriptor.file.package != options_pb2.DESCRIPTOR.package:
        return []
    extension = cast(Any, options_pb2.option)
    return [
        (field, _rule(field))
        for field in descriptor.fields
        if not _is_map(field)
        and (field.GetOptions().HasExtension(extension) or (field.message_type and _ruled_fields(field.message_type)))
    ]


def _rule(field: FieldDescriptor) -> options_pb2.Option:
    return cast(options_pb2.Option, field.GetOptions().Extensions[cast(Any, options_pb2.option)])


def _is_map(field: FieldDescriptor) -> bool:
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def _is_set(message: Message, field: FieldDescriptor) -> bool:
    return message.HasField(field.name) if field.has_presence else bool(getattr(message, field.name))


def _values(message: Message, field: FieldDescriptor) -> Iterator[Any]:
    if field.is_repeated:
        yield from getattr(message, field.name)
    elif _is_set(message, field):
        yield getattr(message, field.name)


def _field(message: Message, name: str, prefix: str) -> FieldDescriptor:
    fields = message.DESCRIPTOR.fields_by_name
    if field := fields.get(name.replace("-", "_")):
        return cast(FieldDescriptor, field)
    close = difflib.get_close_matches(name, list(fields), n=1)
    hint = f"did you mean {prefix}{close[0]}?" if close else f"the options here are {', '.join(fields)}"
    raise InvalidInput(f"unknown option {prefix + name!r}; {hint}", "UNKNOWN_OPTION")


def _assign(message: Message, field: FieldDescriptor, value: Any, path: str) -> None:
    target = getattr(message, field.name)
    try:
        if _is_map(field):
            entry = cast(Descriptor, field.message_type).fields_by_name["value"]
            target.update({key: _scalar(item, entry) for key, item in value.items()})
        elif field.is_repeated:
            if isinstance(value, str) and value and _rule(field).verbatim:
                value = [*target, value]
            elif isinstance(value, str):
                value = [item.strip() for item in value.split(",") if item.strip()]
            del target[:]
            for item in value:
                if field.message_type is None:
                    target.append(_scalar(item, field))
                else:
                    _merge(target.add(), item, path)
        elif field.message_type is not None:
            _merge(target, value, path)
        else:
            setattr(message, field.name, _scalar(value, field))
    except (TypeError, ValueError, KeyError, AttributeError, OverflowError):
        raise InvalidInput(f"{path} takes {_expected(field)}, not {value!r}", "INVALID_OPTION") from None


def _merge(target: Message, value: Any, path: str) -> None:
    target.SetInParent()
    if isinstance(value, Message):
        target.MergeFrom(value)
    else:
        update(target, value, path + ".")


def _scalar(value: Any, field: FieldDescriptor) -> Any:
    if isinstance(value, Mapping | list):
        raise TypeError
    if field.cpp_type == field.CPPTYPE_STRING:
        return value if isinstance(value, bytes) else str(value)
    if field.cpp_type == field.CPPTYPE_BOOL:
        return _BOOLEANS[str(value).lower()]
    if field.cpp_type in (field.CPPTYPE_DOUBLE, field.CPPTYPE_FLOAT):
        return float(str(value))
    return int(str(value))


def _expected(field: FieldDescriptor) -> str:
    one = {
        field.CPPTYPE_STRING: "text",
        field.CPPTYPE_BOOL: "true or false",
        field.CPPTYPE_DOUBLE: "a number",
        field.CPPTYPE_FLOAT: "a number",
        field.CPPTYPE_MESSAGE: "named options",
    }.get(field.cpp_type, "a whole number")
    return f"a list, each item {one}" if field.is_repeated and not _is_map(field) else one


def _check(value: Any, rule: options_pb2.Option, path: str) -> None:
    if rule.choices and value not in rule.choices:
        problem = f"one of {', '.join(rule.choices)}"
    elif isinstance(value, float) and not math.isfinite(value):
        problem = "a finite number"
    elif rule.HasField("min") and value < rule.min:
        problem = f"at least {rule.min:,.10g}"
    elif rule.HasField("max") and value > rule.max:
        problem = f"at most {rule.max:,.10g}"
    else:
        return
    raise InvalidInput(f"{path} must be {problem}, not {value!r}", "INVALID_OPTION")
