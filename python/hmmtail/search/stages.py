"""The stages of a search: in the engine for a block of profiles, and here for any one model. cpp/search/pipeline.hpp
describes them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from hmmtail import _core
from hmmtail.arrays import Floats, Ints
from hmmtail.engine import engine
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.base import Scoring
from hmmtail.models.batch import Batch
from hmmtail.models.locator import Locator
from hmmtail.models.profile.decoding import check_decodable
from hmmtail.search.columns import LOCATED, SCORED, Table, objects, ranges, table
from hmmtail.search.library import Block
from hmmtail.significance.predictor import Predicted, predictions_of
from hmmtail.significance.significance import Significance, predicted

AnyBatch = TypeVar("AnyBatch", bound=Batch)


def copied(batch: AnyBatch) -> AnyBatch:
    """With values of its own, which its sequences do not share."""
    positions = ranges(batch.starts, batch.lengths)
    copy = replace(batch, values=batch.values[positions], starts=np.cumsum(batch.lengths) - batch.lengths)
    return replace(copy, predictions=copy.predictions[positions]) if isinstance(copy, Predicted) else copy


class Targets:
    """A batch, with what the stages derive from it whatever the model. Its values must not change meanwhile."""

    def __init__(self, batch: Batch, alphabet: Alphabet) -> None:
        self.batch, self.alphabet = batch, alphabet
        self._predictions: dict[bytes, _core.Predictions] = {}

    @cached_property
    def native(self) -> _core.Database:
        return _core.Database(self.batch, len(self.alphabet.all_symbols))

    @cached_property
    def distinct_lengths(self) -> Ints:
        """The longest first."""
        return np.array(sorted(set(self.batch.lengths.tolist()), reverse=True), np.int64)

    def places(self, lengths: Ints) -> Ints:
        """Among the distinct lengths."""
        return np.searchsorted(-self.distinct_lengths, -lengths)

    def predictions(self, frequencies: Floats) -> _core.Predictions:
        if (key := frequencies.tobytes()) not in self._predictions:
            self._predictions[key] = predictions_of(self.batch, self.alphabet, frequencies)
        return self._predictions[key]


class Stages(Protocol):
    def select(
        self,
        targets: Targets,
        lowest: Floats,
        *,
        margins: Floats | None = None,
        adjust: bool = True,
        single_hit: bool = False,
    ) -> Table:
        """SCORED, by model and piece, of those whose plain score reaches `lowest`: models x distinct lengths, or what
        broadcasts to that. `margins` are the filter's for each model."""

    def locate(self, targets: Targets, rows: Table) -> Table:
        """LOCATED, by row and position."""

    def weigh(self, targets: Targets, rows: Table, domains: Table) -> tuple[Floats, Floats]:
        """The score that each domain's piece would have if that were its only hit, and the bias of its own residues."""


class Decoding(NamedTuple):
    """DomainOptions, of cpp/decode/domains.hpp."""

    null2: bool
    alignments: bool
    longest_target: int = 2**62
    hit_length: int = 0
    covering: bool = False


def forward_bounds(block: Block, scoring: Scoring) -> bool:
    """The local Forward score is at least the best path's, the average, and the free score at a temperature up to 1."""
    return block.models[0].mode == "local" and (scoring.kind != "free" or scoring.temperature <= 1)


