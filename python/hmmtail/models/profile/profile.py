"""HMMER's Plan7 profiles, scored as `hmmsearch --max --nonull2` scores them."""

import io
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyhmmer

from hmmtail import _core, limits
from hmmtail._core import Reduction
from hmmtail.arrays import LN2, Bools, Floats, Ints, digest, log, scale_scores
from hmmtail.engine import engine
from hmmtail.errors import InputError, one_of, whole_number
from hmmtail.models.alphabet import DNA, PROTEIN, RNA
from hmmtail.models.background import Background, Chain, Frequencies
from hmmtail.models.base import Length, Locality, Model, Scoring, Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.graph import SILENT, Graph, GraphModel, join_edges
from hmmtail.models.locator import Positional
from hmmtail.models.profile.proposals import HitModel, HitProposals, Plan7Weights
from hmmtail.models.profile.screen import passes_filter, within_bound
from hmmtail.recent import Recent

MODES = ("local", "glocal", "global")
ENTRY, MM, MI, MD, IM, II, DM, DD = range(8)  # the columns of `transition_scores`, as in cpp/plan7/plan7.hpp

# The engine's tables of the profiles that were used last, at 20 to 60 kB for each place of 64 nodes. They are not kept
# in the models, which therefore pickle, and stay small when a whole library is in memory.
_PREPARED = Recent[_core.Plan7](places=512)


