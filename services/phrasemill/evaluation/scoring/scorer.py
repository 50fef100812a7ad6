"""Scores any number of segments, a chunk at a time. It keeps only totals, unless resampling needs the rows."""

from collections.abc import Callable
from itertools import accumulate

import numpy as np

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.scoring import registry, resampling
from phrasemill.evaluation.scoring.batch import Batch
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.kernels.native import kernel
from phrasemill.evaluation.scoring.languages import Survey
from phrasemill.evaluation.scoring.metric import Metric
from phrasemill.evaluation.scoring.texts import count_tokenised
from phrasemill.v1.scoring_pb2 import Score, ScoreOptions

MAX_SYSTEMS = 100
MAX_KEPT_STATISTICS = 100_000_000  # segments or resamples, times the columns of all systems and metrics
MAX_DRAWS = 10_000_000_000  # segments times resamples

_TOKENISED_LINES = 100  # sacreBLEU warns at this many
_FEW_SEGMENTS = 30  # below this, the bootstrap's p-values are far too small
_OVERSTATED = "on so few segments the bootstrap overstates significance; set test=randomization"
_ADAPTED = "no language was given, so the references' script chose the signature's settings; set language to choose"


class Scorer:
    """Call `add` for each chunk, then `finish`. Results are lists with the first system first, then its rivals."""

    def __init__(self, options: ScoreOptions, systems: int, has_sources: bool, has_references: bool = True) -> None:
        if systems > MAX_SYSTEMS:
            raise InvalidInput(f"there are {systems:,} systems, over the limit of {MAX_SYSTEMS}; compare them in turns")
        self._systems, self._has_sources, self._has_references = systems, has_sources, has_references
        self._select(options)
        self._survey = Survey()
        self._adapted: set[str] = set()  # the metrics whose settings the references' script chose
        self.uses_references, self.needs_token = self._selection.uses_references, self._selection.needs_token
        self._test = options.test if systems > 1 else "none"
        self._resamples = options.resamples if options.confidence or self._test == "bootstrap" else 0
        self._trials = options.trials if self._test == "randomization" else 0
        self._totals: dict[tuple[int, str], Array] = {}  # by system and metric; the last system may be the copy row
        self._kept: list[list[Array]] = []
        self._reference_counts: set[int] = set()
        self._tokenised = [0] * systems
        self.segments = 0

    def add(self, batches: list[Batch]) -> list[dict[str, Score]]:
        """Take the same segments from each system. Returns their scores, if the options ask for them."""
        self._survey.add(batches[0].references)
        if not self.segments and (adapted := self._survey.adapt(self._options)):
            before = self._metrics
            self._select(adapted)
            self._adapted = {name for name, each in self._metrics.items() if each.settings != before[name].settings}
        first = batches[0]
        self._reference_counts.update(first.counts.tolist() if len(first.references) > len(first.hypotheses) else [1])
        self.segments += len(first.hypotheses)
        kept: list[Array] = []
        segments = []
        for system, batch in enumerate(batches):
            self._tokenised[system] += count_tokenised(batch.hypotheses)
            rows, scores = self._take(system, batch), {}
            kept += rows.values()
            for name, metric in self._selection.for_segments.items():
                scores[name] = metric.describe_segments(rows[name].astype(np.float64))
            segments.append(scores)
        if self._has_sources:
            self._take(self._systems, first.with_hypotheses(first.sources))
        if self._resamples or self._trials:
            self._keep(kept)
        return segments

    def finish(self, check: Callable[[], None] = lambda: None) -> list[dict[str, Score]]:
        """The corpus scores. `check` is called now and then, and may raise to stop."""
        results = [{name: self._describe(system, name) for name in self._metrics} for system in range(self._systems)]
        if not self._kept:
            return results
        keys = [(system, name) for system in range(self._systems) for name in self._metrics]
        ends = list(accumulate(len(self._totals[key]) for key in keys))
        rows = self._stack(ends[-1])
        if self._resamples:
            totals = resampling.bootstrap_totals(rows, self._resamples, self._options.seed, check)
            self._bootstrap(dict(zip(keys, np.hsplit(totals, ends[:-1]), strict=True)), results)
        if self._trials:
            totals = resampling.subset_totals(rows, self._trials, self._options.seed, check)
            self._randomize(dict(zip(keys, np.hsplit(totals, ends[:-1]), strict=True)), results)
        return results

    def _select(self, options: ScoreOptions) -> None:
        self._selection = registry.selection(options, self._has_sources, self._has_references)
        self._options, self._metrics = self._selection.options, self._selection.metrics

    def _take(self, system: int, batch: Batch) -> dict[str, Array]:
        """Add to a system's totals. If a metric compares each hypothesis's outputs, the others score the first."""
        one, rows = batch.first_outputs() if self._selection.uses_outputs else batch, {}
        for name, metric in self._metrics.items():
            rows[name] = metric.statistics(batch if metric.uses_outputs else one)
            self._totals[system, name] = _add(self._totals.get((system, name)), rows[name])
        return rows

    def _keep(self, rows: list[Array]) -> None:
        samples, columns = max(self._resamples, self._trials), sum(each.shape[1] for each in rows)
        if max(self.segments, samples) * columns > MAX_KEPT_STATISTICS or self.segments * samples > MAX_DRAWS:
            raise InvalidInput(
                f"resampling {self.segments:,} segments of {columns:,} statistics {samples:,} times is over the limits "
                f"({MAX_KEPT_STATISTICS:,} statistics, {MAX_DRAWS:,} draws); use fewer segments, systems or resamples",
                "TOO_MUCH_RESAMPLING",
            )
        self._kept.append(rows)

    def _stack(self, columns: int) -> Array:
        rows, end = np.empty((self.segments, columns)), self.segments
        while self._kept:
            chunk = np.hstack(self._kept.pop())
            rows[end - len(chunk) : end] = chunk
            end -= len(chunk)
        return rows

    def _describe(self, system: int, name: str) -> Score:
        metric = self._metrics[name]
        score = metric.describe(self._totals[system, name])
        score.name, score.signature = metric.name, self._signature(metric, self._draws())
        if metric.uses_references:
            score.better = "lower" if metric.lower_is_better else "higher"
        if name == "bleu" and self._looks_tokenised(system) and not score.note:
            score.note = f"{self._tokenised[system]:,} hypotheses end in ' .' and look tokenised; detokenise them first"
        notes = metric.caveat(self._survey), _ADAPTED if name in self._adapted else "", score.note
        if any(notes):
            score.note = ". Also, ".join(filter(None, notes))
        if self._options.segments:
            score.segment_signature = self._signature(self._selection.for_segments[name], "")
        if self._has_sources:
            score.copy_score = metric.describe(self._totals[self._systems, name]).score
        return score

    def _looks_tokenised(self, system: int) -> bool:
        bleu = self._options.bleu
        return self._tokenised[system] >= _TOKENISED_LINES and bleu.tokenize != "none" and not bleu.force

    def _draws(self) -> str:
        """A signature's items for the resampling, if there is any."""
        draws = (f"bs:{self._resamples}|" if self._resamples else "") + (f"ar:{self._trials}|" if self._trials else "")
        return draws and f"{draws}seed:{self._options.seed}|"

    def _signature(self, metric: Metric, draws: str) -> str:
        references = min(self._reference_counts) if len(self._reference_counts) == 1 else "var"
        return f"nrefs:{references if metric.uses_references else 1}|{draws}{metric.settings}"

    def _bootstrap(self, totals: dict[tuple[int, str], Array], results: list[dict[str, Score]]) -> None:
        scores = {(system, name): self._metrics[name].scores(each) for (system, name), each in totals.items()}
        for (system, name), resampled in scores.items():
            result = results[system][name]
            result.interval.CopyFrom(resampling.interval(resampled))
            if system and self._test == "bootstrap":
                difference = result.score - results[0][name].score
                result.p_value = resampling.bootstrap_p_value(resampled, scores[0, name], difference)
                result.difference.CopyFrom(resampling.interval(resampled - scores[0, name]))
                if self.segments < _FEW_SEGMENTS:
                    result.note = ". Also, ".join(filter(None, [result.note, _OVERSTATED]))

    def _randomize(self, subsets: dict[tuple[int, str], Array], results: list[dict[str, Score]]) -> None:
        """Approximate randomization (Riezler and Maxwell 2005): two systems swap their outputs on each subset."""
        for (system, name), subset in subsets.items():
            if system:
                scores, swapped = self._metrics[name].scores, subset - subsets[0, name]
                gaps = np.abs(scores(self._totals[0, name] + swapped) - scores(self._totals[system, name] - swapped))
                result = results[system][name]
                result.p_value = resampling.p_value(gaps, result.score - results[0][name].score)


def _add(total: Array | None, rows: Array) -> Array:
    """Fractions are added one by one, as sacreBLEU does, so that the total does not depend on the chunks."""
    if total is None and len(rows) == 1:
        return np.array(rows[0], np.float64)
    if total is None:
        total = np.zeros(rows.shape[1])
    if rows.dtype.kind == "f":
        _add_in_order(np.ascontiguousarray(rows), total)
    else:
        total += np.einsum("ij->j", rows, dtype=np.int64)  # `sum` is several times slower on such narrow rows.
    return total


@kernel
def _add_in_order(rows: Array, total: Array) -> None:
    for row in range(len(rows)):
        for column in range(len(total)):
            total[column] += rows[row, column]