class NativeStages:
    """`frequencies` are the noise's. `filters` are HMMER's for each profile, or empty."""

    passed: Table  # of the latest `select`, as in cpp/search/pipeline.hpp

    def __init__(
        self,
        block: Block,
        scoring: Scoring,
        frequencies: Floats,
        *,
        adjusts: bool,
        decoding: Decoding,
        filters: Sequence[_core.FilterLevels | None],
        threads: int,
    ) -> None:
        self._block, self._frequencies, self._threads = block, frequencies if adjusts else None, threads
        self._pipeline = _core.Pipeline(
            block.native,
            scoring.reduction,
            scoring.temperature,
            forward_bounds(block, scoring),
            frequencies.tolist(),
            *decoding,
            list(filters),
        )

    def select(
        self,
        targets: Targets,
        lowest: Floats,
        *,
        margins: Floats | None = None,
        adjust: bool = True,
        single_hit: bool = False,
    ) -> Table:
        bars = np.broadcast_to(lowest, (len(self._block), len(targets.distinct_lengths)))
        predictions = self._predictions(targets) if adjust else None
        rows, self.passed = self._pipeline.select(
            targets.native, bars, margins, single_hit, predictions, engine(self._threads)
        )
        return rows

    def locate(self, targets: Targets, rows: Table) -> Table:
        lengths = targets.batch.lengths[rows["piece"]]
        if len(rows):
            largest = (np.sqrt(lengths) * self._block.sizes[rows["model"]]).argmax()
            for row in largest, lengths.argmax():
                check_decodable(self._block.models[rows["model"][row]], int(lengths[row]))
        found, texts = self._pipeline.locate(targets.native, table(SCORED, rows), engine(self._threads))
        return table(LOCATED, found, alignment=objects(texts, len(texts)) if texts else None)

    def weigh(self, targets: Targets, rows: Table, domains: Table) -> tuple[Floats, Floats]:
        given = table(SCORED, rows), table(_core.LOCATED, domains)
        worths = self._pipeline.weigh(targets.native, *given, self._predictions(targets), engine(self._threads))
        return worths["score"], worths["bias"]

    def _predictions(self, targets: Targets) -> _core.Predictions | None:
        return None if self._frequencies is None else targets.predictions(self._frequencies)


class GeneralStages:
    """From the model's seam alone. It scores every target, and only a `Locator` has domains."""

    def __init__(self, significance: Significance, alignments: bool) -> None:
        self._significance, self._alignments = significance, alignments

    def select(
        self,
        targets: Targets,
        lowest: Floats,
        *,
        margins: Floats | None = None,
        adjust: bool = True,
        single_hit: bool = False,
    ) -> Table:
        batch, scores = targets.batch, self._significance.score(targets.batch)
        bars = np.broadcast_to(lowest, (1, len(targets.distinct_lengths)))[0, targets.places(batch.lengths)]
        rows = np.zeros(len(pieces := np.flatnonzero(scores >= bars)), SCORED)
        rows["piece"], rows["score"], rows["lowest"] = pieces, scores[pieces], bars[pieces]
        if adjust:
            rows["bias"] = self._significance.bias(batch.take(pieces), scores[pieces])
        return rows

    def locate(self, targets: Targets, rows: Table) -> Table:
        model, batch = self._significance.model, targets.batch.take(rows["piece"])
        if not isinstance(model, Locator) or not len(rows):
            return np.zeros(0, LOCATED)
        found = model.find_domains(batch, self._significance.threads)
        domains = np.zeros(len(found.start), LOCATED)
        for name in ("hmmer_score", "hmmer_bias", "accuracy", "alone", "row_score", "row_bias"):
            domains[name] = np.nan
        domains["row"], domains["model_start"], domains["model_end"] = (
            found.sequence,
            found.model_start,
            found.model_end,
        )
        domains["start"] = domains["envelope_start"] = found.start
        domains["end"] = domains["envelope_end"] = found.end
        parts = zip(found.within(batch), found.model_start.tolist(), found.model_end.tolist(), strict=True)
        texts = ((*model.align(*part), None) for part in parts)
        domains["alignment"] = objects(texts, len(domains)) if self._alignments else None
        return domains

    def weigh(self, targets: Targets, rows: Table, domains: Table) -> tuple[Floats, Floats]:
        own, batch = self._significance, targets.batch.take(rows["piece"][domains["row"]])
        starts, sizes = domains["envelope_start"], domains["envelope_end"] - domains["envelope_start"]
        scores, bias = own.score(batch.cut(slice(None), starts, sizes)), np.zeros(len(batch))
        if own.null == "background" or isinstance(batch, Predicted):
            return scores, own.bias(batch.cut(slice(None), starts, sizes), scores)
        for part, wholes in predicted(batch, targets.alphabet, own.calibration.background, own.threads, repeats=False):
            bias[part] = own.bias(wholes.cut(slice(None), starts[part], sizes[part]), scores[part])
        return scores, bias
