"""The hidden half of an ordinary HMM: how its states follow one another, and how that becomes a first-order trellis.

A context is a string of up to `order` states. Each context is a node, and a state with a duration has further copies.
"""

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hmmtail import limits
from hmmtail.arrays import Floats, as_distributions, as_floats, frozen, log, normalized
from hmmtail.errors import InputError, whole_number
from hmmtail.models.background import context_table
from hmmtail.models.ordinary.durations import ADVANCE, LEAVE, LOOP, Duration, ExplicitDuration, MinimumDuration
from hmmtail.models.ordinary.trellis import Trellis

# Of a random start: each state tends to last, has no tendency, leads to the next, or each context leads somewhere.
STYLES = ("sticky", "flat", "cyclic", "arbitrary")
# An early state's share of a long run, over its share of the early steps. A pseudocount in training leaves about 1e-3.
_HARDLY_EVER = 5e-3


class Dynamics:
    """The arguments are those of `HMM`."""

    def __init__(
        self,
        states: Sequence[str],
        initial: ArrayLike,
        transitions: ArrayLike,
        ends: ArrayLike | None = None,
        durations: Mapping[Any, Duration] | None = None,
        cut_last_stay: bool = True,
    ) -> None:
        self.states, self.cut_last_stay, count = tuple(states), bool(cut_last_stay), len(states)
        if isinstance(transitions, np.ndarray):
            _check_edges(int(np.count_nonzero(transitions)))  # before it is copied
        transitions = as_floats("transitions", transitions)
        self.order = transitions.ndim - 1
        if self.order < 1 or set(transitions.shape) != {count}:
            raise InputError(f"transitions must be {count} x {count} for {count} states, not {_shape(transitions)}")
        check_size(count, self.order, int(np.count_nonzero(transitions)))

        initial = as_floats("initial", initial)
        if initial.shape != transitions.shape[1:]:
            first = "state" if self.order == 1 else f"{self.order} states"
            raise InputError(
                f"initial must have the shape {_shape(transitions[0])}, for the first {first}, not {_shape(initial)}"
            )
        self.initial = frozen(as_distributions("initial", initial.ravel()).reshape(initial.shape))

        self.ends = None if ends is None else frozen(as_floats("ends", ends))
        ending = np.zeros(count) if self.ends is None else self.ends
        if ending.shape != (count,) or not ((ending >= 0) & (ending <= 1)).all():
            raise InputError(f"ends must be {count} probabilities, one for each state")
        if self.ends is not None and not ending.any():
            raise InputError("ends are all 0, so no sequence could end; leave them out")
        rows = np.column_stack([transitions.reshape(-1, count), np.resize(ending, initial.size)])
        checked = as_distributions("transitions" if ends is None else "transitions, with its end,", rows)
        if not np.array_equal(checked, rows):
            rows[:, :-1] = normalized(rows[:, :-1], 0) * (1 - rows[:, -1:])  # contexts share their state's end
        self.transitions = frozen(rows[:, :-1].reshape(transitions.shape))

        # contexts x states: the next state, given that there is one. Shorter contexts read it off `initial`.
        openings = [self.initial.reshape(count**size, count, -1).sum(axis=2) for size in range(self.order)]
        onward = normalized(np.vstack([*openings, rows[:, :-1]]), 0)
        self._first, self._onward, self._ending = onward[0], onward[1:], ending
        self._following = context_table(count, self.order)[1:] - 1
        self._last = np.arange(len(self._onward)) % count
        # The same with the end as a last column.
        self._steps = np.column_stack([self._onward * (1 - ending[self._last, None]), ending[self._last]])

        self.durations = self._checked(durations)
        self._exits = self._steps.copy()  # given that a path leaves the context's ladder
        for k in self.durations:
            self._exits[k, k] = 0
            self._exits[k] = normalized(self._exits[k], 0)
        self._expand()

    def _checked(self, durations: object) -> dict[int, Duration]:
        if durations is None:
            return {}
        if not isinstance(durations, Mapping):
            raise InputError("durations must be a {state: duration} mapping")
        checked = {}
        for key, duration in durations.items():
            if isinstance(key, str) and key not in self.states:
                raise InputError(f"durations has {key!r}, which is not one of the states")
            last = len(self.states) - 1
            k = self.states.index(key) if isinstance(key, str) else whole_number("a key of durations", key, 0, last)
            if not isinstance(duration, Duration):
                raise InputError(
                    f"durations[{key!r}] must be a MinimumDuration, NegativeBinomialDuration or ExplicitDuration"
                )
            if self.order > 1:
                raise InputError("durations are for first-order models only")
            if isinstance(duration, ExplicitDuration) and self.transitions[k, k] > 0:
                raise InputError(f"state {self.states[k]!r} has an explicit duration, so it cannot move to itself")
            checked[k] = duration
        return dict(sorted(checked.items()))

    def _expand(self) -> None:
        """Builds the trellis, and notes which step of a ladder and which exit each edge takes."""
        contexts, extra = len(self._exits), {k: duration.copies - 1 for k, duration in self.durations.items()}
        nodes = whole_number("the states with their copies", contexts + sum(extra.values()), 1, limits.GRAPH_STATES)
        context, above = np.arange(nodes), np.arange(nodes)
        ladder = np.tile([0.0, 0.0, 1.0], (nodes, 1))
        self._copies, free = {}, contexts
        for k, duration in self.durations.items():
            copies = self._copies[k] = np.append(k, free + np.arange(extra[k]))
            context[copies], above[copies[:-1]], ladder[copies] = k, copies[1:], duration.ladder(self._steps[k, k])
            free += extra[k]

        loops, advances, leaving = (np.flatnonzero(ladder[:, step]) for step in (LOOP, ADVANCE, LEAVE))
        possible = self._exits[:, :-1] > 0
        _check_edges(possible.sum(axis=1)[context[leaving]].sum())
        which, next_state = np.nonzero(possible[context[leaving]])
        leaves = leaving[which]
        source = np.concatenate([leaves, loops, advances])
        target = np.concatenate([self._following[context[leaves], next_state], loops, above[advances]])
        step = np.repeat([LEAVE, LOOP, ADVANCE], [len(leaves), len(loops), len(advances)])
        weights = log(ladder[source, step])
        weights[: len(leaves)] += log(self._exits[context[leaves], next_state])

        # A path may stop anywhere, unless it must take an end or finish its stay.
        self._must_leave = np.full(nodes, self.ends is not None or not self.cut_last_stay)
        final = np.where(self._must_leave, ladder[:, LEAVE], 1) * (1 if self.ends is None else self._exits[context, -1])
        initial = np.append(self._first, np.zeros(nodes - len(self._first)))

        order = np.argsort(source, kind="stable")
        self._context, self._step = context, step[order]
        state, source, target = (indexes.astype(np.int32) for indexes in (self._last[context], source, target))
        self.trellis = Trellis(state, log(initial), log(final), source[order], target[order], weights[order])

    def _visits_from(self, start: Floats) -> Floats:
        """To each context in a run of about 1e12 steps, where a sequence that ends is followed by another.

        Unlike an eigenvector, they suit reducible and periodic chains too.
        """
        moves = np.outer(self._exits[:, -1], self._start)
        moves[np.arange(len(moves))[:, None], self._following] += self._exits[:, :-1]
        for k, duration in self.durations.items():
            moves[k] /= duration.mean(self._steps[k, k])
        np.fill_diagonal(moves, 0)
        return np.asarray(np.linalg.solve((np.diag(moves.sum(axis=1) + 1e-12) - moves).T, start))

    @property
    def _start(self) -> Floats:
        return np.append(self._first, np.zeros(len(self._exits) - len(self._first)))

    @cached_property
    def _visits(self) -> Floats:
        """The share of a long run that each context takes."""
        visits = self._visits_from(self._start)
        return np.asarray(visits / visits.sum())

    @cached_property
    def occupancy(self) -> Floats:
        """The same for each state. None gets nothing, or what only that state emits would have infinite log-odds."""
        return normalized(np.maximum(np.bincount(self._last, self._visits), 1e-15), 0)

    def midway(self, length: int) -> "Dynamics":
        """For scoring a stretch from anywhere in a run: its trellis starts as the run is spread over the nodes.

        Some states are passed early, and then never or hardly ever again, as in a left-to-right model. They get their
        expected steps, and the long run that follows gets as many in all, or `length` if that is more.
        """
        visits = np.maximum(self._visits, 0)
        early = np.maximum(self._visits_from(self._start - self._visits), 0)
        early[visits * early.sum() >= _HARDLY_EVER * early] = 0
        early[: -self.initial.size] = 0  # the shorter contexts of a higher order
        shares = normalized(early + max(early.sum(), length) * visits, 0)[self._context]
        for k, duration in self.durations.items():
            ladder = duration.ladder(min(self._steps[k, k], 1 - 1e-15))
            moving = 1 - ladder[:, LOOP]
            shares[self._copies[k]] *= normalized(np.cumprod([1, *(ladder[:, ADVANCE] / moving)[:-1]]) / moving, 0)
        midway = copy.copy(self)
        midway.trellis = replace(self.trellis, initial=log(shares), final=np.zeros(len(shares)))
        return midway

    @property
    def splits_paths(self) -> bool:
        """Whether one path of states is several paths of the trellis."""
        return any(not isinstance(d, ExplicitDuration) and d.looping() > 1 for d in self.durations.values())

    def semi_markov(self) -> tuple[list[tuple[int, int, float, list[float], bool]], Floats, Floats, Floats]:
        """A first-order model as whole stays, for `TrellisProblem.decode_stays`."""
        lengths, exits, final = [], self._steps.copy(), np.ones(len(self.states))
        np.fill_diagonal(exits, 0)
        exits = normalized(exits, 0)
        for k, stay in enumerate(np.diagonal(self._steps)):
            duration = self.durations.get(k, MinimumDuration(1))
            cut = k not in self.durations or not self._must_leave[k]
            if isinstance(duration, ExplicitDuration):
                lengths.append((duration.copies, 0, 0.0, log(duration.probabilities).tolist(), cut))
            else:
                lengths.append((duration.copies, duration.looping(), stay, [], cut))
            if self.ends is not None:
                final[k] = self.ends[k] if cut else exits[k, -1]
        return lengths, log(self._first), log(exits[:, :-1]), log(final)

    @property
    def free_parameters(self) -> dict[str, int]:
        """How many probabilities of each part training can set."""
        explicit = [d.probabilities for d in self.durations.values() if isinstance(d, ExplicitDuration)]
        rows = np.count_nonzero(self.transitions, axis=-1)
        return {
            "initial": int(np.count_nonzero(self.initial)) - 1,
            "transitions": int(np.maximum(rows - 1, 0).sum() + np.count_nonzero(self._ending % 1)),
            "durations": int(sum(np.count_nonzero(probabilities) - 1 for probabilities in explicit)),
        }

    def refit(
        self, edges: Floats, first: Floats, last: Floats, pseudocount: float, fixed: Collection[str]
    ) -> "Dynamics":
        """The likeliest dynamics for these uses of the trellis's edges, first nodes and last nodes.

        What is impossible stays so, copies keep sharing their probabilities, and what was never used keeps its own.
        """
        count, trellis, leaves = len(self.states), self.trellis, self._step == LEAVE
        ladder = np.bincount(3 * trellis.source + self._step, edges, 3 * len(last)).astype(float).reshape(-1, 3)
        ladder[:, LEAVE] += last * self._must_leave
        exits = np.zeros(self._exits.shape)
        np.add.at(exits, (self._context[trellis.source[leaves]], trellis.state[trellis.target[leaves]]), edges[leaves])
        exits[:, -1] = np.bincount(self._context, last)
        exits = np.where(self._exits > 0, exits + pseudocount, 0)

        steps = exits.copy()
        durations: dict[int, Duration] = {}
        for k, duration in self.durations.items():
            durations[k], stay = duration.refit(ladder[self._copies[k]], pseudocount, self._steps[k, k])
            steps[k] = (1 - stay) * normalized(exits[k], self._exits[k])
            steps[k, k] = stay
        totals = np.bincount(self._last, steps.sum(axis=1))
        ending = np.divide(np.bincount(self._last, steps[:, -1]), totals, self._ending.copy(), where=totals > 0)
        opening = normalized(np.where(self._first > 0, first[:count] + pseudocount, 0), self._first)
        return self._with(opening, normalized(steps[:, :-1], self._onward), ending, durations, fixed)

    def entries(self, edges: Floats) -> Floats:
        """How often these uses of the edges enter each context of full length."""
        return np.bincount(self._context[self.trellis.target], edges, len(self._exits))[-self.initial.size :].astype(
            float
        )

    def starting_as(self, entries: Floats) -> "Dynamics":
        initial = normalized(entries + 1e-3, 0).reshape(self.initial.shape)
        return Dynamics(self.states, initial, self.transitions, self.ends, self.durations, self.cut_last_stay)

    def randomized(self, rng: np.random.Generator, style: str, fixed: Collection[str]) -> "Dynamics":
        """Another start for training, with the same zeros and ends. `style` is one of STYLES."""
        (contexts, count), weights = self._onward.shape, rng.exponential(size=self._onward.shape) + 0.1
        if style == "flat":
            weights = weights**0.1
        else:
            favoured = {
                "sticky": self._last,
                "cyclic": (self._last + 1) % count,
                "arbitrary": rng.integers(count, size=contexts),
            }
            weights[np.arange(contexts), favoured[style]] += count * (2 + 20 * rng.random() ** 2)
        onward = normalized(weights * (self._onward > 0), 0)
        return self._with(normalized(1.0 * (self._first > 0), 0), onward, self._ending, self.durations, fixed)

    def _with(
        self, initial: Floats, onward: Floats, ending: Floats, durations: Mapping[int, Duration], fixed: Collection[str]
    ) -> "Dynamics":
        count = len(self.states)
        for _ in range(1, self.order):
            opening, onward = onward[: initial.size], onward[initial.size :]
            initial = (initial[:, None] * opening).ravel()
        transitions = onward * (1 - np.resize(ending, len(onward)))[:, None]
        return Dynamics(
            self.states,
            self.initial if "initial" in fixed else initial.reshape((count,) * self.order),
            self.transitions if "transitions" in fixed else transitions.reshape(self.transitions.shape),
            self.ends if "transitions" in fixed or self.ends is None else ending,
            self.durations if "durations" in fixed else durations,
            self.cut_last_stay,
        )


def _check_edges(count: int) -> None:
    whole_number("the transitions of the states and their copies", count, 0, limits.GRAPH_EDGES)


def check_size(states: int, order: int, transitions: int) -> None:
    """`transitions` counts those that are possible."""
    if states**order > limits.HMM_CONTEXTS:
        raise InputError(
            f"{states:,} states at order {order} make {states**order:,} contexts, above the limit of "
            f"{limits.HMM_CONTEXTS:,}"
        )
    _check_edges(transitions)


def _shape(array: Floats) -> str:
    return " x ".join(map(str, array.shape)) or "one number"
