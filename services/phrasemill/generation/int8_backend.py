"""Running a Transformer paraphraser on CTranslate2, in int8."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import ctranslate2
from filelock import FileLock

from phrasemill.core import cpus, gpus
from phrasemill.nn.hypothesis import Hypothesis
from phrasemill.nn.tokenizer import read_core
from phrasemill.v1.model_pb2 import ModelCard

_BATCH_ROWS = 128


def has_gpu() -> bool:
    """Whether models run on a GPU. CTranslate2 is asked first, so that a machine without one does not import torch."""
    return ctranslate2.get_cuda_device_count() > 0 and gpus.choose_device().type == "cuda"


class Int8Backend:
    def __init__(self, folder: Path, card: ModelCard, scratch: Path) -> None:
        converted = _converted(folder, scratch)
        # Batches side by side, each on one core, are faster than one batch on all cores.
        self.lanes = cpus.count()
        self._translator = ctranslate2.Translator(str(converted), inter_threads=self.lanes, intra_threads=1)
        self._ids: dict[str, int] = read_core(folder).get_vocab()
        self._names = {id: name for name, id in self._ids.items()}
        self._end = card.special_tokens.end
        self.bytes = (converted / "model.bin").stat().st_size

    def search(
        self, sources: Sequence[list[int]], prefix: list[int], beams: int, limits: list[int], check: Callable[[], None]
    ) -> list[list[Hypothesis]]:
        check()
        lead = [self._names[token] for token in prefix[1:]]  # CTranslate2 adds the start token.
        # A search that is alone takes every core. Beside others it stays whole, since small batches cost more.
        parts = 1 if self._translator.num_active_batches else self.lanes
        results = self._translator.translate_batch(
            [[self._names[token] for token in source] for source in sources],
            target_prefix=[lead] * len(sources) if lead else None,
            max_batch_size=max(1, min(_BATCH_ROWS // beams, -(-len(sources) // parts))),
            beam_size=beams,
            num_hypotheses=beams,
            max_input_length=0,
            max_decoding_length=len(lead) + max(limits),
            return_scores=True,
            return_end_token=True,
        )
        found = []
        for result, limit in zip(results, limits, strict=True):
            outputs = ([self._ids[name] for name in names[len(lead) :]] for names in result.hypotheses)
            scored = zip(outputs, result.scores, strict=True)
            found.append(
                [Hypothesis(ids[:-1], score) for ids, score in scored if ids[-1:] == [self._end] and len(ids) <= limit]
            )
        return found


def _converted(folder: Path, scratch: Path) -> Path:
    """The model in CTranslate2's format, which is made on first use."""
    target = scratch / f"ctranslate2-{ctranslate2.__version__}"
    with FileLock(scratch / "convert.lock"):
        if not target.exists():
            from phrasemill.nn import exporting, saved

            shutil.rmtree(draft := scratch / "draft", ignore_errors=True)
            exporting.to_ctranslate2(saved.SavedModel.load(folder), draft, "int8")
            draft.rename(target)
    return target
