"""Parses a study's chains: the training stages that a model goes through, in order, such as `1+3`."""

import itertools
import re
from collections.abc import Sequence

from phrasemill.core.errors import InvalidInput
from phrasemill.v1.studies_pb2 import ParaphraseModel, ParaphraseStudy

Chain = tuple[int, ...]


def label(chain: Chain) -> str:
    return "+".join(map(str, chain))


def chains_of(study: ParaphraseStudy, model: ParaphraseModel) -> list[Chain]:
    last = len(study.pretrain) + 1
    written = [_parse(text, last) for text in model.chains or study.chains]
    return list(dict.fromkeys(written or [(last,), tuple(range(1, last + 1))]))


def baselines(chain: Chain, chains: Sequence[Chain], last: int) -> list[Chain]:
    """The chains to compare this one with: the last stage alone, this one less each early stage, and its controls."""
    if chain[-1] != last or len(chain) == 1:
        return []
    shorter = [(last,), *(chain[:at] + chain[at + 1 :] for at in range(len(chain) - 1))]
    controls = (each for each in chains if is_control(each, chain))
    return [each for each in dict.fromkeys([*shorter, *controls]) if each in chains]


def is_control(control: Chain, chain: Chain) -> bool:
    """Whether it is as long as `chain`, and repeats stages in place of some early ones."""
    return len(control) == len(chain) and control[-1] == chain[-1] and set(control) < set(chain)


def _parse(text: str, last: int) -> Chain:
    chain = tuple(map(int, text.split("+"))) if re.fullmatch(r"\d{1,4}( *\+ *\d{1,4})*", text) else (0,)
    if not all(before <= after for before, after in itertools.pairwise((1, *chain, last))):
        raise InvalidInput(
            f"the chain {text!r} must be stage numbers from 1 to {last}, in order, and joined by +", "INVALID_OPTION"
        )
    return chain
