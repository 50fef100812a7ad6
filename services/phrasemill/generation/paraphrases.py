"""Paraphrases texts, sentence by sentence: write candidates, rerank them, and keep the best that are faithful."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from phrasemill.generation import batcher, decoding
from phrasemill.generation.model_cache import LoadedModel
from phrasemill.generation.reranking import rank
from phrasemill.text.faithfulness import verbatim
from phrasemill.text.overlap import skeleton
from phrasemill.text.sentences import STOPS, sentences
from phrasemill.v1.generation_pb2 import ParaphraseOptions, Paraphrases

if TYPE_CHECKING:
    from phrasemill.text.faithfulness.check import Fault


@dataclass
class _Sentence:
    text: str
    tokens: list[int]
    kept: list[str] = field(default_factory=list)
    rejected: list[tuple[str, "Fault"]] = field(default_factory=list)


def paraphrase(
    model: LoadedModel, texts: Sequence[str], options: ParaphraseOptions, first_line: int, check: Callable[[], None]
) -> list[Paraphrases]:
    """Up to `options.count` paraphrases of each text, best first, or why there is none."""
    split = [_split(text, options) for text in texts]
    lines: dict[str, str] = {}
    for number, parts in enumerate(split, first_line):
        for part in parts:
            lines.setdefault(part.strip(), f"line {number}")
    inputs = [_model_input(text, options) for text in lines]
    encoded = model.tokenizer.encode_lines(inputs, model.card.shape.max_tokens, list(lines.values()))
    distinct = {text: _Sentence(text, tokens) for text, tokens in zip(lines, encoded, strict=True)}
    pending = sorted(distinct.values(), key=lambda each: len(each.tokens))
    for width in decoding.widths(options):
        for first in range(0, len(pending), batcher.MAX_ITEMS):
            _extend(model, pending[first : first + batcher.MAX_ITEMS], width, options, check)
        pending = [each for each in pending if len(each.kept) < options.count]
    return [_joined(parts, [distinct[part.strip()] for part in parts]) for parts in split]


def unreadable(model: LoadedModel, text: str, options: ParaphraseOptions) -> str | None:
    """Why `paraphrase` would refuse a text, if it would."""
    from phrasemill.nn.tokenizer import fault

    encoded = model.tokenizer.encode([_model_input(part.strip(), options) for part in _split(text, options)])
    return next(filter(None, (fault(tokens, model.card.shape.max_tokens) for tokens in encoded)), None)


def _split(text: str, options: ParaphraseOptions) -> list[str]:
    text = " ".join(text.split())
    return sentences(text, options.protect) if options.by_sentence or not text else [text]


def _model_input(text: str, options: ParaphraseOptions) -> str:
    """A model reads `[two](size)` as `two`. Its candidates get their annotations back."""
    return options.prefix + (verbatim.unmarked(text) if options.faithful else text)


def _extend(
    model: LoadedModel, batch: Sequence[_Sentence], width: int, options: ParaphraseOptions, check: Callable[[], None]
) -> None:
    """Write more candidates for each sentence, and keep the best new ones."""
    from phrasemill.text.faithfulness.check import Check, Choice

    found, ranked = decoding.decode(model, [each.tokens for each in batch], width, options, check), []
    for each, hypotheses in zip(batch, found, strict=True):
        candidates = model.tokenizer.decode([hypothesis.tokens for hypothesis in hypotheses])
        if options.faithful:
            candidates = [verbatim.remarked(each.text, text) for text in candidates]
        seen = {skeleton(text) for text in (*each.kept, *dict(each.rejected))}
        best = rank(each.text, candidates, [hypothesis.score for hypothesis in hypotheses], options)
        ranked.append([text for text in best if skeleton(text) not in seen])
    wanted = [options.count - len(each.kept) for each in batch]
    if options.faithful:
        choices = Check(options.protect).choose([each.text for each in batch], ranked, wanted, check)
    else:
        choices = [Choice(best[:count]) for best, count in zip(ranked, wanted, strict=True)]
    for each, choice in zip(batch, choices, strict=True):
        each.kept += choice.kept
        each.rejected += choice.rejected


def _joined(parts: Sequence[str], found: Sequence[_Sentence]) -> Paraphrases:
    """A text's nth paraphrase has the nth of each of its sentences. A sentence with none stays as it is."""
    if not parts:
        return Paraphrases()
    if not (count := max(len(each.kept) for each in found)):
        return _explained(found)
    texts = []
    for nth in range(count):
        *chosen, last = (each.kept[nth % len(each.kept)] if each.kept else each.text for each in found)
        texts.append("".join(map(_in_place_of, parts, chosen)) + last)
    return Paraphrases(texts=texts)


def _in_place_of(part: str, text: str) -> str:
    """The text with the space that follows the sentence, and before that its stop if the model left that out."""
    sentence = part.rstrip()
    stop = "" if text.rstrip("\"'”’」』)").endswith(tuple(STOPS)) else sentence[-1]
    return text + stop + part[len(sentence) :]


def _explained(found: Sequence[_Sentence]) -> Paraphrases:
    for each in found:
        if each.rejected:
            text, fault = each.rejected[0]
            return Paraphrases(reason=fault.reason, detail=fault.detail, rejected=text)
    return Paraphrases(reason="none", detail="the model wrote only copies or broken text")
