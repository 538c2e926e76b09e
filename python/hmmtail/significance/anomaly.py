"""How abnormal a sequence is for an HMM."""

from dataclasses import dataclass
from typing import Any

from hmmtail._core import Reduction
from hmmtail.arrays import Floats
from hmmtail.calibration.calibration import Calibration
from hmmtail.errors import InputError
from hmmtail.models.base import Model, Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.likelihood import likelihood_of
from hmmtail.rates.arguments import check_seed


@dataclass(frozen=True)
class Anomalies:
    """Arrays with an entry for each sequence, or numbers for one sequence. The error is a standard error."""

    log_likelihood: Floats
    log10_p: Floats
    log10_p_error: Floats


def anomaly_pvalues(hmm: HMM, sequences: Any, *, seed: int = 0, threads: int | None = None) -> Anomalies:
    """The chance that the HMM itself emits a sequence of each one's length with a log-likelihood this low or lower."""
    detector = Detector(hmm, seed)
    batch, single = hmm.encode(sequences, threads)
    return Anomalies(*(column[0] if single else column for column in detector.judge(batch, threads)))


class Detector:
    """The lower tail of an HMM's log-likelihood under the HMM itself, for one batch after another."""

    def __init__(self, hmm: Model, seed: int) -> None:
        if not isinstance(hmm, HMM):
            raise InputError(f"anomaly p-values are for ordinary HMMs, not for a {type(hmm).__name__}")
        model, self._hmm = likelihood_of(hmm), hmm
        self.calibration = Calibration(model, model.scoring(None), model.background, check_seed(seed), anomaly=True)

    def judge(self, batch: Batch, threads: int | None) -> tuple[Floats, Floats, Floats]:
        """The fields of Anomalies."""
        logs = self._hmm.log_odds(batch, Reduction.sum, Tilt(), None, threads)
        return logs, *self.calibration.log10_p(logs, batch.lengths, threads=threads)
