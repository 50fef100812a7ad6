"""The Assess call: from a stream of queries to figures, findings and notes."""

import itertools
import re
from collections.abc import Iterable, Iterator

import numpy as np

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.assessment import (
    autocomplete,
    distributions,
    head,
    judges,
    lsa,
    novelty,
    samples,
    verdicts,
    wording,
)
from phrasemill.evaluation.assessment.estimates import Estimates, mean
from phrasemill.evaluation.assessment.intake import Intake, Received
from phrasemill.rpc.dispatch import Call
from phrasemill.rpc.host import Host
from phrasemill.text.language import main_language
from phrasemill.v1.assessment_pb2 import AssessOptions, AssessRequest, AssessResponse, Judge

INDEX_KIND = "lsa_index"

_FEWEST_TO_FLAG = 10
_SMALL = 500
_DRIFT_AUC = 0.62


def assess(requests: Iterator[AssessRequest], host: Host, call: Call) -> AssessResponse:
    if (first := next(requests, None)) is None:
        raise InvalidInput("the request has no parts; send generated and real queries", "EMPTY_INPUT")
    options = first.options
    if not re.fullmatch("auto|[a-z]{2,3}", options.language):
        raise InvalidInput("language must be auto, or a code such as en, de or zh", "INVALID_OPTION")
    if options.save_index:
        call.require_token("save_index")
    index = lsa.Index.load(host.store.folder(options.index, INDEX_KIND)) if options.index else None
    generated, real, train, common, words = _receive(itertools.chain([first], requests), options, call)
    notes: list[str] = []
    real = samples.choose_held_out(real, train, notes)
    drawn = samples.draw(generated, real, train, options.sample_size, common or head.min_users(options))
    language = main_language(drawn.reference.texts) if options.language == "auto" else options.language
    response = AssessResponse(
        generated_count=len(generated),
        held_out_count=len(real) if train else len(real) // 2,
        reference_count=len(train) or len(real) - len(real) // 2,
        index=options.index,
        language=language,
    )

    if (listed := wording.word_list(words, language)) is None:
        notes.append(f"There is no word list for the language “{language}”, so misspelt words are not counted.")
    estimates = wording.measure(drawn, listed)
    estimates |= novelty.copies(generated, real, train) | novelty.new_material(drawn)
    estimates |= distributions.measure(drawn, np.random.default_rng(options.seed))
    call.check()
    if index := index or lsa.Index.fit(drawn.reference.head(options.index_size), options.topics, options.seed):
        estimates |= _closeness(index, drawn)
    call.check()
    if options.classifier_size:
        panel = judges.panel(options.judges, language)
        estimates |= judges.measure(drawn, panel, options.classifier_size, call.check)
        response.judges.extend(
            Judge(name=each.name, figure=each.figure, model=each.model) for each in panel if each.figure in estimates
        )
    estimates["autocomplete_mrr"] = None
    if completed := autocomplete.measure(drawn):
        estimates["autocomplete_mrr"] = completed[0]
        response.autocomplete.CopyFrom(completed[1])
    if index and options.save_index and not options.index:
        response.index = _publish(index, options, host)

    shares = zip(*map(distributions.length_shares, (drawn.generated, drawn.held_out)), strict=True)
    for length, (ours, theirs) in enumerate(shares, 1):
        response.lengths.add(words=length, generated=ours, held_out=theirs)
    verdicts.judge(estimates, response, may_flag=min(len(drawn.generated), len(drawn.held_out)) >= _FEWEST_TO_FLAG)
    response.notes.extend([*_notes_on_sizes(generated, train, drawn), *notes, *_notes_on_figures(estimates)])
    return response


def _receive(
    requests: Iterable[AssessRequest], options: AssessOptions, call: Call
) -> tuple[Received, Received, Received, Received, list[str]]:
    sizes = {"generated": options.sample_size, "real": 2 * options.sample_size, "train": samples.REFERENCE_SIZE}
    sizes["head"] = samples.REFERENCE_SIZE
    randoms = np.random.default_rng(options.seed).spawn(len(sizes))
    intakes = {name: Intake(name, sizes[name], random) for name, random in zip(sizes, randoms, strict=True)}
    words: list[str] = []
    for request in requests:
        call.check()
        for name, intake in intakes.items():
            intake.add(list(getattr(request, name)))
        words += request.words
        if len(words) > wording.MAX_WORDS:
            raise InvalidInput(f"the word list has over {wording.MAX_WORDS:,} words; shorten it", "TOO_MANY_WORDS")
    generated, real, train, common = (intake.finish() for intake in intakes.values())
    for name, received in (("generated", generated), ("real", real), ("train", train)):
        if not received and (received.blank or name != "train"):
            raise InvalidInput(f"{name} has no queries that are not blank; send some", "EMPTY_INPUT")
    if len(real) < 2 and not train:
        raise InvalidInput("real has one query, so none can be held out; give at least 50", "TOO_FEW_QUERIES")
    return generated, real, train, common, words


def _closeness(index: lsa.Index, drawn: samples.Samples) -> Estimates:
    both = index.compare(drawn.everything.head(len(drawn.generated) + len(drawn.held_out)))
    names = ("lsa_mean_cosine", "lsa_above_0_7", "lsa_above_0", "lsa_zero_share")
    return {name: mean(*np.split(values, [len(drawn.generated)])) for name, values in zip(names, both, strict=True)}


def _publish(index: lsa.Index, options: AssessOptions, host: Host) -> str:
    counts = {"queries": len(index.query_vectors), "words": len(index.words)}
    with host.store.draft() as draft:
        index.save(draft)
        return host.store.publish(draft, INDEX_KIND, options=options, counts=counts).id


def _notes_on_sizes(generated: Received, train: Received, drawn: samples.Samples) -> Iterator[str]:
    sizes = f"{len(drawn.generated):,} generated, {len(drawn.held_out):,} held out, {len(drawn.reference):,} reference"
    fewest = min(len(drawn.generated), len(drawn.held_out))
    if fewest < _FEWEST_TO_FLAG:
        yield f"The samples are too small for any figure to be flagged ({sizes})."
    elif min(fewest, len(drawn.reference)) < _SMALL:
        yield f"The samples are small ({sizes}), so only gross faults are flagged, and word order may go unnoticed."
    if not train:
        yield "Without the training queries, copies of them are not seen. Half of the real queries is the reference."
    if generated.blank:
        yield f"Blank generated queries were left out: {generated.blank:,}."
    compared = drawn.generated.texts[: min(fewest, distributions.SET_SIZE)]
    distinct = generated.hashes["exact"].n_unique() / len(generated)
    if distinct < compared.n_unique() / len(compared) - 0.1:
        yield f"Diversity is compared on {len(compared):,} queries; of all generated ones, {distinct:.0%} are distinct."


def _notes_on_figures(estimates: Estimates) -> Iterator[str]:
    missing = [name for name, estimate in estimates.items() if estimate is None]
    if "lsa_mean_cosine" not in estimates:
        missing.append("LSA")
    if missing:
        yield f"There is too little text to measure {', '.join(missing)}."
    if (words := estimates.get("non_word_share")) and words.held_out > 0.3:
        yield "The word list lacks many words of the real queries too; give a list for their language."
    if (auc := estimates.get("worst_auc")) and auc.held_out > max(_DRIFT_AUC, 0.5 + 3 * auc.standard_error):
        yield "The held-out queries differ from the training queries, so even a faithful generator may be flagged."
