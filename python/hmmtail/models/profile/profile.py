"""HMMER's Plan7 profiles, scored as `hmmsearch --max --nonull2` scores them."""

import io
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from hmmtail import _core
from hmmtail._core import Reduction
from hmmtail.arrays import LN2, Floats, Ints, digest, frozen, scale_scores
from hmmtail.engine import engine
from hmmtail.errors import one_of
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.background import Background, Chain, Frequencies
from hmmtail.models.base import Length, Locality, Model, Scoring, Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.graph import SILENT, Graph, GraphModel, join_edges
from hmmtail.models.locator import Positional
from hmmtail.models.profile.proposals import HitModel, HitProposals, Plan7Weights
from hmmtail.models.profile.records import molecule_of, parse_hmm, record_of
from hmmtail.recent import Recent

CUTOFFS = ("ga", "tc", "nc")
MODES = ("local", "glocal", "global")
_MODE_MARK = "hmmtail mode: "  # as cpp/records/record.hpp reads it
_ENGINE_MODES = _core.Mode.__members__
ENTRY, MM, MI, MD, IM, II, DM, DD = range(8)  # the columns of `transition_scores`, as in cpp/plan7/plan7.hpp

# The engine's tables of the profiles that were used last, at 20 to 60 kB for each place of 64 nodes. They are not kept
# in the models, which therefore pickle, and stay small when a whole library is in memory.
_PREPARED = Recent[_core.Plan7](places=512)


class Profile(GraphModel, HitModel, Positional):
    """A profile in one alignment mode. Emitter k is the match state of node k + 1; the last one scores 0."""

    alphabet: Alphabet
    background: Frequencies
    record: _core.ProfileRecord
    mode: str
    multihit: bool
    nodes: int
    default_null = "composition"
    unit = LN2

    def __init__(self, hmm: Any, *, mode: str | None = None, multihit: bool | None = None) -> None:
        """`hmm` is a pyhmmer.plan7.HMM, or a checked record. Most of a library's profiles are never asked for more.

        By default it is local and multihit, unless it was saved otherwise.
        """
        record = hmm if isinstance(hmm, _core.ProfileRecord) else record_of(hmm)
        saved, _, hits = record.saved_mode.partition(" ")
        mode, multihit = (
            (saved or "local") if mode is None else mode,
            hits != "unihit" if multihit is None else multihit,
        )
        molecule, nodes = molecule_of(record.molecule), record.nodes
        vars(self).update(
            record=record,
            name=record.name,
            accession=record.accession,
            mode=one_of("mode", mode, MODES),
            multihit=bool(multihit) and mode != "global",
            nodes=nodes,
            size=nodes,
            alphabet=molecule.alphabet,
            background=molecule.background,
        )

    @property
    def hmm(self) -> Any:
        """A copy of its `pyhmmer.plan7.HMM`, which has no mode."""
        hmm = parse_hmm(self.record.source)
        if self.record.saved_mode:
            commands = [line for line in hmm.command_line.split("\n") if _MODE_MARK not in line]
            hmm.command_line = "\n".join(commands) or None
        return hmm

    @cached_property
    def cutoffs(self) -> dict[str, tuple[float, float]]:  # type: ignore[override]
        pairs = _core.record_columns([self.record])[0, 3:].reshape(3, 2).tolist()
        return {name: (first, second) for name, (first, second) in zip(CUTOFFS, pairs, strict=True) if first == first}

    @property
    def residues(self) -> _core.Residues:
        return molecule_of(self.record.molecule).residues

    @property
    def transition_scores(self) -> Floats:
        return frozen(self._scores[0])

    @property
    def emission_scores(self) -> Floats:  # type: ignore[override]
        return frozen(self._scores[1])

    @cached_property
    def _scores(self) -> tuple[Floats, Floats]:
        return self.record.scores(self.residues, self.engine_mode)

    @property
    def engine_mode(self) -> _core.Mode:
        return _ENGINE_MODES[self.mode]

    def __repr__(self) -> str:
        return f"<Profile {self.name}: {self.nodes} nodes, {self.mode} {'multihit' if self.multihit else 'unihit'}>"

    def file_content(self) -> bytes:
        """HMMER's text format. Any mode but HMMER's own is in a COM line."""
        text, hmm = io.BytesIO(), self.hmm
        if (self.mode, self.multihit) != ("local", True):
            mark = _MODE_MARK + self.mode + " unihit" * (not self.multihit and self.mode != "global")
            hmm.command_line = "\n".join(filter(None, [hmm.command_line, mark]))
        hmm.write(text)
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

    @cached_property
    def favours_unknowns(self) -> bool:
        return self.record.has_zeros

    def evaluate_adjusted(
        self, batch: Batch, scoring: Scoring, frequencies: Floats, predictions: _core.Predictions, threads: int | None
    ) -> Floats:
        beta = scoring.tilt.emission
        weights = beta * self.transition_scores, beta * self.emission_scores[:-1]
        adjusted = _core.Adjusted(*weights, frequencies.tolist(), scoring.reduction, beta, self.natural_beta)
        return adjusted.profile(self.engine_mode, self.multihit, batch, predictions, engine(threads))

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
        slowness = 6 if self.mode == "global" else 1  # its sums leave the range of the fast kernels
        return length * (slowness * self.nodes + 40)  # drawing a residue costs about as much as 40 nodes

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
