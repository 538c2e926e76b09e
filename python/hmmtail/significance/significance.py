"""Score, adjust, look up: the one way from sequences to p-values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hmmtail.arrays import Bools, Floats, Ints
from hmmtail.calibration.calibration import Calibration
from hmmtail.errors import InputError, one_of
from hmmtail.models import log_odds
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.background import Background
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.models.locator import Positional
from hmmtail.output.columns import to_pandas
from hmmtail.significance.predictor import Predicted, predictions_of, predictor_for
from hmmtail.significance.shuffled import composition_gains
from hmmtail.significance.unknown import mean_filled_scores

if TYPE_CHECKING:
    import pandas

NULLS = ("background", "composition")
_PREDICTED_AT_ONCE = 1 << 22  # residues x symbols, at 4 bytes each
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


def noise_frequencies(background: Background) -> Floats:
    """What the composition null expects of a sequence before it has seen any of it."""
    return np.maximum(log_odds.composition(log_odds.as_chain(background.approximation)), _RAREST)


def predicted(
    batch: Batch, alphabet: Alphabet, background: Background, threads: int | None, *, repeats: bool = True
) -> Iterator[tuple[Ints, Predicted]]:
    """So many sequences at a time that memory is bounded: their indexes, and a batch of them with their predictions."""
    slabs, frequencies = np.cumsum(batch.lengths) * len(alphabet) // _PREDICTED_AT_ONCE, noise_frequencies(background)
    predictor = predictor_for(alphabet) if repeats else predictor_for(alphabet).without_repeats
    for part in np.split(np.arange(len(batch)), np.flatnonzero(np.diff(slabs)) + 1) if len(batch) else ():
        yield part, predictor.predict(batch.take(part), alphabet, frequencies, threads)


@dataclass(frozen=True)
class Significance:
    """Of one model. `run` takes all the steps. A scan takes them one by one, and drops what cannot pass between
    them."""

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
        model, scoring, noise, batch = (
            self.model,
            self.calibration.scoring,
            self.calibration.background,
            batch.take(possible),
        )
        if isinstance(model, Positional):
            frequencies = noise_frequencies(noise)
            predictions = predictions_of(batch, model.alphabet, frequencies)
            adjusted = model.evaluate_adjusted(batch, scoring, frequencies, predictions, self.threads)
            bias[possible] = scores[possible] - model.to_scores(adjusted, batch.lengths, scoring)
        else:
            bias[possible] = composition_gains(model, scoring, noise.approximation, batch, self.threads)
        return np.maximum(bias, 0)

    def look_up(self, batch: Batch, scores: Floats, bias: Floats) -> PValues:
        model, calibration, judged = self.model, self.calibration, scores
        if model.favours_unknowns:
            frequencies = noise_frequencies(calibration.background)
            judged = np.minimum(
                scores, mean_filled_scores(model, calibration.scoring, frequencies, batch, self.threads)
            )
        # The adjusted scores, and after them the plain ones, if any differs.
        count, which, asked = len(scores), np.arange(len(scores)), judged
        if bias.any():
            which, asked = np.concatenate([which, which]), np.concatenate([judged - bias, judged])
        if model.takes_missing_values:
            from hmmtail.significance import missing

            tail = missing.look_up(calibration, batch.take(which), asked, self.threads)
        else:
            tail = calibration.look_up(asked, model.lengths(batch)[which], threads=self.threads)
        return PValues(
            score=scores,
            log10_p=tail.log10_p[:count],
            log10_p_error=tail.error[:count],
            log10_p_background=tail.log10_p[len(asked) - count :],
            bias=bias,
            converged=tail.converged[:count],
        )
