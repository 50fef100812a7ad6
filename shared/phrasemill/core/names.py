"""Stores the names of models, such as `queries@current`, each of which points to an artifact.

Each change is a new record, `names/NAME/VERSION.json`, which is written only if it does not exist. So a reader sees the
old model or the new one, two writers cannot lose each other's change, and the history is kept.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from google.protobuf import json_format

from phrasemill.core.errors import CannotProceed, Damaged, InvalidInput, NotFound, check_version
from phrasemill.core.store import Store
from phrasemill.v1.artifacts_pb2 import Name

FORMAT_VERSION = 1
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}@[a-z0-9][a-z0-9._-]{0,63}")
_RECORD = re.compile(rf"names/({_NAME.pattern})/([0-9]{{8}})\.json")


def is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None


def check_name(text: str) -> None:
    if not is_name(text):
        raise InvalidInput(
            f"{text[:80]!r} is not a name such as queries@current; use lower-case letters, digits, dots and hyphens on "
            "each side of one @",
            "BAD_NAME",
        )


def check_unnamed(artifact_id: str, names: Iterable[Name]) -> None:
    if held := [each.name for each in names if each.model == artifact_id]:
        fix = f"point the name elsewhere, or run `phrasemill data unname {held[0]}`"
        raise CannotProceed(f"{artifact_id} is in use as {held[0]}; {fix}", "MODEL_IS_NAMED")


class Names:
    def __init__(self, store: Store) -> None:
        self._store = store

    def resolve(self, model: str) -> str:
        """The id that a name points to. Anything but a name is returned as it is."""
        if not is_name(model):
            return model
        if not (version := self._newest_version(model)) or not (found := self._read(model, version).model):
            raise _unknown(model)
        return found

    def set(self, name: str, model: str) -> Name:
        return self._change(name, self._store.get(model, "model").id)

    def remove(self, name: str) -> None:
        check_name(name)
        with suppress(Damaged):
            self.resolve(name)
        self._change(name, "")

    def history(self, name: str) -> Iterator[Name]:
        """Newest first, without earlier records that are damaged."""
        if not (newest := self._newest_version(name)):
            raise _unknown(name)
        yield self._read(name, newest)
        for version in range(newest - 1, 0, -1):
            with suppress(Damaged):
                yield self._read(name, version)

    def __iter__(self) -> Iterator[Name]:
        records = (self._read(name, version) for name, version in self._versions("names").items())
        return (record for record in records if record.model)

    def _change(self, name: str, model: str) -> Name:
        while True:
            version, previous = self._newest_version(name), ""
            with suppress(Damaged):  # A new record mends it.
                last = self._read(name, version) if version else Name()
                if (previous := last.model) == model:
                    return last
            record = Name(name=name, version=version + 1, model=model, previous=previous, format_version=FORMAT_VERSION)
            record.create_time.GetCurrentTime()
            if self._create(record):
                return record

    def _newest_version(self, name: str) -> int:
        check_name(name)
        return self._versions(f"names/{name}").get(name, 0)

    def _versions(self, folder: str) -> dict[str, int]:
        """The newest version of each name below a folder."""
        root, bucket = self._store.root, self._store.bucket
        keys = bucket.under(folder) if bucket else (p.relative_to(root).as_posix() for p in (root / folder).rglob("*"))
        return {found[1]: int(found[2]) for key in sorted(keys) if (found := _RECORD.fullmatch(key))}

    def _read(self, name: str, version: int) -> Name:
        text = self._store.read_record(key := _key(name, version))
        record = Name()
        with suppress(json_format.Error, UnicodeError):
            record = json_format.Parse(text or b"", Name(), ignore_unknown_fields=True)
        check_version(name, record.format_version, FORMAT_VERSION)
        if (record.name, record.version) != (name, version):
            raise Damaged(f"{key} is damaged in the store; set the name again with `phrasemill data name {name} MODEL`")
        return record

    def _create(self, record: Name) -> bool:
        key = _key(record.name, record.version)
        content = json_format.MessageToJson(record, preserving_proto_field_name=True).encode()
        return self._store.create_record(key, content)


def _key(name: str, version: int) -> str:
    return f"names/{name}/{version:08}.json"


def _unknown(name: str) -> NotFound:
    return NotFound(f"no model has the name {name}; see `phrasemill data names`", "NO_SUCH_MODEL")
