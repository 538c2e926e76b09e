"""What a scan finds. Coordinates count from 1, are inclusive, and have start <= end on either strand."""

from dataclasses import dataclass

from hmmtail.models.locator import Rows


@dataclass(frozen=True, slots=True)
class Domain:
    """One hit in a target. Its score, bias and p-value are those of the target, had it only this one."""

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

    @property
    def evalue(self) -> float:
        """0 below about 1e-324, where only `log10_evalue` has the range."""
        return 10**self.log10_evalue

    @property
    def qvalue(self) -> float:
        """The lowest false discovery rate of a list of this model's rows that goes down to this one, or further."""
        return 10**self.log10_qvalue
