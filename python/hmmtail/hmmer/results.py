"""One query's hits, as HMMER's thresholds report and include them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, NamedTuple

from hmmtail.errors import InputError, one_of, real_number
from hmmtail.models.profile.profile import Profile
from hmmtail.search.by_target import Entry
from hmmtail.search.hits import Domain, Hit

if TYPE_CHECKING:
    from hmmtail.models.msa import MultipleAlignment


class Match(NamedTuple):
    """A hit that is reported."""

    model: Entry
    hit: Hit
    included: bool
    domains: list[tuple[Domain, bool]]  # those that are reported, and whether each is included
    aligned: list[Domain]  # those that are included, whether they are reported or not

    @property
    def sequence(self) -> Entry:
        return Entry(self.hit.target, "", self.hit.description, self.hit.length)

    @property
    def best(self) -> Domain | Hit:
        """Its best domain, reported or not. A row without domains stands for one."""
        return max(self.hit.domains, key=score_of, default=self.hit)

    @property
    def counts(self) -> tuple[float, int, int, int, int, int]:
        """The columns exp, reg, clu, ov, env and dom. Without posteriors, each domain is one region."""
        count = len(self.hit.domains)
        regions = self.hit.regions or (float(count), count, 0, 0, count)
        return *regions, regions[-1]

    def places(self, domain: Domain) -> tuple[int, ...]:
        """From and to: on the model, of the alignment, of the envelope. On the minus strand, from is above to."""
        step = -1 if self.hit.strand == "-" else 1
        ranges = (domain.start, domain.end)[::step], (domain.envelope_start, domain.envelope_end)[::step]
        return domain.model_start, domain.model_end, *ranges[0], *ranges[1]


class Round(NamedTuple):
    """One search of jackhmmer's. The rows of an alignment count the query's own."""

    query: str  # its residues
    number: int
    before: frozenset[str]  # the targets that the round before included
    gained: int  # included targets that are not among those
    rows_before: int
    rows: int
    converged: bool
    last: bool


@dataclass(frozen=True, kw_only=True)
class OfProgram:
    program: str

    @property
    def scans(self) -> bool:
        """Whether the targets are the profiles."""
        return self.program.endswith("scan")

    @property
    def locations(self) -> bool:
        """Whether a hit is one place on one strand."""
        return self.program.startswith("n")


@dataclass(frozen=True, kw_only=True)
class Result(OfProgram):
    query: Entry
    matches: list[Match]  # best first
    targets: int  # sequences searched, or for hmmscan and nhmmscan models
    size: int  # their residues, on all strands searched, or their nodes
    database_size: float | None = None  # -Z
    domain_database_size: float | None = None  # --domZ
    strands: int = 1
    passed: tuple[int, ...] = (
        0,
        0,
        0,
        0,
    )  # the targets, or bases, that the MSV, bias, Viterbi and Forward filters left
    levels: tuple[float, ...] = (1, 1, 1)  # the p-values of --F1, --F2 and --F3
    profile: Profile | None = None  # if it is the query, or was built of it
    round: Round | None = None

    def target(self, match: Match) -> Entry:
        return match.model if self.scans else match.sequence

    def alignment(self) -> "MultipleAlignment | None":
        """Of the included domains, as -A saves it; None if there is none. The search must have made alignments."""
        from hmmtail.family.aligning import align_hits

        if self.scans:
            raise InputError(f"the hits of {self.program} are of different profiles, so they have no common alignment")
        pairs = ((match.hit, domain) for match in self.matches for domain in match.aligned)
        return align_hits(self.query.name, self.query.length, pairs)

    def conditional_evalue(self, domain: Domain) -> float:
        """Among the reported hits, where a domain's own `evalue` is among all the targets."""
        return 10**domain.log10_p * (self.domain_database_size or len(self.matches))


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """A score, which is HMMER's, replaces the E-value beside it. A `cutoff` replaces all eight."""

    evalue: float = 10  # -E
    score: float | None = None  # -T
    domain_evalue: float = 10  # --domE
    domain_score: float | None = None  # --domT
    include_evalue: float = 0.01  # --incE
    include_score: float | None = None  # --incT
    include_domain_evalue: float = 0.01  # --incdomE
    include_domain_score: float | None = None  # --incdomT
    cutoff: str | None = None  # "ga", "tc" or "nc"
    database_size: float | None = None  # -Z
    domain_database_size: float | None = None  # --domZ

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.name != "cutoff" and (value := getattr(self, field.name)) is not None:
                real_number(field.name, value, -math.inf if field.name.endswith("score") else 5e-324)
        if self.cutoff is not None:
            one_of("cutoff", self.cutoff, ("ga", "tc", "nc"))
            if self.score is not None:
                raise InputError("give score or cutoff, not both")

    @property
    def by_evalue(self) -> bool:
        """Whether E-values decide which targets are reported."""
        return self.score is None and self.cutoff is None

    def select(self, hits: Iterable[tuple[Entry, Hit]], by_model: bool) -> list[Match]:
        """From hits that meet any cut-off on their scores, in HMMER's order. Ties go by the names of the models, or
        else of the sequences, then by strand, and then by place."""

        def rank(pair: tuple[Entry, Hit]) -> tuple[float, bytes, bool, int]:
            model, hit = pair
            by_score = not hit.strand and (self.cutoff or self.include_score is not None)
            name = (model.name if by_model else hit.target).encode(errors="replace")
            start = hit.domains[0].end if hit.strand == "-" else hit.domains[0].start
            return -score_of(hit) if by_score else hit.log10_evalue, name, hit.strand == "-", start

        kept = [pair for pair in hits if not self.by_evalue or pair[1].log10_evalue <= math.log10(self.evalue)]
        return [self.match(*pair, self.domain_database_size or len(kept)) for pair in sorted(kept, key=rank)]

    def match(self, model: Entry, hit: Hit, reported: float) -> Match:
        """Of one among so many reported hits. A location is its own domain."""
        if self.cutoff in model.cutoffs:
            aligned = [each for each in hit.domains if hit.strand or each.meets_cutoff]
            return Match(model, hit, True, [(each, True) for each in aligned], aligned)
        included = _meets(hit, hit.evalue, self.include_evalue, self.include_score)
        if hit.strand:
            return Match(model, hit, included, [(each, included) for each in hit.domains], list(hit.domains) * included)
        match = Match(model, hit, included, [], [])
        for each in hit.domains:
            evalue = 10**each.log10_p * reported
            if sure := included and _meets(each, evalue, self.include_domain_evalue, self.include_domain_score):
                match.aligned.append(each)
            if _meets(each, evalue, self.domain_evalue, self.domain_score):
                match.domains.append((each, sure))
        return match


def score_of(found: Hit | Domain) -> float:
    """HMMER's score, or the adjusted one for a row that was not decoded."""
    return found.score - found.bias if found.hmmer_score is None else found.hmmer_score


def bias_of(found: Hit | Domain) -> float:
    return found.bias if found.hmmer_bias is None else found.hmmer_bias


def _meets(found: Hit | Domain, evalue: float, highest: float, lowest: float | None) -> bool:
    return evalue <= highest if lowest is None else score_of(found) >= lowest
