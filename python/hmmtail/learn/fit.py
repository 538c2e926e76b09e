"""Training: count each parameter's expected uses, set it to its share, and repeat."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hmmtail._core import Reduction
from hmmtail.arrays import Floats, derive_seed, frozen
from hmmtail.errors import InputError, SequenceError, one_of, real_number, whole_number
from hmmtail.learn.start import blank_model
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.emissions import UNVISITED
from hmmtail.models.ordinary.hmm import HMM, require_possible
from hmmtail.models.ordinary.trellis import Indexes

METHODS = ("baum-welch", "viterbi")
_SAMPLE = 20_000  # values from which a random start takes its emissions


@dataclass(frozen=True, eq=False)
class Fit:
    """`log_likelihoods` has the total after each iteration, so the last is that of `model`. With labels or Viterbi
    training, it is that of the sequences together with their states."""

    model: HMM
    log_likelihoods: Floats
    converged: bool
    unvisited: tuple[str, ...]  # states that no sequence used
    collapsed: tuple[str, ...]  # states whose variance had to be held above zero

    def __repr__(self) -> str:
        return f"<Fit: {'; '.join(self.remarks())}>"

    def remarks(self) -> Iterator[str]:
        verdict, steps = "converged" if self.converged else "not converged", len(self.log_likelihoods)
        yield f"{verdict} after {steps} iteration{'s' * (steps > 1)}, log-likelihood {self.log_likelihoods[-1]:.4f}"
        if self.unvisited:
            yield f"no sequence visits state {', '.join(self.unvisited)}"
        if self.collapsed:
            yield f"the variance of state {', '.join(self.collapsed)} collapsed, and is held at a floor"


def fit(
    hmm: HMM | int | Iterable[str],
    sequences: Any,
    *,
    labels: Any = None,
    method: str = "baum-welch",
    iterations: int = 500,
    tolerance: float = 1e-3,
    pseudocount: float = 0.01,
    restarts: int = 0,
    seed: int = 0,
    emissions: str | None = None,
    alphabet: Iterable[str] | None = None,
    order: int | None = None,
    threads: int | None = None,
    progress: Callable[[float, float], None] | None = None,
) -> Fit:
    """Trains from `hmm`, keeping its zeros and its durations' ties; or from a number of states, or their names.

    `labels` gives the state at each position of each sequence. Without them, `method` is `baum-welch` or `viterbi`, and
    the best of the first start and `restarts` random ones is kept. Training stops when an iteration changes the total
    log-likelihood by less than `tolerance` nats. `pseudocount` is added to the count of everything that is possible.

    Without a model, `emissions` is `categorical`, `gaussian`, `gaussian-full` or `poisson`: by default the first for
    text and integers, and the second for floats. `progress` gets (iterations done, the most that there can be).
    """
    viterbi = one_of("method", method, METHODS) == "viterbi"
    iterations, restarts = whole_number("iterations", iterations, 1), whole_number("restarts", restarts, 0)
    tolerance, pseudocount = real_number("tolerance", tolerance, 0), real_number("pseudocount", pseudocount, 0, 1e100)
    seed = whole_number("seed", seed, 0)
    sequences = list(sequences) if isinstance(sequences, Iterator) else sequences
    if not isinstance(hmm, HMM):
        first = blank_model(hmm, sequences, emissions, alphabet, 1 if order is None else order)
    elif emissions is None and alphabet is None and order is None:
        first = hmm
    else:
        raise InputError("emissions, alphabet and order are for training from states alone, not from a model")

    batch, single = first.encode(sequences, threads)
    if not batch.lengths.any():
        raise InputError("sequences hold nothing to train on")
    known = None if labels is None else _encode_labels(first, labels, batch, single)
    trainer, starts = _Trainer(batch, known, viterbi, pseudocount, threads), 1 + (restarts if known is None else 0)

    def attempt(start: int) -> Fit:
        def report(done: int) -> None:
            if progress:
                progress(start * iterations + done, starts * iterations)

        rng = np.random.default_rng(derive_seed(seed, start))
        model = first if first is hmm and start == 0 else _randomized(first, batch, rng)
        return trainer.run(model, iterations, tolerance, report)

    # A collapsed state has a likelihood as high as its floor allows, which says nothing for the fit.
    return max(map(attempt, range(starts)), key=lambda f: (not f.collapsed, f.log_likelihoods[-1]))


@dataclass(frozen=True)
class _Trainer:
    batch: Batch
    labels: Indexes | None
    viterbi: bool
    pseudocount: float
    threads: int | None

    def run(self, model: HMM, iterations: int, tolerance: float, report: Callable[[int], None]) -> Fit:
        total, counts = self._expect(model, counting=True)
        totals, converged = [total], False
        while len(totals) <= iterations and not converged:
            edges, first, last, statistics = counts
            emissions, visits, collapsed = model.emissions.refit(statistics, self.pseudocount)
            model = model.with_parts(model.dynamics.refit(edges, first, last, self.pseudocount), emissions)
            total, counts = self._expect(model, counting=len(totals) < iterations)
            converged = abs(total - totals[-1]) < tolerance
            totals.append(total)
            report(len(totals) - 1)
        unvisited, held = (tuple(model.states[k] for k in np.flatnonzero(m)) for m in (visits <= UNVISITED, collapsed))
        return Fit(model, frozen(np.array(totals[1:])), converged, unvisited, held)

    def _expect(self, model: HMM, *, counting: bool) -> tuple[float, list[Floats]]:
        """The total log-likelihood and the expected counts. Even with labels, which copy of a state emits is hidden."""
        observed = model.emissions.observe(self.batch)
        problem = model.dynamics.trellis.on(observed, self.threads, labels=self.labels)
        reduction = Reduction.max if self.viterbi else Reduction.sum
        logs, *counts = problem.count(self.viterbi) if counting else (problem.score(reduction),)
        labelled = "" if self.labels is None else ", with its labels"
        require_possible(logs, f"has probability zero under the model{labelled}")
        return float(logs.sum()), counts


def _randomized(model: HMM, batch: Batch, rng: np.random.Generator) -> HMM:
    ends = np.cumsum(batch.lengths)
    picks = rng.integers(ends[-1], size=_SAMPLE) if ends[-1] > _SAMPLE else np.arange(ends[-1])
    values = batch.values[picks + (batch.starts + batch.lengths - ends)[np.searchsorted(ends, picks, "right")]]
    return model.with_parts(model.dynamics.randomized(rng), model.emissions.randomized(values, rng))


def _encode_labels(model: HMM, labels: Any, batch: Batch, single: bool) -> Indexes:
    """State indexes, with the sequences end to end. Labels are read as sequences over the states' names."""
    names, items = Alphabet(model.states), [labels] if single else labels
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise InputError("labels must be a list with the states of each sequence")
    try:
        paths = list(names.encode([i.split() if names.has_words and isinstance(i, str) else i for i in items])[0])
    except SequenceError as error:
        cause = error.cause.replace("in the alphabet", "among the states").replace("symbol", "state")
        raise SequenceError(error.index, f"in its labels, {cause}") from None
    if len(paths) != len(batch):
        raise InputError(f"there are {len(batch):,} sequences, but labels for {len(paths):,}")
    for index, (path, length) in enumerate(zip(paths, batch.lengths, strict=True)):
        if len(path) != length:
            raise SequenceError(index, f"has {length:,} positions, but {len(path):,} labels")
        if (path >= len(model.states)).any():  # states named A, C, G and T would admit N
            raise SequenceError(index, "has a label that is not among the states")
    return np.concatenate(paths).astype(np.int32)
