"""Pictures. They need the `plot` extra. Each returns its matplotlib figure, and saves it if given a path."""

from hmmtail.plot.curves import calibration, rates, roc, temperatures
from hmmtail.plot.domains import architectures
from hmmtail.plot.hits import scores
from hmmtail.plot.letters import logo
from hmmtail.plot.states import posteriors
from hmmtail.plot.windows import anomalies

__all__ = ["anomalies", "architectures", "calibration", "logo", "posteriors", "rates", "roc", "scores", "temperatures"]
