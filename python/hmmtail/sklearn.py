"""Ordinary HMMs as scikit-learn estimators. They need the `sklearn` extra. `X` is a list of sequences."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, DensityMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from hmmtail.arrays import Floats, log_sum
from hmmtail.errors import InputError
from hmmtail.learn.fit import PSEUDOCOUNT, fit
from hmmtail.learn.shapes import first_value
from hmmtail.learn.start import blank_model
from hmmtail.models.ordinary.categorical import Categorical
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.recordings import Recordings
from hmmtail.models.ordinary.symbols import is_table


class _Trained(BaseEstimator):  # type: ignore[misc]
    """The parameters are those of `hmmtail.fit`. `states` may be a range, or a model to start from."""

    def __init__(
        self,
        states: Any = 2,
        *,
        emissions: str | None = None,
        alphabet: Any = None,
        order: int | None = None,
        components: int | None = None,
        lags: int | None = None,
        method: str = "baum-welch",
        iterations: int = 500,
        tolerance: float = 1e-3,
        pseudocount: float = PSEUDOCOUNT,
        variance_prior: Any = None,
        restarts: int = 0,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.states, self.emissions, self.alphabet = states, emissions, alphabet
        self.order, self.components, self.lags = order, components, lags
        self.method, self.iterations, self.tolerance, self.restarts = method, iterations, tolerance, restarts
        self.pseudocount, self.variance_prior, self.seed, self.threads = pseudocount, variance_prior, seed, threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags

    def _options(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_params(deep=False).items() if name != "states"}


class HMMEstimator(DensityMixin, _Trained):  # type: ignore[misc]
    """One HMM of all the sequences. After `fit`, `model_` is the `HMM` and `fit_` the `Fit`."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_ = fit(self.states, _sequences(X), **self._options())
        self.model_ = self.fit_.model
        return self

    def score_samples(self, X: Any) -> Floats:
        """Each sequence's log-likelihood."""
        check_is_fitted(self)
        return self.model_.log_likelihood(_sequences(X), threads=self.threads)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of a sequence."""
        return float(self.score_samples(X).mean())

    def predict(self, X: Any) -> list[Any]:
        """Each sequence's likeliest path."""
        check_is_fitted(self)
        return self.model_.decode(_sequences(X), threads=self.threads)

    def predict_proba(self, X: Any) -> list[Floats]:
        """Each sequence's posteriors."""
        check_is_fitted(self)
        return self.model_.posteriors(_sequences(X), threads=self.threads)


class HMMClassifier(ClassifierMixin, _Trained):  # type: ignore[misc]
    """An HMM for each class, weighed by the class's share. `models_` has them in the order of `classes_`."""

    def fit(self, X: Any, y: Any) -> Self:
        sequences, y, options = _sequences(X), column_or_1d(y, warn=True), self._options()
        check_classification_targets(y)
        if len(y) != len(sequences):
            raise InputError(f"there are {len(sequences):,} sequences, but {len(y):,} labels")
        self.classes_, owners, counts = np.unique(y, return_inverse=True, return_counts=True)
        self.class_prior_ = counts / len(y)
        if not isinstance(self.states, HMM) and not self.lags and (self.components or 1) == 1:
            options |= self._shared_emissions(sequences)
        members = ([sequences[i] for i in np.flatnonzero(owners == k)] for k in range(len(counts)))
        self.models_ = [fit(self.states, each, **options).model for each in members]
        return self

    def _shared_emissions(self, sequences: list[Any]) -> dict[str, Any]:
        """All classes must read the data alike, and know the symbols that only others have."""
        given = Recordings.of(sequences, None).sequences
        emissions = blank_model(
            1, given, family=self.emissions, alphabet=self.alphabet, order=1, components=1, lags=0
        ).emissions
        if isinstance(emissions, Categorical):
            return {"emissions": self.emissions or "categorical", "alphabet": emissions.alphabet}
        return {"emissions": self.emissions or "gaussian"}

    def predict_log_proba(self, X: Any) -> Floats:
        """sequences x classes. A sequence that every model rules out gets the classes' shares."""
        check_is_fitted(self)
        sequences = _sequences(X)
        logs = np.column_stack([model.log_likelihood(sequences, threads=self.threads) for model in self.models_])
        logs = np.where(np.isneginf(logs).all(axis=1, keepdims=True), 0, logs) + np.log(self.class_prior_)
        return logs - log_sum(logs)[:, None]

    def predict_proba(self, X: Any) -> Floats:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> Any:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]


def _sequences(X: Any) -> list[Any]:
    """As scikit-learn splits it: each item, or each row, is a sequence."""
    items = (
        list(np.asarray(X)) if is_table(X) else list(X) if np.iterable(X) and not isinstance(X, str | Mapping) else []
    )
    if not items or not all(map(np.iterable, items)):
        raise InputError("X must be a list of sequences, and not empty; give one sequence as [sequence]")
    # Numbers in nested lists could be read as the steps of one sequence.
    return [
        np.array(item) if isinstance(item, list | tuple) and not isinstance(first_value(item), str) else item
        for item in items
    ]
