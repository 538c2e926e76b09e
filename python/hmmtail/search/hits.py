"""What a scan finds. Coordinates count from 1, are inclusive, and have start <= end on either strand."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from hmmtail.arrays import Bools, Floats
from hmmtail.models.locator import EXTRA_BASE, MISSING_BASE, Rows
from hmmtail.search.columns import Found, Table, made_of

_AT_ONCE = 4096  # rows that become objects together


class Regions(NamedTuple):
    """How a target's domains were found: the columns exp, reg, clu, ov and env of HMMER's table."""

    expected: float  # the posterior mean of the number of hits
    regions: int
    clustered: int  # regions that were split by sampling paths
    overlaps: int  # envelopes that overlap the one before
    envelopes: int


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
    meets_cutoff: bool = True  # the profile's own for a domain, if that was asked for; a row's best domain need not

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

    @property
    def frameshifts(self) -> int | None:
        """In translated DNA, the codons of two or four bases. This and the next two need the hit's alignment."""
        return sum(map(self._aligned.between.count, (MISSING_BASE, EXTRA_BASE))) if self._aligned else None

    @property
    def stops(self) -> int | None:
        return self._aligned.target.count("*") if self._aligned else None

    @property
    def protein(self) -> str | None:
        """What the location encodes, with an X for each codon of two or four bases, and * for a stop."""
        return self._aligned.target.replace("-", "").upper() if self._aligned else None

    @property
    def _aligned(self) -> Rows | None:
        return self.domains[0].alignment if self.strand and self.domains else None

    def among(self, log10_trials: float) -> Self:
        """With E-values that count so many trials."""
        domains = tuple(replace(each, log10_evalue=each.log10_p + log10_trials) for each in self.domains)
        return replace(self, log10_evalue=self.log10_p + log10_trials, domains=domains)

    @property
    def qvalue(self) -> float:
        """The lowest false discovery rate of a list of this model's rows that goes down to this one, or further."""
        return 10**self.log10_qvalue


def hits_of(
    found: Found, models: Sequence[Any] | Mapping[int, Any], log10_trials: float, log10_q: Floats
) -> Iterator[Hit]:
    """`models` have a `name` and a `size`, and are indexed by the rows' `model`."""
    done = 0
    for first in range(0, len(found.rows), _AT_ONCE):
        rows = found.rows[first : first + _AT_ONCE]
        own = found.domains[done : (done := done + int(rows["domains"].sum()))]
        sizes = [models[model].size for model in rows["model"].repeat(rows["domains"]).tolist()]
        domains, decoded = _domains(own, np.array(sizes), log10_trials), rows["envelopes"] > 0
        names, _, descriptions = zip(*(header.partition("\t") for header in rows["header"]), strict=True)
        regions = map(Regions, *(rows[name].tolist() for name in Regions._fields))
        yield from made_of(
            Hit,
            rows,
            model=[models[model].name for model in rows["model"].tolist()],
            target=names,
            description=descriptions,
            log10_evalue=rows["log10_p"] + log10_trials,
            log10_qvalue=log10_q[first : first + _AT_ONCE],
            strand=np.array([None, "+", "-"])[rows["strand"]],
            domains=(tuple(itertools.islice(domains, count)) for count in rows["domains"].tolist()),
            regions=(counted if counted.envelopes else None for counted in regions),
            **_or_none(rows, rows["start"] > 0, "start", "end"),
            **_or_none(rows, decoded, "hmmer_score", "hmmer_bias"),
        )


def _domains(domains: Table, sizes: Floats, log10_trials: float) -> Iterator[Domain]:
    return made_of(
        Domain,
        domains,
        model_coverage=(domains["model_end"] - domains["model_start"] + 1) / sizes,
        log10_evalue=domains["log10_p"] + log10_trials,
        alignment=(texts and Rows(*texts[:3]) for texts in domains["alignment"]),
        confidence=(texts and texts[3] for texts in domains["alignment"]),
        **_or_none(domains, ~np.isnan(domains["accuracy"]), "hmmer_score", "hmmer_bias", "accuracy"),
    )


def _or_none(source: Table, present: Bools, *names: str) -> dict[str, Any]:
    return {name: np.where(present, source[name].astype(object), np.array(None)) for name in names}
