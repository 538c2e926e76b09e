"""Training: from the user's arguments to the best of several starts."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hmmtail import limits
from hmmtail.arrays import derive_seed
from hmmtail.errors import InputError, SequenceError, one_of, real_number, whole_number
from hmmtail.learn import components as mixtures
from hmmtail.learn import twins
from hmmtail.learn.prior import prior_for
from hmmtail.learn.start import blank_model, pieces_of, randomized, typical_values
from hmmtail.learn.trainer import Fit, Trainer
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.autoregressive import Autoregressive
from hmmtail.models.ordinary.gaussian import Gaussian
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.mixture import GaussianMixture
from hmmtail.models.ordinary.recordings import Recordings
from hmmtail.models.ordinary.symbols import Symbols
from hmmtail.models.ordinary.trellis import Indexes

METHODS = ("baum-welch", "viterbi")
PSEUDOCOUNT = 0.01
_REGROUPINGS = 3  # starts of a mixture that come from a fit of its components as states
_ROUNDS = ((20, 8), (6, 20), (2, 60))  # random starts still in the running, and their iterations; see bench/training.py


def fit(
    hmm: HMM | int | range | Iterable[str],
    sequences: Any,
    *,
    labels: Any = None,
    method: str = "baum-welch",
    iterations: int = 500,
    tolerance: float = 1e-3,
    pseudocount: float = PSEUDOCOUNT,
    variance_prior: ArrayLike | None = None,
    restarts: int = 0,
    fixed: Iterable[str] = (),
    seed: int = 0,
    emissions: str | None = None,
    alphabet: Iterable[str] | None = None,
    order: int | None = None,
    components: int | None = None,
    lags: int | None = None,
    columns: Iterable[str] | None = None,
    name: str | None = None,
    threads: int | None = None,
    progress: Callable[[float, float], None] | None = None,
) -> Fit:
    """Trains from `hmm`, keeping its zeros and the parts named in `fixed`; or from a number of states, or their names.
    From a `range` of numbers, it gives the fit with the lowest BIC.

    `labels` gives the state at each position of each sequence. Without them, `method` is `baum-welch` or `viterbi`, and
    the best of the first start and `restarts` random ones is kept. Training stops when an iteration changes the total
    log-likelihood by less than `tolerance` nats. `pseudocount` is added to the count of everything that is possible.
    A Gaussian gets so many further values of variance `variance_prior`, which by default follows the data's scale.

    Without a model, `emissions` is `categorical`, `words`, `gaussian`, `gaussian-full` or `poisson`: by default the
    first for text and small integers, and the third for floats. `components` makes each Gaussian a mixture of so many,
    and `lags` makes its mean linear in so many earlier steps.
    `columns` names the features, as a data frame does, and `name` the model.
    `progress` gets (iterations done, the most that there can be).
    """
    viterbi = one_of("method", method, METHODS) == "viterbi"
    iterations, restarts = whole_number("iterations", iterations, 1), whole_number("restarts", restarts, 0)
    tolerance, pseudocount = real_number("tolerance", tolerance, 0), real_number("pseudocount", pseudocount, 0, 1e100)
    seed, blank = whole_number("seed", seed, 0), not isinstance(hmm, HMM)
    sequences = list(sequences) if isinstance(sequences, Iterator) else sequences
    columns = None if columns is None else (columns,) if isinstance(columns, str) else tuple(columns)
    labels = _in_order(labels, sequences)
    given = Recordings.of(sequences, columns or (hmm.columns if isinstance(hmm, HMM) else None))
    sequences = given.sequences
    if isinstance(hmm, HMM):
        if any(option is not None for option in (emissions, alphabet, order, components, lags)):
            raise InputError(
                "emissions, alphabet, order, components and lags are for training from states, not from a model"
            )
        models: Iterable[HMM] = [hmm]
    else:
        if isinstance(hmm, range) and (labels is not None or not hmm):
            raise InputError("a range of states must not be empty, and goes without labels")
        shape: Any = {"order": 1 if order is None else order, "components": 1 if components is None else components}
        lags = whole_number("lags", lags or 0, 0, limits.LAGGED_VALUES)
        shape |= {
            "lags": lags,
            "family": emissions,
            "alphabet": alphabet if alphabet is None or isinstance(alphabet, Symbols) else Symbols(alphabet),
        }
        models = (blank_model(states, sequences, **shape) for states in (hmm if isinstance(hmm, range) else [hmm]))
    starts = 1 + (restarts if labels is None else 0)
    runs = starts * (len(hmm) if isinstance(hmm, range) else 1)

    fits: list[Fit] = []
    for model in models:
        # For symbols, `columns` can only choose a frame's column.
        named = None if model.alphabet and given.columns else model.columns or columns or given.columns
        model = model.with_parts(model.dynamics, model.emissions, named, name)
        batch, single = model.encode(sequences, threads)
        observations = _count_observations(model, batch, labelled=labels is not None)
        prior = prior_for(model.emissions, batch, pseudocount, variance_prior)
        if lags and isinstance(model.emissions, Gaussian):
            whole_number("lags x features", lags * model.emissions.features, 1, limits.LAGGED_VALUES)
            model = model.with_parts(model.dynamics, Autoregressive.blank_for(model.emissions, batch, lags, prior))
        held = _check_fixed(model, fixed := [fixed] if isinstance(fixed, str) else list(fixed), blank)
        free = model.dynamics.free_parameters | model.emissions.free_parameters
        trainer = Trainer(
            batch=batch,
            labels=None if labels is None else _encode_labels(model, given.by_row(labels), batch, single),
            viterbi=viterbi,
            prior=prior,
            tolerance=tolerance,
            fixed=held,
            parameters=sum(count for part, count in free.items() if part not in held),
            observations=observations,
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
                values = typical_values(batch, model.emissions.lags, rng)
                if blank and labels is None and len(model.states) > 1:
                    first = _best_start(model, trainer, values, rng)
                else:
                    first = randomized(model, values, rng, max(start - 1, 0), held)
            attempts.append(trainer.run(first, iterations, report))
        if not blank and labels is None and (other := _parted_start(model, attempts[0].model, trainer, seed)):
            attempts.append(trainer.run(other, iterations))
        fits.append(max(attempts, key=lambda each: each.merit))
    best = max(fits, key=lambda each: each.merit)
    if isinstance(hmm, range) and (best := replace(best, candidates=dict(zip(hmm, fits, strict=True)))).doubt:
        warnings.warn(best.doubt, stacklevel=2)
    return best


def _best_start(model: HMM, trainer: Trainer, values: Any, rng: np.random.Generator) -> HMM:
    """Many random starts race on a sample of the data."""
    pieces, emissions = pieces_of(trainer.batch, trainer.parameters), model.emissions
    prior = trainer.prior if trainer.prior.pseudocount else prior_for(emissions, pieces, PSEUDOCOUNT, None)
    starts: Iterable[HMM] = (randomized(model, values, rng, number, ()) for number in range(_ROUNDS[0][0]))
    if isinstance(emissions, GaussianMixture) and emissions.weights.size <= mixtures.MOST_COMPONENTS:
        fitted = _best_start(mixtures.by_component(model), trainer, values, rng)
        starts = [*(mixtures.regrouped(model, fitted, pieces, rng) for _ in range(_REGROUPINGS)), *starts]
    return _race(starts, replace(trainer, batch=pieces, prior=prior, starts_anywhere=False))


def _parted_start(start: HMM, fitted: HMM, trainer: Trainer, seed: int) -> HMM | None:
    """If states that were equal are still alike after training, the start with other emissions for them."""
    if not (groups := twins.equal_groups(start, trainer.fixed)):
        return None
    if not (alike := twins.still_alike(fitted, groups, pieces_of(trainer.batch, 0))).any():
        return None
    rng = np.random.default_rng(derive_seed(seed, "twins"))
    values = typical_values(trainer.batch, start.emissions.lags, rng)
    others = (start.emissions.randomized(values, rng) for _ in range(_ROUNDS[1][0]))
    # On the whole data, since the model's zeros may rule out a piece.
    return _race((twins.parted(start, other, alike, trainer.fixed) for other in others), trainer)


def _race(starts: Iterable[HMM], trainer: Trainer) -> HMM:
    """Each round drops those that are behind."""
    trainer = replace(trainer, viterbi=False, tolerance=1e-3)
    for (_, iterations), (kept, _) in zip(_ROUNDS, [*_ROUNDS[1:], (1, 0)], strict=True):
        fits: list[Fit] = []
        for start in starts:
            fits = sorted([*fits, trainer.run(start, iterations)], key=lambda each: each.merit, reverse=True)[:kept]
        starts = [each.model for each in fits]
    return fits[0].model


def _in_order(labels: Any, sequences: Any) -> Any:
    """Labels by name go with the sequences of those names."""
    if not isinstance(labels, Mapping):
        return labels
    if not isinstance(sequences, Mapping) or labels.keys() != sequences.keys():
        raise InputError("a mapping of labels goes with a mapping of sequences that has the same keys")
    return [labels[name] for name in sequences]


def _check_fixed(model: HMM, fixed: list[str], blank: bool) -> frozenset[str]:
    if fixed and blank:
        raise InputError("fixed needs a model to start from, whose values it keeps")
    own = model.emissions.free_parameters
    parts = {one_of("each of fixed", part, [*model.dynamics.free_parameters, "emissions", *own]) for part in fixed}
    return frozenset(parts | set(own) if "emissions" in parts else parts)


def _count_observations(model: HMM, batch: Batch, *, labelled: bool) -> int:
    missing = model.emissions.missing(batch.values)
    blank = missing.all(axis=1) if missing.ndim > 1 and missing.any() else missing
    count = int(batch.lengths.sum() - np.count_nonzero(blank))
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
