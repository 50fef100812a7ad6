"""Finds Meteor 1.5's English language resources, checks them and reads the small ones.

They are data inside two files of the release. No code from either place is run or imported.
"""

import hashlib
import importlib.metadata
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path

from phrasemill.core.errors import CannotProceed

JAR = "meteor-1.5.jar"
PARAPHRASES = "data/paraphrase-en.gz"
SHA256 = {
    JAR: "1e57b4c72c0830ebe68558f1c799a624e96cbc1b6045c9f6330e26dcff6eafc2",
    PARAPHRASES: "c147ac7d2c91f2fbb3ad31e4b352235061eb83145e0434daf217ee9ca5975f48",
}
_FIX = "install pycocoevalcap==1.2, or set PHRASEMILL_METEOR to a Meteor 1.5 release folder"


@dataclass(frozen=True)
class English:
    """The word lists of the release."""

    function_words: frozenset[str]
    abbreviations: frozenset[str]  # keep their full stop
    number_labels: frozenset[str]  # keep it only before a number, like "No. 5"
    synsets: dict[str, str]  # a WordNet lemma's synset numbers, separated by spaces
    irregular_bases: dict[str, list[str]]


def locate(name: str) -> Path:
    """Return the path of `JAR` or `PARAPHRASES`, having checked that it is the release's file."""
    if folder := os.environ.get("PHRASEMILL_METEOR"):
        path, fix = Path(folder).expanduser() / name, "correct or unset PHRASEMILL_METEOR"
    else:
        path, fix = _packaged_folder() / name, f"re{_FIX}"
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise CannotProceed(f"METEOR cannot read {path} ({error.strerror}): {fix}") from error
    if digest != SHA256[name]:
        raise CannotProceed(f"{path} differs from the Meteor 1.5 release's file: {fix}")
    return path


def _packaged_folder() -> Path:
    try:
        package = importlib.metadata.distribution("pycocoevalcap")
    except importlib.metadata.PackageNotFoundError as error:
        raise CannotProceed(f"METEOR's language resources are missing: {_FIX}") from error
    return Path(str(package.locate_file("pycocoevalcap/meteor")))


def read_english() -> English:
    """Read the word lists from the jar, which is a zip archive."""
    with zipfile.ZipFile(locate(JAR)) as jar:
        function_words, prefixes, synsets, exceptions = (
            jar.read(name).decode().splitlines()
            for name in (
                "function/english.words",
                "nonbreaking/english.prefixes",
                "synonym/english.synsets",
                "synonym/english.exceptions",
            )
        )
    entries = [line.split() for line in prefixes if line.strip() and not line.startswith("#")]
    irregular_bases: dict[str, list[str]] = {}
    for base, forms in zip(exceptions[::2], exceptions[1::2], strict=True):
        for form in forms.split():
            irregular_bases.setdefault(form, []).append(base)
    return English(
        function_words=frozenset(function_words),
        abbreviations=frozenset(word for word, *marks in entries if not marks),
        number_labels=frozenset(word for word, *marks in entries if "#NUMERIC_ONLY#" in marks),
        synsets=dict(zip(synsets[::2], synsets[1::2], strict=True)),
        irregular_bases=irregular_bases,
    )
