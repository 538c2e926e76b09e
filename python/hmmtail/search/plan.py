"""From a request to what a task needs to know of one block of models."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmtail.arrays import Bools, Floats, Ints
from hmmtail.calibration.calibration import Calibration
from hmmtail.calibration.files import Shipped
from hmmtail.errors import InputError, check_seed
from hmmtail.models.batch import Batch
from hmmtail.models.profile.decoding import longest_hit
from hmmtail.search import filter
from hmmtail.search.columns import Table, runs
from hmmtail.search.database import Database, Slab
from hmmtail.search.hmmer_filters import SLACK, TARGET_LEVELS, lowest_plain_scores
from hmmtail.search.library import Block
from hmmtail.search.nucleotides import minus_background
from hmmtail.search.request import Request
from hmmtail.search.stages import Decoding, GeneralStages, NativeStages, Stages, Targets, forward_bounds
from hmmtail.search.view import Pieces, Places
from hmmtail.significance.significance import Significance, check_null, noise_frequencies

if TYPE_CHECKING:
    from hmmtail.search.translated import TranslatedTail

_FINITE = -1e300  # every possible target scores more, so that no impossible one is a hit
# A window's p-value speaks for its best location only. Where p is high the score is a sum of many weak paths, which
# masking one of them hardly lowers, so the same window would pass again and again.
HIGHEST_LOCATION_LOG10_P = math.log10(0.25)
# With more chance hits than this, a model will need its tail anyway, and its exact bar saves decoding those that fail.
_MANY_BY_CHANCE = 0.2


class Search:
    """Everything that decides the rows of a block of models. It travels to the workers.

    Its cut-offs have an entry for each model: `log10_p`; `score`, on score - bias; `curated`, on HMMER's scores of a
    target and a domain, or NaN; and `plain`, the least score that can meet `curated`.
    """

    def __init__(
        self, request: Request, block: Block, before: int, database: Database, shipped: Shipped | None, threads: int
    ) -> None:
        """`before` is the number of models in earlier blocks."""
        self.request, self.block, self.before, self.threads = request, block, before, threads
        self.selection = request.selection
        first, statistics = block.models[0], request.statistics
        self.view = view = request.view(first)
        if not view.target_alphabet.has_codes_of(database.alphabet):
            raise InputError(f"{first.name} has another alphabet than the models before it; scan with them separately")
        self.scoring, self.null = (
            first.scoring(statistics.kind, statistics.temperature),
            check_null(first, statistics.null),
        )
        plus, self.seed = first.check_background(statistics.background), check_seed(statistics.seed)
        differs = view.stranded and view.genetic_code is None
        self.backgrounds = plus, minus_background(plus, view.alphabet) if differs else plus
        self.has_usual_scores = block.of_profiles and (self.scoring.kind, first.mode, first.multihit) == (
            "forward",
            "local",
            True,
        )
        self.fast = request.filters(first)
        self.pieces, self.slabs = database.count * view.pieces_a_target, len(database.slabs)
        self.log10_trials = math.log10(view.trials(database, self.selection.database_size))
        self._set_cutoffs()
        self._significances: dict[tuple[int, bool], Significance] = {}
        for model in range(len(block)) if shipped else ():
            self.significance(model, 0, shipped)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "translated"}
        return state | {"_significances": dict(self._significances)}

    def _set_cutoffs(self) -> None:
        wanted, count = self.selection, len(self.block)
        if wanted.table and not self.block.of_profiles:
            raise InputError(f"a table of thresholds is for profiles, and {self.block.models[0].name} is not one")
        if (
            wanted.cutoff is not None
            and not self.has_usual_scores
            and (self.block.of_profiles or self.scoring.kind != "forward")
        ):
            raise InputError("curated cut-offs were set on local multihit forward scores, and fit no others")
        by_evalue = np.full(count, math.log10(wanted.evalue or wanted.default_evalue))
        if wanted.counts_models and wanted.database_size is None:  # their number is not known until the last
            by_evalue -= np.log10(np.arange(count) + self.before + 1)
        else:
            by_evalue -= self.log10_trials
        if_given = by_evalue * (wanted.evalue is not None)
        if wanted.table:
            self.curated = wanted.table.of(self.block.models)
            if self.view.window:  # a location is both a row and its only domain
                self.curated[:, 0] = self.curated.max(axis=1)
        else:
            self.curated = self.block.cutoffs(wanted.cutoff)
        self.is_curated: Bools = ~np.isnan(self.curated[:, 0])
        self.score, self.plain = (
            max(_FINITE if wanted.score is None else wanted.score, _FINITE),
            np.full(count, _FINITE),
        )
        if wanted.fdr is not None:
            self.log10_p = np.full(count, math.log10(wanted.fdr))  # a q-value is at least its p-value
        elif wanted.score is not None:
            self.log10_p = if_given
        else:
            self.log10_p = by_evalue
        if self.view.window:
            self.log10_p = np.minimum(self.log10_p, HIGHEST_LOCATION_LOG10_P)
        if self.is_curated.any():
            self.log10_p = np.where(self.is_curated, if_given, self.log10_p)
            bits = np.where(np.isneginf(self.curated[:, 0]), self.curated[:, 1], self.curated[:, 0])
            self.plain = np.fmax(lowest_plain_scores(self.block, self.view, bits, not self.request.max), _FINITE)

    def significance(self, model: int, strand: int, shipped: Shipped | None = None) -> Significance:
        """Made when it is first needed, which for most models of a library is never."""
        key = model, self.backgrounds[strand] is self.backgrounds[0]
        if key not in self._significances:
            calibration = Calibration(
                self.block.models[model], self.scoring, self.backgrounds[strand], self.seed, shipped=shipped
            )
            self._significances.setdefault(key, Significance(calibration, self.null, self.threads))
        return self._significances[key]

    @cached_property
    def translated(self) -> "TranslatedTail | None":
        """What gives the p-values of locations in translated DNA, unless they are those of proteins."""
        if self.view.genetic_code is None or not self.view.window:
            return None
        given = self.significance(0, 0), self.view.genetic_code, self.seed
        if self.request.error_rate is not None:
            from hmmtail.search.shifted_tail import ShiftedTail

            return ShiftedTail(*given, self.request.error_rate)
        from hmmtail.search.translated import TranslatedTail

        return TranslatedTail(*given) if TranslatedTail.suits(given[0]) else None

    def stages(self, strand: int, curated_filters: bool = False) -> Stages:
        """With `curated_filters`, `select` applies HMMER's filters wherever they are part of the cut-off."""
        if not self.block.of_profiles:
            return GeneralStages(self.significance(0, strand), self.request.alignments)
        view, frequencies, adjusts = self.view, noise_frequencies(self.backgrounds[strand]), self.null == "composition"
        hit_length = longest_hit(self.block.models[0]) if view.window and view.genetic_code is None else 0
        decoding = Decoding(True, self.request.alignments, view.window or 2**62, hit_length, covering=not adjusts)
        filtered = curated_filters and not self.request.max and self.is_curated.any()
        filters = np.where(self.is_curated, np.array(TARGET_LEVELS.native), np.array(None)).tolist() if filtered else []
        return NativeStages(
            self.block,
            self.scoring,
            frequencies,
            adjusts=adjusts,
            decoding=decoding,
            filters=filters,
            threads=self.threads,
        )

    @cached_property
    def margins(self) -> Floats | None:
        """The filter's, if it is on."""
        if not self.fast:
            return None
        bits = np.maximum(filter.usual_scores(self.log10_p), np.maximum(self.score, self.plain + SLACK))
        alone = np.where(self.is_curated, self.curated[:, 1], bits) if self.selection.by_domain else None
        return filter.margins(bits, alone, forward_bounds(self.block, self.scoring))

    @property
    def by_pvalue(self) -> Bools:
        """The models whose cut-off states no score."""
        return (np.maximum(self.plain, self.score) == _FINITE) & (self.log10_p < 0)

    @property
    def by_chance(self) -> float:
        """The first model's rows that noise would give."""
        return float(10 ** (self.log10_p[0] + self.log10_trials))

    def lowest_scores(self, strand: int, targets: Targets, longest: int | None = None) -> Floats:
        """For each model and distinct length: no sequence that scores less can pass. It is one column if all are alike.

        A sequence is judged as if it were no longer than `longest`. Only some cut-offs need a calibration for this.
        """
        stated, by_p = np.maximum(self.plain, self.score), self.by_pvalue
        if not by_p.any():
            return stated[:, None]
        lengths = np.minimum(targets.distinct_lengths, longest or targets.distinct_lengths)
        lowest = np.repeat(stated[:, None], len(lengths), axis=1)
        default_noise = self.backgrounds[strand] is self.block.models[0].background
        if self.fast and self.has_usual_scores and default_noise and self.view.alphabet.molecule == "protein":
            by_chance = 10**self.log10_p * len(targets.batch) * self.slabs
            rough = by_p & (by_chance < _MANY_BY_CHANCE) & (self.block.sizes >= filter.SMALLEST_PROFILE)
            lowest[rough], by_p = filter.rough_lowest_scores(self.log10_p[rough], lengths), by_p & ~rough
        for model in np.flatnonzero(by_p).tolist():
            lowest[model] = np.maximum(self._calibrated_lowest(model, strand, targets, lengths), _FINITE)
        return lowest

    def lowered(self, lowest: Floats, lengths: Ints, slab: Slab, tiles: Pieces | None = None) -> Floats:
        """From `lowest_scores` of these lengths, to those of translated DNA: anywhere in the slab, or in each tile."""
        if not self.translated or not self.by_pvalue[0] or not len(lengths):
            return lowest
        return lowest - self.translated.largest_credits(lowest, lengths, self.by_chance, slab, tiles)

    def _calibrated_lowest(self, model: int, strand: int, targets: Targets, lengths: Ints) -> Floats:
        calibration, places = self.significance(model, strand).calibration, targets.places(targets.batch.lengths)

        def at(lengths: Ints) -> Floats:
            return calibration.lowest_scores(self.log10_p[model], lengths, threads=self.threads)

        lowest = np.empty(len(lengths))
        lowest[places] = at(lengths[places])
        if calibration.model.takes_missing_values:
            from hmmtail.significance.missing import present_lengths

            if (present := present_lengths(calibration.model, targets.batch)) is not None:
                np.minimum.at(lowest, places, at(np.maximum(present, 1)))
        return lowest

    def may_pass(self, rows: Table) -> Bools:
        """Once they are adjusted, and before their p-values are looked up."""
        return (rows["score"] - rows["bias"] >= rows["lowest"]) | self.is_curated[rows["model"]]

    def may_reach(self, strand: int, rows: Table, batch: Batch) -> Bools:
        """After `may_pass`, and at each row's own length. It spares the p-values of rows that plainly fail."""
        reach, by_p = np.ones(len(rows), bool), self.by_pvalue
        scores, lengths = rows["score"] - rows["bias"], batch.lengths[rows["piece"]]
        for model, own in runs(rows["model"]):
            if by_p[model]:
                calibration = self.significance(model, strand).calibration
                reach[own] = calibration.may_reach(self.log10_p[model], scores[own], lengths[own], threads=self.threads)
        return reach

    def look_up(self, strand: int, models: Ints, batch: Batch, scored: Table) -> None:
        """Fills in the p-values of rows or of domains, each with its model and its sequence."""
        scores, bias, found = scored["score"], scored["bias"], []
        for model, own in runs(models):
            found.append(self.significance(model, strand).look_up(batch.take(own), scores[own], bias[own]))
        for name in ("log10_p", "log10_p_error", "log10_p_background", "converged") if found else ():
            scored[name] = np.concatenate([getattr(each, name) for each in found])

    def look_up_at(self, places: Places, models: Ints, batch: Batch, scored: Table, highest: float = 0) -> None:
        """The same for located ones, whose surroundings matter in translated DNA. Over `highest`, they may be rough."""
        if self.translated:
            self.translated.look_up(places, batch, scored, highest)
        else:
            self.look_up(places.strand, models, batch, scored)

    def passes(self, rows: Table) -> Bools:
        """Every cut-off but `curated`."""
        score, model = rows["score"], rows["model"]
        return (
            (rows["log10_p"] <= self.log10_p[model])
            & (score - rows["bias"] >= self.score)
            & (score >= self.plain[model])
        )

    def meets_curated(self, rows: Table, domains: Table) -> Bools:
        """For each located domain, whether its row has HMMER's score for a target, if that decides; or where only
        domains have a cut-off, whether it has that."""
        target, domain = self.curated[rows["model"][domains["row"]]].T
        return ~np.where(np.isneginf(target), domains["hmmer_score"] < domain, domains["row_score"] < target)