class Profile(GraphModel, HitModel, Positional):
    """A profile in one alignment mode. Emitter k is the match state of node k + 1; the last one scores 0."""

    background: Frequencies
    default_null = "composition"
    unit = LN2
    has_filter = True

    def __init__(self, hmm: Any, *, mode: str = "local", multihit: bool = True) -> None:
        """`hmm` is a pyhmmer.plan7.HMM."""
        self._hmm, self.name = hmm.copy(), hmm.name
        self.mode = one_of("mode", mode, MODES)
        self.multihit = bool(multihit) and mode != "global"
        self.nodes = whole_number(f"the length of profile {self.name}", hmm.M, 1, limits.PROFILE_NODES)
        self.size, self.accession = self.nodes, hmm.accession or ""
        lines = {"ga": hmm.cutoffs.gathering, "tc": hmm.cutoffs.trusted, "nc": hmm.cutoffs.noise}
        self.cutoffs = {name: (round(pair[0], 2), round(pair[1], 2)) for name, pair in lines.items() if pair}
        self.alphabet = PROTEIN if hmm.alphabet.is_amino() else RNA if hmm.alphabet.is_rna() else DNA
        if len(self.alphabet) != hmm.alphabet.K:
            raise InputError(f"profile {self.name} is not of protein, DNA or RNA")

        frequencies = np.array(pyhmmer.plan7.Background(hmm.alphabet).residue_frequencies, np.float64)
        self.background = Frequencies(self.alphabet, frequencies)
        with np.errstate(invalid="ignore"):  # a NaN is named below
            matches, moves = np.array(hmm.match_emissions, float)[1:], np.array(hmm.transition_probabilities, float)
        _check_sums(self.name, "match emissions", matches, 1)
        _check_sums(self.name, "match transitions", moves[:-1, :3], 0)
        _check_sums(self.name, "insert and delete transitions", moves[1:-1, 3:], 1, at_most=2)
        matches = self.alphabet.with_ambiguous(log(matches / frequencies), frequencies)
        self.emission_scores = np.vstack([matches, np.zeros(matches.shape[1])])

        self.transition_scores = np.full((self.nodes, 8), -np.inf)
        self.transition_scores[:-1, MM:] = log(moves[1:-1])
        self.transition_scores[:, ENTRY] = _local_entries(moves) if mode == "local" else _glocal_entries(moves)

    @property
    def hmm(self) -> Any:
        """A copy of its `pyhmmer.plan7.HMM`."""
        return self._hmm.copy()

    @property
    def engine_mode(self) -> _core.Mode:
        return _core.Mode.__members__[self.mode]

    def __repr__(self) -> str:
        return f"<Profile {self.name}: {self.nodes} nodes, {self.mode} {'multihit' if self.multihit else 'unihit'}>"

    def file_content(self) -> bytes:
        """HMMER's text format, which does not hold the mode."""
        text = io.BytesIO()
        self.hmm.write(text)
        return text.getvalue()

    @cached_property
    def fingerprint(self) -> str:
        emissions = self.emission_scores[:, : len(self.alphabet)]
        return digest("profile", self.mode, self.multihit, self.transition_scores, emissions)

    def tilted(self, tilt: Tilt, codes: int | None = None) -> _core.Plan7:
        """For the engine, with the emissions of the first `codes` codes (by default, all)."""
        key = self.fingerprint, tilt, codes
        if kept := _PREPARED.get(key):
            return kept
        transitions = scale_scores(self.transition_scores, tilt.transition)
        emissions, mode = self.emission_weights(tilt)[:-1, :codes], self.engine_mode
        profile = _core.Plan7(transitions, emissions, mode, self.multihit, tilt.transition)
        return _PREPARED.put(key, profile, places=self.nodes // 64 + 1)

    def evaluate(self, batch: Batch, reduction: Reduction, tilt: Tilt, threads: int | None) -> Floats:
        return self.tilted(tilt).score(reduction, batch, engine(threads))

    def offset(self, lengths: Ints) -> Floats:
        """The null model's length term: a geometric distribution whose mean is the length itself."""
        return np.asarray(-lengths * np.log1p(1 / np.maximum(lengths, 1)) - np.log1p(lengths))

    def log_normalizers(self, tilt: Tilt, lengths: Ints, background: Background, threads: int | None) -> Floats:
        if not isinstance(background, Chain) or background.order > 0:
            return Model.log_normalizers(self, tilt, lengths, background, threads)
        compositions = background.probabilities.repeat(len(lengths), axis=0)
        return self.tilted(tilt, len(self.alphabet)).average(compositions, lengths, engine(threads))

    def cells(self, length: Length) -> float:
        assert isinstance(length, int)
        return length * (self.nodes + 40)  # drawing a residue costs about as much as 40 nodes

    def hit_proposals(self, scoring: Scoring) -> HitProposals | None:
        if self.mode == "global" or scoring.kind not in ("forward", "max"):
            return None
        emissions, mode = self.emission_scores[:-1, : len(self.alphabet)], self.engine_mode
        best_path = scoring.kind == "max"
        return HitProposals(
            Plan7Weights(self.transition_scores, emissions, mode, self.multihit, flank_beta=1.0),
            natural_beta=1.0,
            first_beta=0.5 if self.mode == "glocal" else 1.05 if best_path else 1.0,
            stiffness=1.1 if best_path else 1.0,
            power=0.9,
        )

    def locality(self, scoring: Scoring) -> Locality:
        """Leaving N and leaving C each cost a bit more at twice the length, and the null model's term gives one back.
        A chance hit is short, or in glocal mode deletes much of the model."""
        if self.mode == "global":
            return Locality()
        local = self.mode == "local"
        return Locality(
            window=max(512, 16384 // self.nodes if local else 8 * self.nodes),
            one_hit_decides=scoring.temperature <= (0.5 if scoring.kind == "average" else 1),
            hit_length=min(self.nodes, 20) if local else self.nodes / 2,
            entry_cost=1.0,
            knots_per_octave=1 if local else 2,
        )

    def screen(self, batch: Batch, lowest: Floats, scoring: Scoring, threads: int | None, fast: bool = False) -> Bools:
        """The Forward score is at least the best path's, the average, and the free score at a temperature up to 1."""
        bounded = self.mode == "local" and (scoring.kind != "free" or scoring.temperature <= 1)
        if fast:
            return passes_filter(self.tilted(Tilt()), self.nodes, batch, lowest if bounded else None, threads)
        if bounded:
            return within_bound(self.tilted(Tilt()), batch, lowest, self.offset(batch.lengths), threads)
        return super().screen(batch, lowest, scoring, threads)

    def _flanks(self, lengths: Any) -> tuple[Any, Any]:
        """The scores for staying in N, J or C and for leaving it, by the rule of cpp/plan7/plan7.hpp."""
        loops = 3 if self.multihit else 2
        return (-np.inf, 0.0) if self.mode == "global" else (-np.log1p(loops / lengths), -np.log1p(lengths / loops))

    @lru_cache(4)  # noqa: B019  # a search tries many tilts at one length, and four models kept alive do no harm
    def graph(self, length: int) -> Graph:
        loop, leave = self._flanks(length)
        to_c, to_j = (-LN2, -LN2) if self.multihit else (0.0, -np.inf)

        # N, J and C each emit on their loop, which is a node of its own. Silent nodes follow all that they read.
        nodes, t = self.nodes, self.transition_scores
        start, n_loop, j_loop, c_loop = range(4)
        m, i, d = (4 + 3 * np.arange(nodes) + state for state in range(3))
        e, b, end = 4 + 3 * nodes + np.arange(3)
        emitter = np.full(end + 1, SILENT)
        emitter[[n_loop, j_loop, c_loop, *i]], emitter[m] = nodes, np.arange(nodes)
        exits = slice(None) if self.mode == "local" else slice(-1, None)
        return join_edges(
            emitter,
            ([n_loop, start], n_loop, loop),
            ([j_loop, e], j_loop, [loop, to_j + loop]),
            ([c_loop, e], c_loop, [loop, to_c + loop]),
            ([n_loop, start, j_loop, e], b, [leave, leave, leave, to_j + leave]),
            ([c_loop, e], end, [leave, to_c + leave]),
            (m[:-1], m[1:], t[:-1, MM]),
            (i[:-1], m[1:], t[:-1, IM]),
            (d[:-1], m[1:], t[:-1, DM]),
            (b, m, t[:, ENTRY]),
            (i, i, t[:, II]),
            (m, i, t[:, MI]),
            (d[:-1], d[1:], t[:-1, DD]),
            (m[:-1], d[1:], t[:-1, MD]),
            (m[exits], e, 0.0),
            (d[exits], e, 0.0),
        )


def _check_sums(name: str, what: str, rows: Floats, first_node: int, at_most: float = 1) -> None:
    totals = rows.sum(axis=1)
    wrong = np.flatnonzero(~((rows >= 0).all(axis=1) & (totals > 0) & (totals <= at_most * 1.02)))
    if wrong.size:
        raise InputError(f"profile {name}: the {what} of node {wrong[0] + first_node} are not probabilities")


def _local_entries(moves: Floats) -> Floats:
    """Each node's match state is entered in proportion to how often a path through the whole model uses it."""
    occupancy = [moves[0, MM - 1] + moves[0, MI - 1]]
    for mm, mi, dm in moves[1:-1, [MM - 1, MI - 1, DM - 1]].tolist():
        occupancy.append(occupancy[-1] * (mm + mi) + (1 - occupancy[-1]) * dm)
    used = np.maximum(occupancy, 0)
    return log(used / max(used @ np.arange(len(used), 0, -1), 1e-300))


def _glocal_entries(moves: Floats) -> Floats:
    """B enters node k + 1 by way of the first k delete states."""
    skip, rest = min(moves[0, MD - 1], 1), log(moves[1:-1])
    reach_delete = log(skip) + np.concatenate([[0], np.cumsum(rest[:, DD - 1])])[:-1]
    return np.concatenate([[log(1 - skip)], reach_delete + rest[:, DM - 1]])
