"""Prints options.md, from the comments and rules in the .proto files."""

import subprocess
import sys
from pathlib import Path

from google.protobuf import descriptor_pb2

from phrasemill.v1 import options_pb2

ROOT = Path(__file__).parent.parent
SECTIONS = {
    "Recipes": ["QueryRecipe", "ParaphraseRecipe", "Stage", "Promotion", "Traffic", "TrafficFiles", "Catalog"],
    "Studies": [
        *("StudyRecipe", "QueryStudy", "QueryModel", "Variant"),
        *("ParaphraseStudy", "EarlyStage", "Domain", "TestSet", "ParaphraseModel", "StageChange"),
    ],
    "Cleaning": ["QueryCleaningOptions", "PairCleaningOptions", "ReadOptions", "SplitOptions"],
    "Synthesis": ["SynthesisOptions"],
    "Training": ["TrainingOptions", "Shape"],
    "Privacy": ["PrivacyOptions", "PersonalDataOptions", "AuditOptions"],
    "Generation": ["QueryOptions", "ParaphraseOptions", "ExportOptions"],
    "Evaluation": [
        "ScoreOptions",
        "BleuOptions",
        "ChrfOptions",
        "TerOptions",
        "RougeOptions",
        "BertScoreOptions",
        "AssessOptions",
    ],
}
INTRODUCTION = """# Options

Set any of these with `--set NAME=VALUE`, in a recipe, or in the client's `options`. A dot reaches into a nested
option, as in `--set shape.layers=2`, and a list is written with commas. Unknown names are refused.
`make proto` writes this page from the `.proto` files."""


def messages():
    """Each message by name, with its fields' comments."""
    protoc = [
        ROOT / ".venv/protoc/bin/python",
        "-m",
        "grpc_tools.protoc",
        "-I.",
        "--include_source_info",
        "-o/dev/stdout",
    ]
    sources = sorted(path.relative_to(ROOT / "proto") for path in ROOT.glob("proto/**/*.proto"))
    for file in descriptor_pb2.FileDescriptorSet.FromString(
        subprocess.check_output(protoc + sources, cwd=ROOT / "proto")
    ).file:
        comments = {
            tuple(place.path): " ".join(place.leading_comments.split()) for place in file.source_code_info.location
        }
        for index, message in enumerate(file.message_type):
            yield message.name, [(field, comments[4, index, 2, number]) for number, field in enumerate(message.field)]


def values(field):
    rule, kind = field.options.Extensions[options_pb2.option], field.type_name.rpartition(".")[2]
    low, high = (f"{getattr(rule, end):,.10g}" if rule.HasField(end) else None for end in ("min", "max"))
    if kind.endswith("Entry"):
        return "NAME: a number", ""
    if kind:
        text = f"[{kind}](#{kind.lower()})"
    elif rule.choices:
        text = ", ".join(rule.choices)
    elif low or high:
        text = f"{low} to {high}" if low and high else f"{low} or more" if low else f"up to {high}"
    else:
        text = {field.TYPE_BOOL: "true, false", field.TYPE_STRING: "text"}.get(field.type, "a number")
    return f"list: {text}" if field.label == field.LABEL_REPEATED else text, rule.default or "required" * rule.required


def main():
    found = dict(messages())
    lines = [INTRODUCTION]
    for section, names in SECTIONS.items():
        lines.append(f"\n## {section}")
        for name in names:
            lines += [f"\n### {name}\n", "| Option | Values | Default | Meaning |", "|---|---|---|---|"]
            for field, comment in found[name]:
                lines.append("| " + " | ".join([f"`{field.name}`", *values(field), comment.replace("|", "\\|")]) + " |")
    sys.stdout.write("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
