"""What a scan finds. Coordinates count from 1, are inclusive, and have start <= end on either strand."""

from dataclasses import dataclass, replace
from typing import Self

from hmmtail.models.locator import Rows
from hmmtail.models.profile.decoding import Regions


@dataclass(frozen=True, slots=True)
class Domain:
    """One hit in a target. Its score, bias and p-value are those of the target, had it only this one.

    `start` and `end` are its alignment's, and its envelope is where it may well lie. The fields from `hmmer_score` on
    come from posterior decoding, which only profiles have.
    """

    start: int
    end: int
    model_start: int
    model_end: int
    model_coverage: float
    score: float
    log10_p: float
    log10_p_background: float
    log10_evalue: float
    alignment: Rows | None
    bias: float
    envelope_start: int
    envelope_end: int
    hmmer_score: float | None  # with `hmmer_bias` taken off
    hmmer_bias: float | None
    accuracy: float | None  # the mean posterior probability of the states of the envelope's residues
    confidence: str | None  # that probability for each column of the alignment, in tenths; * is 0.95 or more

    @property
    def evalue(self) -> float:
        return 10**self.log10_evalue


@dataclass(frozen=True, slots=True)
class Hit:
    """A model and a target, or for nucleotides one location on one strand. `start` and `end` are its best domain's.

    `log10_p` is that of `score - bias`. Where `converged` is false, it is an upper limit.
    """

    model: str
    target: str
    length: int
    score: float
    log10_p: float
    log10_p_error: float
    log10_p_background: float
    log10_evalue: float
    start: int | None
    end: int | None
    strand: str | None
    description: str
    domains: tuple[Domain, ...]
    bias: float
    converged: bool
    index: int  # of the target among all of them, from 0
    log10_qvalue: float = 0.0
    # For a profile's rows that have domains:
    hmmer_score: float | None = None  # with `hmmer_bias` taken off
    hmmer_bias: float | None = None
    regions: Regions | None = None

    @property
    def evalue(self) -> float:
        """0 below about 1e-324, where only `log10_evalue` has the range."""
        return 10**self.log10_evalue

    def among(self, log10_trials: float) -> Self:
        """With E-values that count so many trials."""
        domains = tuple(replace(each, log10_evalue=each.log10_p + log10_trials) for each in self.domains)
        return replace(self, log10_evalue=self.log10_p + log10_trials, domains=domains)

    @property
    def qvalue(self) -> float:
        """The lowest false discovery rate of a list of this model's rows that goes down to this one, or further."""
        return 10**self.log10_qvalue
