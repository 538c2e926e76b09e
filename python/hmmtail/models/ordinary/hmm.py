"""The ordinary hidden Markov model."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmtail import limits
from hmmtail._core import Reduction
from hmmtail.arrays import Floats, derive_seed, digest, log_sum, normalized
from hmmtail.errors import InputError, SequenceError, counted, escaped, one_of, whole_number
from hmmtail.models.background import Background, Chain, Frequencies
from hmmtail.models.base import Length, Model, Sampler, Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.custom import CustomBackground
from hmmtail.models.graph import PathSampler
from hmmtail.models.objects import by_labels
from hmmtail.models.ordinary.categorical import Categorical
from hmmtail.models.ordinary.durations import Duration
from hmmtail.models.ordinary.dynamics import Dynamics
from hmmtail.models.ordinary.emissions import Emissions
from hmmtail.models.ordinary.gaps import Gaps
from hmmtail.models.ordinary.hidden import HiddenNoise, check_covers, in_terms_of
from hmmtail.models.ordinary.mixing import has_no_rhythm
from hmmtail.models.ordinary.mixture import ByComponent, GaussianMixture
from hmmtail.models.ordinary.numeric import Independent, Numeric
from hmmtail.models.ordinary.printing import state_table
from hmmtail.models.ordinary.recordings import Recordings
from hmmtail.models.ordinary.segments import Segment, labelled_segments
from hmmtail.models.ordinary.trellis import Indexes

FORMAT = "hmmtail-hmm/1"
DECODERS = ("viterbi", "posterior")
_FEW_STEPS = 16  # below this, each further step changes a tail's shape


class HMM(Model):
    """An HMM from probabilities. Its `score` is the log-odds against the background, in nats.

    `emissions` is a states x symbols matrix over `alphabet`, a `Gaussian`, a `GaussianMixture`, a `Poisson` or an
    `Autoregressive`.
    `states` names the states, and `columns` the features, which data frames and tables are then matched by.
    For order n, `transitions` has n + 1 axes, the next state's last, and `initial` has n: the first n states' joint
    distribution. With `ends`, a sequence ends after a state with that probability, and a row of `transitions` sums to
    the rest. `durations` maps states to their durations; the end of a sequence cuts the last stay short, unless
    `cut_last_stay` is false. `background` is by default the model's long-run frequencies or moments. If it is
    another HMM, the score is the two models' log-likelihood ratio.
    """

    takes_missing_values = True

    def __init__(
        self,
        initial: ArrayLike,
        transitions: ArrayLike,
        emissions: Any,
        alphabet: Iterable[str] | None = None,
        states: Iterable[str] | None = None,
        background: object = None,
        *,
        ends: ArrayLike | None = None,
        durations: Mapping[Any, Duration] | None = None,
        cut_last_stay: bool = True,
        columns: Iterable[str] | None = None,
        name: str = "hmm",
    ) -> None:
        if states is not None:
            states = state_names(states)
            place = {state: k for k, state in enumerate(states)}.get
            initial, ends, emissions = (by_labels(each, place) for each in (initial, ends, emissions))
            transitions = by_labels(transitions, place, place)
        if not isinstance(emissions, Emissions):
            emissions = Categorical(emissions, alphabet)
        elif alphabet is not None and emissions.alphabet != alphabet:
            raise InputError("alphabet goes only with a matrix of emissions")
        names = state_names(len(emissions) if states is None else states)
        if len(names) != len(emissions):
            raise InputError(f"states has {len(names)} names, but there are emissions for {len(emissions)} states")
        self.name = str(name)
        self._assemble(Dynamics(names, initial, transitions, ends, durations, cut_last_stay), emissions, columns)
        self._given_background = None if background is None else self._as_background(background, against=True)

    def _assemble(self, dynamics: Dynamics, emissions: Emissions, columns: Iterable[str] | None) -> None:
        self.dynamics, self.emissions = dynamics, emissions
        self.columns = None if columns is None else _distinct_names("columns", columns)
        if self.columns and not (isinstance(emissions, Numeric) and emissions.features == len(self.columns)):
            raise InputError("columns must have a name for each feature of numeric emissions")
        self.alphabet, self.states, self.order = emissions.alphabet, dynamics.states, dynamics.order
        self.initial, self.transitions, self.ends = dynamics.initial, dynamics.transitions, dynamics.ends

    def with_parts(
        self, dynamics: Dynamics, emissions: Emissions, columns: Iterable[str] | None = None, name: str | None = None
    ) -> Self:
        """A model of by default the same columns and name, and of the same background if one was given."""
        model = object.__new__(type(self))
        model._given_background, model.name = self._given_background, self.name if name is None else str(name)
        model._assemble(dynamics, emissions, columns or self.columns)
        return model.freeze()

    def with_background(self, background: object) -> Self:
        """The same model, scored against this background; or for None, against its default one."""
        model = self.with_parts(self.dynamics, self.emissions)
        model._given_background = None if background is None else model._as_background(background, against=True)
        return model

    def restated(self, other: "HMM", field: str) -> "HMM":
        """What another model emits, in this one's codes."""
        if self.columns and other.columns and self.columns != other.columns:
            raise InputError(f"{field} has the columns {', '.join(other.columns)}, not {', '.join(self.columns)}")
        emissions = in_terms_of(self.emissions, other.emissions, field)
        return other.with_background(None).with_parts(other.dynamics, emissions)

    def _as_background(self, given: object, *, against: bool) -> Background:
        given = given.hmm if isinstance(given, HiddenNoise) else given
        if not isinstance(given, HMM):
            return self.emissions.check_background(given, against=against)
        if given.dynamics.trellis.final.any():
            raise InputError(
                "background must emit sequences of any length: it cannot have ends, or cut_last_stay=False"
            )
        noise = self.restated(given, "background")
        if against:
            check_covers(self, noise)
        return HiddenNoise(noise)

    def midway(self, length: int) -> Self:
        """The model of a stretch of about this length from anywhere in a run. It is for scoring and sampling alone."""
        return self.with_parts(self.dynamics.midway(length), self.emissions)

    @property
    def durations(self) -> dict[str, Duration]:
        return {self.states[k]: duration for k, duration in self.dynamics.durations.items()}

    @cached_property
    def background(self) -> Background:  # type: ignore[override]
        given = self._given_background
        return self.emissions.long_run(self.dynamics.occupancy) if given is None else given

    def log_likelihood(self, sequences: Any, *, threads: int | None = None) -> Any:
        """log P(sequence) in nats, or an array of them for a list of sequences."""
        batch, single = self.encode(sequences, threads)
        logs = self.log_likelihood_batch(batch, threads)
        return float(logs[0]) if single else logs

    def decode(self, sequences: Any, *, method: str = "viterbi", threads: int | None = None) -> Any:
        """State indexes: the likeliest path, or with `method="posterior"` the likeliest state at each position."""
        batch, single = self.encode(sequences, threads)
        return _by_sequence(self.decode_batch(batch, method, threads), batch, single)

    def posteriors(self, sequences: Any, *, threads: int | None = None) -> Any:
        """length x states: P(state at the position | sequence)."""
        batch, single = self.encode(sequences, threads)
        return _by_sequence(self.posteriors_batch(batch, threads), batch, single)

    def filtered(self, sequences: Any, *, threads: int | None = None) -> Any:
        """length x states: P(state at the position | the sequence up to and including it)."""
        batch, single = self.encode(sequences, threads)
        table = self._merge_copies(self._forward(batch, threads))
        totals = log_sum(table)
        require_possible(np.append(totals, 0)[np.where(batch.lengths > 0, np.cumsum(batch.lengths) - 1, -1)])
        return _by_sequence(normalized(np.exp(table - totals[:, None]), 0), batch, single)

    def segments(self, sequences: Any, *, method: str = "viterbi", threads: int | None = None) -> list[Segment]:
        """The runs of one state that `decode` finds in all the sequences, with their names and times."""
        given = Recordings.of(sequences, self.columns)
        batch, _ = self.emissions.encode(given.sequences, threads)
        paths = _by_sequence(self.decode_batch(batch, method, threads), batch, False)
        return [
            segment
            for i, path in enumerate(paths)
            for segment in labelled_segments(given.name(i), path, self.states, given.times_of(i, len(path)))
        ]

    def forward(self, sequences: Any, *, threads: int | None = None) -> Any:
        """length x states: log P(the sequence up to and including the position, and the state there)."""
        batch, single = self.encode(sequences, threads)
        return _by_sequence(self._merge_copies(self._forward(batch, threads)), batch, single)

    def backward(self, sequences: Any, *, threads: int | None = None) -> Any:
        """length x states: log P(the rest of the sequence | the state at the position).

        With a higher order or durations the past matters too, and it is also given the sequence up to the position.
        """
        batch, single = self.encode(sequences, threads)
        table = (
            self.dynamics.trellis.reversed().on(self.emissions.observe_backward(batch), threads).forward(False)[::-1]
        )
        if table.shape[1] > len(self.states):
            forward = self._forward(batch, threads)
            table, past = self._merge_copies(forward + table), self._merge_copies(forward)
            table -= np.where(past > -np.inf, past, 0)
        return _by_sequence(table, batch, single)

    def sample(self, length: int, *, count: int | None = None, seed: int = 0, with_states: bool = False) -> Any:
        """A random sequence of this length, or a list of `count`. `with_states` gives (sequences, their states)."""
        batch, states = self.sample_batch(length, 1 if count is None else count, seed)
        sequences, paths = [self.emissions.decode(values) for values in batch], list(states)
        both = (sequences[0], paths[0]) if count is None else (sequences, paths)
        return both if with_states else both[0]

    def __repr__(self) -> str:
        order = f" at order {self.order}" * (self.order > 1)
        noise = f", against {self.describe_noise(self.background)}" if self._given_background is not None else ""
        return (
            f"<HMM {escaped(self.name)}: {counted(len(self.states), 'state')}{order}, {self.emissions.summary}{noise}>"
        )

    def __str__(self) -> str:
        return "\n".join([repr(self)[1:-1], *state_table(self.dynamics, self.emissions, self.columns)])

    def describe_noise(self, background: Background) -> str:
        if isinstance(background, HiddenNoise):
            return f"the HMM {escaped(background.hmm.name)} ({counted(len(background.hmm.states), 'state')})"
        if isinstance(background, Independent):
            return f"independent values from one {type(background.emissions).__name__}"
        return super().describe_noise(background)

    def describe(self) -> dict[str, Any]:
        """The JSON form."""
        named = isinstance(self.emissions, Categorical) and self.emissions.alphabet.named
        fields = {
            "format": FORMAT,
            "name": self.name,
            "states": self.states,
            "alphabet": list(self.alphabet) if self.alphabet and named else None,
            "columns": self.columns,
            "initial": self.initial.tolist(),
            "transitions": self.transitions.tolist(),
            "ends": None if self.ends is None else self.ends.tolist(),
            "emissions": self.emissions.describe(),
            "durations": self.durations or None,
            "cut_last_stay": None if self.dynamics.cut_last_stay else False,
            "background": _describe_background(self._given_background),
        }
        return {field: value for field, value in fields.items() if value is not None}

    # The same on encoded sequences. Results with a value for each position have the sequences end to end.

    def log_odds(
        self, batch: Batch, reduction: Reduction, tilt: Tilt, against: Background | None, threads: int | None
    ) -> Floats:
        """As `evaluate`, against any background. Against none, they are log-likelihoods."""
        scores = self.emissions.evaluate(self.dynamics.trellis, batch, reduction, tilt, against, threads)
        return np.where(batch.lengths > 0, scores, 0 if self.ends is None else -np.inf)

    def log_likelihood_batch(self, batch: Batch, threads: int | None) -> Floats:
        return self.log_odds(batch, Reduction.sum, Tilt(), None, threads)

    def decode_batch(self, batch: Batch, method: str, threads: int | None) -> Indexes:
        viterbi = one_of("method", method, DECODERS) == "viterbi"
        problem = self.dynamics.trellis.on(self.emissions.observe(batch), threads)
        by_stays = viterbi and self.dynamics.splits_paths
        logs, states = problem.decode_stays(*self.dynamics.semi_markov()) if by_stays else problem.decode(viterbi)
        require_possible(logs)
        return states

    def posteriors_batch(self, batch: Batch, threads: int | None) -> Floats:
        logs, table = self.dynamics.trellis.on(self.emissions.observe(batch), threads).posteriors()
        require_possible(logs)
        return table

    def sample_batch(self, length: int, count: int, seed: int) -> tuple[Batch, Indexes]:
        """The sequences, and their states as count x length."""
        length, count = whole_number("length", length, 1, limits.SAMPLED_LENGTH), whole_number("count", count, 0)
        whole_number("count x length", count * length, 0, limits.SAMPLED_LENGTH)
        seed, graph = whole_number("seed", seed, 0), self.dynamics.trellis.graph
        paths = PathSampler(graph, graph.scores, None, length)
        if paths.log_z == -np.inf:
            raise InputError(f"the model cannot emit a sequence of length {length:,}")
        states = paths.draw_rows(count, derive_seed(seed, "states"), 1)
        return self.emissions.draw_along(states, np.random.default_rng(derive_seed(seed, "values"))), states

    def _forward(self, batch: Batch, threads: int | None) -> Floats:
        return self.dynamics.trellis.on(self.emissions.observe(batch), threads).forward(True)

    def _merge_copies(self, table: Floats) -> Floats:
        state = self.dynamics.trellis.state
        if len(state) == len(self.states):
            return table
        return np.column_stack([log_sum(table[:, state == k]) for k in range(len(self.states))])

    # The seam.

    def encode(self, sequences: Any, threads: int | None = 1) -> tuple[Batch, bool]:
        return self.emissions.encode(Recordings.of(sequences, self.columns).sequences, threads)

    @property
    def surrogate(self) -> "HMM":
        return self._by_component if isinstance(self.emissions, GaussianMixture) else self

    @cached_property
    def _by_component(self) -> "HMM":
        return self.with_parts(self.dynamics, ByComponent(**self.emissions.parameters))

    def check_background(self, background: object) -> Background:
        if background is None or isinstance(background, CustomBackground):
            return super().check_background(background)
        return self._as_background(background, against=False)

    def evaluate(self, batch: Batch, reduction: Reduction, tilt: Tilt, threads: int | None) -> Floats:
        return self.log_odds(batch, reduction, tilt, self.background, threads)

    def sampler(self, tilt: Tilt, length: Length | Gaps, background: Background) -> Sampler:
        assert not isinstance(length, tuple)
        if self.has_tilts(background):
            return self.emissions.sampler(self.dynamics.trellis, tilt, length, self.background, background)
        if tilt != Tilt() or background.fingerprint != self.background.fingerprint:
            raise InputError(
                "no temperature can be sampled with lags, or where the noise is an HMM; use the default method"
            )
        return self.emissions.own_sampler(self.dynamics.trellis, length)

    def has_tilts(self, noise: Background) -> bool:
        """Whether `sampler` can draw under any tilt. Otherwise it draws only the foreground."""
        return not (self.emissions.lags or isinstance(noise, HiddenNoise) or isinstance(self.background, HiddenNoise))

    def is_smooth(self, length: int, noise: Background) -> bool:
        """Whether a score's tail changes evenly with the length from there on, as a sum's does."""
        others = (each.hmm for each in (self.background, noise) if isinstance(each, HiddenNoise))
        return length >= _FEW_STEPS and all(has_no_rhythm(each.dynamics.trellis, length) for each in (self, *others))

    def extremes(self, length: Length, reduction: Reduction, tilt: Tilt, background: Background) -> tuple[float, float]:
        assert isinstance(length, int)
        return self.emissions.extremes(self.dynamics.trellis, tilt, length, reduction, self.background, background)

    def cells(self, length: Length) -> float:
        assert isinstance(length, int)
        own, noise = (
            length * (20 + len(self.dynamics.trellis.source)) + self.emissions.cells(length),
            self._given_background,
        )
        return own + (noise.hmm.cells(length) if isinstance(noise, HiddenNoise) else 0)

    @cached_property
    def fingerprint(self) -> str:
        t, symbols = self.dynamics.trellis, self.alphabet and self.alphabet.symbols
        arrays = t.state, t.initial, t.final, t.source, t.target, t.weights
        return digest("hmm", symbols, *arrays, self.emissions.describe(), self.background.fingerprint)


