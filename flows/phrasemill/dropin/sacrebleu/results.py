"""sacreBLEU's score and signature objects, as views of a `Score` message."""

from typing import Any, ClassVar

from phrasemill.client import score_text
from phrasemill.v1 import scoring_pb2


class Signature:
    def __init__(self, text: str) -> None:
        self.info: dict[str, Any] = score_text.signature_items(text)

    def update(self, key: str, value: Any) -> None:
        self.info[key] = value

    def format(self, short: bool = False) -> str:
        items = sorted(self.info.items(), key=lambda item: item[0] == "version")  # The version stays last.
        shown = ((name, ("no", "yes")[value] if isinstance(value, bool) else value) for name, value in items)
        text = "|".join(f"{name}:{value}" for name, value in shown if value is not None)
        return score_text.shortened(text) if short else text

    def __repr__(self) -> str:
        return self.format()


class Score:
    """Its statistics are read from the message on demand, since a reward function wants only `score`."""

    _KIND: ClassVar[str]
    _STATISTICS: ClassVar[tuple[str, ...]]

    def __init__(self, message: scoring_pb2.Score) -> None:
        self._message, self.score = message, message.score

    def __getattr__(self, name: str) -> Any:
        if name not in self._STATISTICS:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        value = getattr(getattr(self._message, self._KIND), name)
        return value if isinstance(value, int | float) else list(value)

    @property
    def name(self) -> str:
        return self._message.name

    @property
    def _mean(self) -> float:
        """With `_ci`, sacreBLEU's only way to give an interval as numbers. Both are -1 without one."""
        return self._message.interval.mean if self._message.HasField("interval") else -1.0

    @property
    def _ci(self) -> float:
        return score_text.half_width(self._message) if self._message.HasField("interval") else -1.0

    def format(self, width: int = 2, score_only: bool = False, signature: object = "", is_json: bool = False) -> str:
        if score_only:
            return score_text.figure(self._message, width)
        return (score_text.as_json if is_json else score_text.line)(self._message, width, str(signature))

    def to_dict(self) -> dict[str, Any]:
        """The score and its statistics, as plain numbers and lists."""
        return {name: getattr(self, name) for name in ("score", *self._STATISTICS)}

    def __repr__(self) -> str:
        return self.format()


class BLEUScore(Score):
    _KIND, _STATISTICS = "bleu", ("counts", "totals", "precisions", "bp", "ratio", "sys_len", "ref_len")

    def __init__(self, message: scoring_pb2.Score, added: float = 0) -> None:
        """Under add-k smoothing, sacreBLEU's counts and totals include `added` from the bigrams on."""
        super().__init__(message)
        if added and any(self.counts):
            self.counts: list[float] = [self.counts[0], *(count + added for count in self.counts[1:])]
            self.totals: list[float] = [self.totals[0], *(total + added for total in self.totals[1:])]

    @property
    def prec_str(self) -> str:
        return self._message.details.partition(" ")[0]


class CHRFScore(Score):
    _KIND, _STATISTICS = "chrf", ("char_order", "word_order", "beta")


class TERScore(Score):
    _KIND, _STATISTICS = "ter", ("num_edits", "ref_length")
