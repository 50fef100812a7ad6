"""Gathers the part of Phrasemill's source that callers need.

pip does not count who owns a file, so two distributions that shared one would break each other on removal. This one
keeps its copy of the `phrasemill` namespace in a folder of its own, which a `.pth` file puts at the end of the import
path. Where the full distribution is installed too, that one comes first.
"""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PARTS = ["proto/phrasemill", "shared/phrasemill", "services/phrasemill/evaluation", "flows/phrasemill"]


class Sources(BuildHookInterface):
    def initialize(self, version, build_data):
        here = Path(self.root)
        root = here if (here / "PKG-INFO").exists() else here.parents[1]  # An unpacked sdist has the parts inside.
        for part in PARTS:
            in_wheel = f"phrasemill_client/{part.partition('/')[2]}"
            build_data["force_include"][str(root / part)] = in_wheel if self.target_name == "wheel" else part