def state_names(states: object) -> tuple[str, ...]:
    """From the names, or from their number."""
    if not isinstance(states, Iterable):
        return tuple(map(str, range(whole_number("the number of states", states, 1, limits.HMM_CONTEXTS))))
    return _distinct_names("states", states)


def _distinct_names(field: str, given: Iterable[str]) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, Iterable) else ()
    if not names or not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(f"{field} must be a list of non-empty strings")
    if len(set(names)) < len(names):
        raise InputError(f"{field} repeats the name {next(name for name in names if names.count(name) > 1)!r}")
    return tuple(map(str, names))


def require_possible(log_likelihoods: Floats, cause: str = "has probability zero under the model") -> None:
    if (log_likelihoods == -np.inf).any():
        raise SequenceError(int(log_likelihoods.argmin()), cause)


def _by_sequence(table: NDArray[Any], batch: Batch, single: bool) -> Any:
    return table if single else np.split(table, np.cumsum(batch.lengths))[:-1]


def _describe_background(background: Background | None) -> dict[str, Any] | None:
    if isinstance(background, HiddenNoise):
        return {"type": "hmm"} | background.hmm.describe()
    if isinstance(background, Independent):
        return background.emissions.describe()
    if isinstance(background, Frequencies):
        return {"type": "categorical", "probabilities": background.frequencies.tolist()}
    if isinstance(background, Chain):
        return {"type": "chain", "probabilities": background.probabilities.tolist()}
    return None
