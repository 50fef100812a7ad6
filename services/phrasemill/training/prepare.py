"""Prepares a training job: resolves its options, loads or creates the model, and tokenises the corpora."""

import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import torch

from phrasemill.core import corpus, hub
from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import only_operational
from phrasemill.core.workspace import Workspace
from phrasemill.nn import card as cards
from phrasemill.nn import case_folding, devices, importing, registry, shrinking, tokenizer
from phrasemill.nn.saved import SavedModel
from phrasemill.nn.tokenizer import Tokenizer
from phrasemill.text import embeddings
from phrasemill.training import presets, schedule, shards
from phrasemill.training.privacy import modes, protection
from phrasemill.training.shards import Examples
from phrasemill.v1.model_pb2 import ModelCard
from phrasemill.v1.privacy_pb2 import PrivacyResult
from phrasemill.v1.training_options_pb2 import TrainingOptions
from phrasemill.v1.training_pb2 import TrainRequest
from phrasemill.v1.training_result_pb2 import TrainingResult

_TOKENIZER_ROWS = 1_000_000  # From each corpus.
_MOST_CAPITALISED = 0.02
"""A log with capitals in more of its queries keeps the model's own vocabulary, as a folded one spells them out."""


def prepare(
    request: TrainRequest, workspace: Workspace, device: str
) -> tuple[SavedModel, Examples, Examples | None, TrainingResult]:
    """Returns the model, the training and dev examples, and the plan. A resumed job or another worker reuses them."""
    store = workspace.store
    workspace.report(note="loading the model")
    origin = presets.find_origin(request.options, request.initial, cards.TASKS[store.get(request.corpus).kind], store)
    plan = workspace.read("plan", TrainingResult)
    private = request.privacy.HasField("epsilon")
    options = plan.options if plan else presets.complete(request.options, origin, device, private)
    options.MergeFrom(only_operational(request.options))  # These may differ from one try to the next.
    if request.catalog:  # It is through the profile that the share with no results is matched.
        options.profile = True
    file, privacy = store.folder(request.corpus) / corpus.FILE, None
    corpora = dict.fromkeys([request.corpus, *request.vocabulary])
    texts = _sample_texts(store.folder(each) / corpus.FILE for each in corpora)
    if origin.task == cards.QUERIES:
        file, privacy = protection.protect(request, origin, options, workspace)
        texts = _sample_texts([] if private else [file])  # Any character can be spelled in bytes.
    torch.manual_seed(options.seed)
    start = _first_weights(texts, options, origin, workspace)
    if privacy:
        start.card.privacy = modes.of_model(request.privacy, origin)
        start.card.personal.CopyFrom(modes.personal_of_model(request.privacy, origin))
    if privacy and plan is None:
        if options.profile:  # If it cannot be had, say so before the training and its ε are spent.
            hub.snapshot(embeddings.model_for(privacy.language))
        if private:
            privacy.guarantee.CopyFrom(protection.spend(request, origin, start, options, workspace))
            options.steps = privacy.guarantee.steps
        options.fold_case &= not origin.is_ours and case_folding.can_fold(start) and _is_lower_case(file, privacy)
    if privacy and options.fold_case:
        start = case_folding.fold(start)

    def tokenise(name: str, path: Path) -> Examples:
        if plan is None or not (workspace.folder / name / shards.COUNTS).exists():
            rows = corpus.count_rows(path)
            for done in shards.write(path, start, workspace.folder / name):
                workspace.report(done, rows, "rows tokenised")
        return Examples(workspace.folder / name, start)

    examples = tokenise("train", file)
    dev = tokenise("dev", store.folder(request.dev) / corpus.FILE) if request.dev else None
    if not len(examples) and not private:
        if privacy and (personal := privacy.left_out.get("personal")) and not examples.left_out:
            raise InvalidInput(f"nothing is left to train on ({personal} personal); if the log is public, add --public")
        reasons = ", ".join(f"{count} {reason}" for reason, count in examples.left_out.items()) or "the corpus is empty"
        raise InvalidInput(f"nothing is left to train on ({reasons}); choose another model, or raise shape.max_tokens")
    if plan is None:
        options.shape.CopyFrom(start.card.shape)
        options.shape.ClearField("config")
        if options.fold_case:  # A resumed job loads the base with this shape, and then folds it again.
            options.shape.ClearField("vocabulary")
        options.precision = str(devices.choose_precision(options.precision, torch.device(device))).removeprefix(
            "torch."
        )
        parameters = sum(parameter.numel() for parameter in start.model.parameters())
        plan = TrainingResult(
            options=options, examples=len(examples), left_out=examples.left_out, parameters=parameters, privacy=privacy
        )
        schedule.fit_to_corpus(plan.options, examples.target_tokens)
        workspace.write("plan", plan)
    return start, examples, dev or None, plan


def _is_lower_case(file: Path, privacy: PrivacyResult) -> bool:
    if privacy.HasField("guarantee"):
        return privacy.guarantee.noisy_capitalised < _MOST_CAPITALISED * privacy.guarantee.noisy_units
    texts = list(_sample_texts([file]))
    return sum(text != text.lower() for text in texts) < _MOST_CAPITALISED * len(texts)


def _first_weights(
    texts: Iterable[str], options: TrainingOptions, origin: presets.Origin, workspace: Workspace
) -> SavedModel:
    """Load the initial model, or build a new one with a tokenizer that is trained on `texts`."""
    if origin.folder and origin.is_ours:
        return SavedModel.load(origin.folder, options.shape.dropout if options.shape.HasField("dropout") else None)
    if origin.folder:
        start = shrinking.shrink(importing.load(origin.folder, options.shape), options.shape, texts)
    else:
        words = _new_tokenizer(texts, options, origin.task, workspace)
        card = ModelCard(task=origin.task, shape=options.shape, special_tokens=words.special)
        card.shape.vocabulary = len(words)
        if origin.task == cards.QUERIES and not card.shape.HasField("common"):
            card.shape.common = words.common_characters()
        start = SavedModel(card, registry.build(card.shape), words)
        if start.model.reads_source != (origin.task == cards.PARAPHRASE):
            raise InvalidInput(f"that shape is not one for {origin.task}; check shape.architecture and its encoder")
    start.card.preset, start.card.base = origin.preset, origin.base
    return start


def _new_tokenizer(texts: Iterable[str], options: TrainingOptions, task: str, workspace: Workspace) -> Tokenizer:
    if not workspace.has("plan"):
        workspace.report(note="training the tokenizer")
        learn = Tokenizer.of_characters if task == cards.QUERIES else Tokenizer.of_subwords
        learn(texts, options.shape.vocabulary).save(workspace.folder)
        workspace.store.push(workspace.folder / tokenizer.FILE)
    workspace.store.pull(workspace.folder / tokenizer.FILE)
    return Tokenizer.load(workspace.folder, tokenizer.OWN_SPECIAL_TOKENS)


def _sample_texts(files: Iterable[Path]) -> Iterator[str]:
    for file in files:
        stride = max(1, math.ceil(corpus.count_rows(file) / _TOKENIZER_ROWS))
        rows = itertools.chain.from_iterable(corpus.read_groups(file))
        yield from itertools.chain.from_iterable(itertools.islice(rows, 0, None, stride))
