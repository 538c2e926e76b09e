"""Training: from the user's arguments to the best of several starts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from hmmtail.arrays import derive_seed
from hmmtail.errors import InputError, SequenceError, one_of, real_number, whole_number
from hmmtail.learn.start import blank_model, pieces_of, randomized, typical_values
from hmmtail.learn.trainer import Fit, Trainer
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.rows import by_name, column_names
from hmmtail.models.ordinary.symbols import Symbols
from hmmtail.models.ordinary.trellis import Indexes

METHODS = ("baum-welch", "viterbi")
_ROUNDS = ((20, 8), (6, 20), (2, 60))  # random starts still in the running, and their iterations; see bench/training.py


def fit(
    hmm: HMM | int | range | Iterable[str],
    sequences: Any,
    *,
    labels: Any = None,
    method: str = "baum-welch",
    iterations: int = 500,
    tolerance: float = 1e-3,
    pseudocount: float = 0.01,
    restarts: int = 0,
    fixed: Iterable[str] = (),
    seed: int = 0,
    emissions: str | None = None,
    alphabet: Iterable[str] | None = None,
    order: int | None = None,
    components: int | None = None,
    columns: Iterable[str] | None = None,
    threads: int | None = None,
    progress: Callable[[float, float], None] | None = None,
) -> Fit:
    """Trains from `hmm`, keeping its zeros and the parts named in `fixed`; or from a number of states, or their names.
    From a `range` of numbers, it gives the fit with the lowest BIC.

    `labels` gives the state at each position of each sequence. Without them, `method` is `baum-welch` or `viterbi`, and
    the best of the first start and `restarts` random ones is kept. Training stops when an iteration changes the total
    log-likelihood by less than `tolerance` nats. `pseudocount` is added to the count of everything that is possible.

    Without a model, `emissions` is `categorical`, `words`, `gaussian`, `gaussian-full` or `poisson`: by default the
    first for text and integers, and the third for floats. `components` makes each Gaussian a mixture of so many.
    `columns` names the features, as a data frame does. `progress` gets (iterations done, the most that there can be).
    """
    viterbi = one_of("method", method, METHODS) == "viterbi"
    iterations, restarts = whole_number("iterations", iterations, 1), whole_number("restarts", restarts, 0)
    tolerance, pseudocount = real_number("tolerance", tolerance, 0), real_number("pseudocount", pseudocount, 0, 1e100)
    seed, blank = whole_number("seed", seed, 0), not isinstance(hmm, HMM)
    sequences = list(sequences) if isinstance(sequences, Iterator) else sequences
    if columns is not None:
        sequences = by_name(sequences, columns := tuple(columns))
    if isinstance(hmm, HMM):
        if any(option is not None for option in (emissions, alphabet, order, components)):
            raise InputError("emissions, alphabet, order and components are for training from states, not from a model")
        models: Iterable[HMM] = [hmm]
    else:
        if isinstance(hmm, range) and (labels is not None or not hmm):
            raise InputError("a range of states must not be empty, and goes without labels")
        shape: Any = {"order": 1 if order is None else order, "components": 1 if components is None else components}
        shape |= {"family": emissions, "alphabet": None if alphabet is None else Symbols(alphabet)}
        models = (blank_model(states, sequences, **shape) for states in (hmm if isinstance(hmm, range) else [hmm]))
    starts = 1 + (restarts if labels is None else 0)
    runs = starts * (len(hmm) if isinstance(hmm, range) else 1)

    fits: list[Fit] = []
    for model in models:
        if model.alphabet is None or columns:
            model = model.with_parts(
                model.dynamics, model.emissions, model.columns or columns or column_names(sequences)
            )
        batch, single = model.encode(sequences, threads)
        held = _check_fixed(model, fixed := [fixed] if isinstance(fixed, str) else list(fixed), blank)
        free = model.dynamics.free_parameters | model.emissions.free_parameters
        trainer = Trainer(
            batch=batch,
            labels=None if labels is None else _encode_labels(model, labels, batch, single),
            viterbi=viterbi,
            pseudocount=pseudocount,
            tolerance=tolerance,
            fixed=held,
            parameters=sum(count for part, count in free.items() if part not in held),
            observations=_count_observations(model, batch, labelled=labels is not None),
            starts_anywhere=blank and len(batch) == 1 and pseudocount > 0,
            threads=threads,
        )
        attempts = []
        for start in range(starts):

            def report(done: int, before: int = len(fits) * starts + start) -> None:
                if progress:
                    progress(before * iterations + done, runs * iterations)

            first = model
            if blank or start:
                rng = np.random.default_rng(derive_seed(seed, start))
                values = typical_values(batch, rng)
                if blank and labels is None and len(model.states) > 1:
                    first = _best_start(model, trainer, values, rng)
                else:
                    first = randomized(model, values, rng, max(start - 1, 0), held)
            attempts.append(trainer.run(first, iterations, report))
        fits.append(max(attempts, key=lambda each: each.merit))
    best = max(fits, key=lambda each: each.merit)
    return replace(best, candidates=dict(zip(hmm, fits, strict=True))) if isinstance(hmm, range) else best


def _best_start(model: HMM, trainer: Trainer, values: Any, rng: np.random.Generator) -> HMM:
    """Many random starts race on a sample of the data, and each round drops those that are behind."""
    pieces, pseudocount = pieces_of(trainer.batch, trainer.parameters), max(trainer.pseudocount, 0.01)
    trainer = replace(
        trainer, batch=pieces, viterbi=False, pseudocount=pseudocount, tolerance=1e-3, starts_anywhere=False
    )
    running: Iterable[HMM] = (randomized(model, values, rng, number, ()) for number in range(_ROUNDS[0][0]))
    for (_, iterations), (kept, _) in zip(_ROUNDS, [*_ROUNDS[1:], (1, 0)], strict=True):
        fits: list[Fit] = []
        for start in running:
            fits = sorted([*fits, trainer.run(start, iterations)], key=lambda each: each.merit, reverse=True)[:kept]
        running = [each.model for each in fits]
    return fits[0].model


def _check_fixed(model: HMM, fixed: list[str], blank: bool) -> frozenset[str]:
    if fixed and blank:
        raise InputError("fixed needs a model to start from, whose values it keeps")
    own = model.emissions.free_parameters
    parts = {one_of("each of fixed", part, [*model.dynamics.free_parameters, "emissions", *own]) for part in fixed}
    return frozenset(parts | set(own) if "emissions" in parts else parts)


def _count_observations(model: HMM, batch: Batch, *, labelled: bool) -> int:
    missing = model.emissions.missing(batch.values)
    count = int(batch.lengths.sum() - np.count_nonzero(missing if missing.ndim == 1 else missing.all(axis=1)))
    if count <= 0:
        raise InputError("sequences hold nothing to train on")
    if len(batch) > 1 and batch.lengths.max() == 1 and len(model.states) > 1 and not labelled:
        raise InputError(
            f"each of the {len(batch):,} sequences has one step, which shows no transition; "
            "if they are the steps of one sequence, give that as one array or string"
        )
    return count


def _encode_labels(model: HMM, labels: Any, batch: Batch, single: bool) -> Indexes:
    """State indexes, with the sequences end to end. Labels are read as sequences over the states' names."""
    names, items = Symbols(model.states), [labels] if single else labels
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise InputError("labels must be a list with the states of each sequence")
    try:
        paths = list(names.encode([names.split(item) if isinstance(item, str) else item for item in items])[0])
    except SequenceError as error:
        cause = error.cause.replace("in the alphabet", "among the states").replace("symbol", "state")
        raise SequenceError(error.index, f"in its labels, {cause}") from None
    if len(paths) != len(batch):
        raise InputError(f"there are {len(batch):,} sequences, but labels for {len(paths):,}")
    for index, (path, length) in enumerate(zip(paths, batch.lengths, strict=True)):
        if len(path) != length:
            raise SequenceError(index, f"has {length:,} positions, but {len(path):,} labels")
        if (wrong := path >= len(model.states)).any():
            raise SequenceError(index, f"its label at position {wrong.argmax() + 1} is not among the states")
    return np.concatenate(paths).astype(np.int32)
