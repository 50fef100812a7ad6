"""Applies a query model's privacy mode around its training: filters the log before, and measures canaries after."""

import shutil
from pathlib import Path

import torch

from phrasemill.core import corpus, options
from phrasemill.core.errors import InvalidInput
from phrasemill.core.workspace import Workspace
from phrasemill.nn import card as cards
from phrasemill.nn.saved import SavedModel
from phrasemill.training.presets import Origin
from phrasemill.training.privacy import canaries, modes
from phrasemill.v1.privacy_pb2 import Guarantee, PrivacyOptions, PrivacyResult
from phrasemill.v1.training_options_pb2 import TrainingOptions
from phrasemill.v1.training_pb2 import TrainRequest
from phrasemill.v1.training_result_pb2 import TrainingResult

_RESULT = "privacy.pb"


def wanted(request: TrainRequest) -> PrivacyOptions:
    return options.resolve(options.build(PrivacyOptions, request.privacy))


def protect(
    request: TrainRequest, origin: Origin, training: TrainingOptions, workspace: Workspace
) -> tuple[Path, PrivacyResult]:
    """Apply the privacy mode to the log, once for each job. Returns the only corpus that training may see."""
    folder, store = workspace.folder, workspace.store
    if not (folder / _RESULT).exists():
        from phrasemill.text import catalog, fingerprints
        from phrasemill.training import catalog_files
        from phrasemill.training.privacy import corpora

        columns = []
        if request.catalog:
            workspace.report(note="reading the catalogue")
            columns = catalog_files.write(request.catalog, request.catalog_read, store, folder / catalog.FILE)
        public = catalog.words(folder / catalog.FILE) if request.catalog else None
        workspace.report(note="applying the privacy rules")
        dev = store.folder(request.dev) / corpus.FILE if request.dev else None
        chosen = wanted(request)
        chosen.personal.CopyFrom(modes.personal_of_model(chosen, origin))
        if _copies_words(training, origin) and not request.privacy.HasField("min_listed_queries"):
            chosen.min_listed_queries = 0
        result = corpora.write(store.folder(request.corpus) / corpus.FILE, dev, chosen, training.seed, folder, public)
        result.catalog_columns[:] = columns
        if origin.folder and origin.privacy == cards.RULES:
            own = [fingerprints.load(folder)] if result.mode == cards.RULES else []
            fingerprints.save(folder, [*own, fingerprints.load(origin.folder)])
            result.mode = cards.RULES
        (draft := folder / "privacy.draft").write_bytes(result.SerializeToString())
        draft.replace(folder / _RESULT)
    return folder / corpus.FILE, PrivacyResult.FromString((folder / _RESULT).read_bytes())


def _copies_words(training: TrainingOptions, origin: Origin) -> bool:
    """Whether the model can write a word that it saw only once. An n-gram model can; a neural one rarely does."""
    shape = cards.read(origin.folder).shape if origin.folder and origin.is_ours else training.shape
    return shape.architecture == "markov"


def spend(
    request: TrainRequest, origin: Origin, start: SavedModel, training: TrainingOptions, space: Workspace
) -> Guarantee:
    """Charge the ledger, once for each job, and plan the run. Charging comes first, so that a failed run counts too."""
    if guarantee := space.read("guarantee", Guarantee):
        return guarantee
    from phrasemill.training.privacy import accounting, ledger, usefulness

    def count(guarantee: Guarantee) -> None:
        guarantee.unit = corpus.unit(space.store.folder(request.corpus) / corpus.FILE)
        accounting.count_units(space.folder / corpus.FILE, guarantee)
        usefulness.check_counts(guarantee, request.options.HasField("steps"), origin)

    with torch.no_grad():  # Refuse a model that has no per-example gradients before any ε is spent.
        start.model.by_example(torch.zeros(1, 1, dtype=torch.long))
    privacy = wanted(request)
    if not _searches(request, space):
        privacy.traffic_share = 0
    guarantee = ledger.charge(space.store, privacy, count)
    accounting.plan(guarantee, privacy, training)
    space.write("guarantee", guarantee)
    return guarantee


def finish(model: SavedModel, result: TrainingResult, space: Workspace, folder: Path) -> None:
    """Measure the canaries, and write what generation must hold back into the model's `folder`."""
    planted = result.privacy.canaries
    canaries.measure_exposure(model, result.privacy, result.options.seed)
    if model.card.privacy != cards.RULES:
        return
    from phrasemill.text import fingerprints

    shutil.copyfile(space.folder / fingerprints.FILE, folder / fingerprints.FILE)
    for place in fingerprints.with_rare_ngrams(fingerprints.load(folder), [canary.text for canary in planted]):
        planted[place].held_back = True


def fit_traffic(
    request: TrainRequest, model: SavedModel, result: TrainingResult, space: Workspace, folder: Path
) -> None:
    """Write the log's traffic model, if it has one, into the model's `folder`.

    With `epsilon`, `spend` has charged for it. A job that stops here draws new noise, but nobody has seen the old.
    """
    if file := _searches(request, space):
        from phrasemill.training.traffic.fit import fit

        space.report(note="fitting the traffic")
        privacy = wanted(request)
        privacy.personal.CopyFrom(model.card.personal)
        if traffic := fit(file, privacy, space.store):
            traffic.save(folder)
            result.traffic.CopyFrom(traffic.summary)


def _searches(request: TrainRequest, space: Workspace) -> Path | None:
    """The file to fit traffic to. With `epsilon` and no ids, a unit is a query, so no frequency may show."""
    if not request.searches:
        return None
    file = space.store.folder(request.searches) / corpus.FILE
    if request.privacy.HasField("epsilon") and not corpus.unit(file):
        raise InvalidInput("epsilon needs searches that were cleaned with per_user=true", "NOT_PER_USER")
    is_by_user = corpus.unit(file) in ("user", corpus.DEVICE) and corpus.has_column(file, "user")
    return file if is_by_user or not request.privacy.HasField("epsilon") else None
