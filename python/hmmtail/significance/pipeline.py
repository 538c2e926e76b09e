"""Score, adjust, look up: the one way from sequences to p-values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hmmtail.arrays import Bools, Floats, Ints
from hmmtail.calibration.calibration import Calibration
from hmmtail.errors import InputError, one_of
from hmmtail.models import log_odds
from hmmtail.models.alignment.alignment import QueryAlignment
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.models.profile.profile import Profile
from hmmtail.output.columns import to_pandas
from hmmtail.significance import missing
from hmmtail.significance.adjusted import adjusted_scores
from hmmtail.significance.predictor import Predicted, predictor_for
from hmmtail.significance.shuffled import composition_gains
from hmmtail.significance.unknown import favours_unknowns, mean_filled_scores

if TYPE_CHECKING:
    import pandas

NULLS = ("background", "composition")
_PREDICTED_AT_ONCE = 1 << 22  # residues x symbols, at 4 bytes each
_FEW = 1000, 250_000  # sequences and residues; the predictions of more would only push each other out of the store
_RAREST = 1e-6  # a symbol that the background lacks is predicted as if it had this frequency


@dataclass(frozen=True)
class PValues:
    """Arrays with an entry for each sequence, or numbers for one sequence.

    `log10_p` is that of `score - bias`, and its error is a standard error. Where `converged` is false, p is an upper
    limit.
    """

    score: Floats
    log10_p: Floats
    log10_p_error: Floats
    log10_p_background: Floats
    bias: Floats
    converged: Bools
    target: Any = None  # from `pvalues`: each sequence's name, or its number from 1
    length: Any = None

    def take(self, which: Ints | Bools | int) -> Self:
        return replace(self, **{name: values[which] for name, values in vars(self).items() if values is not None})

    def to_pandas(self) -> "pandas.DataFrame":
        return to_pandas(self)


def check_null(model: Model, null: str | None) -> str:
    null = one_of("null", model.default_null if null is None else null, NULLS)
    if null == "composition" and (model.alphabet is None or model.length_shape):
        raise InputError(f"null 'composition' is for single sequences of symbols, which {model.name} does not score")
    return null


@dataclass(frozen=True)
class Pipeline:
    """`run` takes all the steps. A scan takes them one by one, and drops what cannot pass between them."""

    calibration: Calibration
    null: str = "background"
    threads: int | None = None

    @property
    def model(self) -> Model:
        return self.calibration.model

    def run(self, batch: Batch) -> PValues:
        scores = self.score(batch)
        return self.look_up(batch, scores, self.bias(batch, scores))

    def score(self, batch: Batch) -> Floats:
        return self.model.score_batch(batch, self.calibration.scoring, self.threads)

    def bias(self, batch: Batch, scores: Floats) -> Floats:
        """How much of each score is owed to composition and repeats; never negative."""
        bias, possible = np.zeros(len(batch)), np.flatnonzero(scores > -np.inf)
        if self.null == "background":
            return bias
        model, scoring = self.model, self.calibration.scoring
        if isinstance(model, Profile | QueryAlignment):
            for part, predicted in self.predict(batch, possible):
                assert isinstance(predicted, Predicted)
                bias[part] = scores[part] - adjusted_scores(model, scoring, self._frequencies, predicted, self.threads)
        else:
            noise = self.calibration.background.approximation
            bias[possible] = composition_gains(model, scoring, noise, batch.take(possible), self.threads)
        return np.maximum(bias, 0)

    def look_up(self, batch: Batch, scores: Floats, bias: Floats) -> PValues:
        if favours_unknowns(self.model):
            filled = mean_filled_scores(self.model, self.calibration.scoring, self._frequencies, batch, self.threads)
            return replace(self._look_up(batch, np.minimum(scores, filled), bias), score=scores)
        return self._look_up(batch, scores, bias)

    def _look_up(self, batch: Batch, scores: Floats, bias: Floats) -> PValues:
        count, biased = len(scores), np.flatnonzero(bias)
        which, asked = np.append(np.arange(count), biased), np.append(scores, scores[biased] - bias[biased])
        if isinstance(self.model, missing.MODELS):
            tail = missing.look_up(self.calibration, batch.take(which), asked, self.threads)
        else:
            tail = self.calibration.look_up(asked, self.model.lengths(batch)[which], threads=self.threads)
        adjusted = np.arange(count)
        adjusted[biased] = count + np.arange(len(biased))
        return PValues(
            score=scores,
            log10_p=tail.log10_p[adjusted],
            log10_p_error=tail.error[adjusted],
            log10_p_background=tail.log10_p[:count],
            bias=bias,
            converged=tail.converged[adjusted],
        )

    def predict(self, batch: Batch, which: Ints) -> Iterator[tuple[Ints, Batch]]:
        """These sequences, so many at a time that memory is bounded: their indexes, and a batch of them.

        If the null needs predictions the batch has them, and `bias` uses them for any parts that are cut from it.
        """
        alphabet = self.model.alphabet
        assert alphabet is not None
        predictor = predictor_for(alphabet)
        few = alphabet.molecule == "protein" and len(which) <= _FEW[0] and batch.lengths[which].sum() <= _FEW[1]
        predict = predictor.recall if few else predictor.predict
        slabs = np.cumsum(batch.lengths[which]) * len(alphabet) // _PREDICTED_AT_ONCE
        for part in np.split(which, np.flatnonzero(np.diff(slabs)) + 1) if len(which) else ():
            if self.null == "background" or isinstance(batch, Predicted):
                yield part, batch.take(part)
            else:
                yield part, predict(batch.take(part), alphabet, self._frequencies, self.threads)

    @cached_property
    def _frequencies(self) -> Floats:
        frequencies = log_odds.composition(log_odds.as_chain(self.calibration.background.approximation))
        return np.maximum(frequencies, _RAREST)
