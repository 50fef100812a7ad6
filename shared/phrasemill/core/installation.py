"""Tells whether `phrasemill` or the smaller `phrasemill-client` is installed, and how to get a missing module."""

EXTRAS = {
    "scoring": {"llvmlite", "numba", "numpy", "rapidfuzz", "regex", "sacrebleu"},
    "meteor": {"pycocoevalcap", "Stemmer"},
}
"""The modules that each extra of `phrasemill-client` brings."""
_INSTALL_ALL = "install the full phrasemill wheel"
_USE_A_SERVER = "or call a server: set PHRASEMILL_{}_ADDRESS"


def version() -> str:
    return _version_of("phrasemill") or _version_of("phrasemill-client") or "unknown"


def is_client_only() -> bool:
    return not _version_of("phrasemill") and bool(_version_of("phrasemill-client"))


def advice(module: str) -> str | None:
    """One line on how to get a module that could not be imported. None if it should have been there."""
    if not is_client_only():
        return None
    package, _, part = module.partition(".")
    if package == "phrasemill" and part in ("cleaning", "synthesis", "training", "generation"):
        fix = f"{_INSTALL_ALL}, {_USE_A_SERVER.format(part.upper())}"
        return f"phrasemill-client has no {part} service; {fix}"
    for extra, modules in EXTRAS.items():
        if package in modules:
            fix = f"install the phrasemill-client wheel with its extra [{extra}], {_USE_A_SERVER.format('EVALUATION')}"
            return f"evaluation in this process needs {package}; {fix}"
    return f"this needs {module}, which no extra of phrasemill-client brings; {_INSTALL_ALL}"


def _version_of(distribution: str) -> str | None:
    from importlib import metadata

    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None
