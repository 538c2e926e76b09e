"""Search, align the hits, build a profile of them, and search again."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from hmmtail.calibration.calibration import calibrate
from hmmtail.errors import real_number, whole_number
from hmmtail.family.aligning import Row, check_profile, domain_row, included, of_rows
from hmmtail.family.building import sequence_profiles
from hmmtail.family.members import Members, own_rows
from hmmtail.family.thinning import Thinning
from hmmtail.family.widening import next_profile
from hmmtail.io.alignments import profile_hmm, read_alignments
from hmmtail.io.formats import ALIGNMENTS, PROFILES, SEQUENCES
from hmmtail.io.load import as_model, load_all, open_models
from hmmtail.io.records import Record
from hmmtail.io.sequences import read_records, records_of
from hmmtail.io.streams import is_folder, naming
from hmmtail.models.msa import MultipleAlignment
from hmmtail.models.objects import is_alignment
from hmmtail.models.profile.profile import Profile
from hmmtail.output.columns import to_pandas
from hmmtail.search.database import Database
from hmmtail.search.hits import Hit
from hmmtail.search.scan import scan

if TYPE_CHECKING:
    import pandas

_STRETCH = 8  # bases
_Place = tuple[int, str | None, int]  # a target, a strand, and the number of a stretch


class Round(NamedTuple):
    """`gained` and `lost` name the targets of the hits that the round before did not have, and of those only it had."""

    query: str
    number: int
    hits: int
    gained: tuple[str, ...]
    lost: tuple[str, ...]


@dataclass(frozen=True)
class Family:
    """What one query led to. `profile` is the one that found `hits`, and `alignment` holds the query and those hits.

    It has `converged` if the last round found no target, or in DNA no location, that an earlier one had not.
    """

    profile: Profile
    hits: list[Hit]
    alignment: MultipleAlignment | None  # None if it would have no row
    rounds: list[Round]
    converged: bool

    def to_pandas(self, *, domains: bool = False) -> "pandas.DataFrame":
        return to_pandas(self.hits, domains=domains)


class _Query(NamedTuple):
    profile: Profile
    rows: list[Row]  # which stay in every round's alignment
    members: Members | None = None  # those rows, if they came as an alignment


def iterate(
    queries: Any,
    database: Any,
    *,
    rounds: int = 5,
    evalue: float = 1e-3,
    max_identity: float | None = None,
    min_coverage: float | None = None,
    database_size: float | None = None,
    null: str | None = None,
    fast: bool = True,
    seed: int = 0,
    threads: int | None = None,
    on_round: Callable[[Round], None] | None = None,
) -> Iterator[Family]:
    """The family of each query in turn, after `rounds` searches or as soon as no new target joins.

    `queries` are sequences, as `scan` takes its targets; or an alignment or a profile, or a file of them. The database
    is read once. A hit needs an E-value of at most `evalue`, and then joins the next round's profile, which keeps the
    query's columns. `max_identity` and `min_coverage` keep rows out of each round's alignment, as in `align`, and so
    out of the next profile. `on_round` is called after each search. The other options are `scan`'s.
    """
    rounds, evalue = whole_number("rounds", rounds, 1), real_number("evalue", evalue, 5e-324)
    thinning = Thinning(max_identity, min_coverage)
    options = {"database_size": database_size, "null": null, "fast": fast, "seed": seed, "threads": threads}

    def families() -> Iterator[Family]:
        with contextlib.ExitStack() as stack:
            targets = None
            for query in _queries(queries):
                if targets is None:
                    targets = stack.enter_context(Database.of(database, query.profile.alphabet, threads))
                yield _grow(query, targets, rounds, evalue, thinning, options, on_round)

    return families()


def _grow(
    query: _Query,
    targets: Database,
    rounds: int,
    evalue: float,
    thinning: Thinning,
    options: dict[str, Any],
    on_round: Callable[[Round], None] | None,
) -> Family:
    profile, history = query.profile, list[Round]()
    options = options | {"fast": options["fast"] and profile.mode == "local"}  # it loses many hits of other modes
    hits: list[Hit] = []
    seen: set[_Place] = set()  # in any round, so that hits which come and go do not keep the search running
    while True:
        # Nobody asks for a later round's profile again. A scan that is given its calibration leaves the cache alone.
        own = calibrate(profile, seed=options["seed"]) if history else None
        before, hits = hits, list(scan(profile, targets, evalue, alignments=True, calibration=own, **options))
        gained, lost = _outside(hits, _places(before)), _outside(before, _places(hits))
        history.append(Round(profile.name, len(history) + 1, len(hits), gained, lost))
        if on_round:
            on_round(history[-1])
        found = (domain_row(profile.nodes, hit, domain) for hit, domain in included(hits, evalue))
        rows = query.rows + [row for row in found if not query.members or row not in query.members]
        alignment = of_rows(profile.name, rows, thinning)
        converged = not _outside(hits, seen)
        if converged or alignment is None or len(history) == rounds:
            return Family(profile=profile, hits=hits, alignment=alignment, rounds=history, converged=converged)
        seen |= _places(hits)
        profile = next_profile(alignment, profile)


def _places(hits: Iterable[Hit]) -> set[_Place]:
    return {(hit.index, hit.strand, stretch) for hit in hits for stretch in _stretches(hit)}


def _outside(hits: Iterable[Hit], places: set[_Place]) -> tuple[str, ...]:
    """The targets of the hits whose middles are not among the places."""
    middles = ((hit, _stretches(hit)[len(_stretches(hit)) // 2]) for hit in hits)
    return tuple(hit.target for hit, middle in middles if (hit.index, hit.strand, middle) not in places)


def _stretches(hit: Hit) -> range:
    """A location's ends move a little from round to round. A whole target is one stretch."""
    return range(hit.start // _STRETCH, hit.end // _STRETCH + 1) if hit.strand and hit.start and hit.end else range(1)


def _queries(source: Any) -> Iterator[_Query]:
    def of_alignment(msa: Any) -> _Query:
        rows = own_rows(msa)
        return _Query(Profile(profile_hmm(msa)), rows, Members(rows))

    if is_alignment(source):
        yield of_alignment(source)
    elif isinstance(source := as_model(source), Profile):
        yield _Query(source, [])
    elif not isinstance(source, str | os.PathLike):
        source = list(source) if isinstance(source, Iterator) else source
        if isinstance(source, list | tuple) and source and isinstance(as_model(source[0]), Profile):
            yield from (_Query(check_profile(as_model(each)), []) for each in source)
        else:
            yield from _of_sequences(records_of(source)[1])
    elif is_folder(source):
        yield from (_Query(check_profile(profile), []) for profile in load_all(source))
    else:
        expected = "sequences, an alignment or a profile"
        with open_models(source, (*ALIGNMENTS, *PROFILES), expected) as (opened, kind), naming(source):
            if kind in SEQUENCES:
                yield from _of_sequences(read_records(opened))
            elif kind in ALIGNMENTS:
                yield from map(of_alignment, read_alignments(opened, kind))
            else:
                yield from (_Query(check_profile(profile), []) for profile in load_all(opened))


def _of_sequences(records: Iterator[Record]) -> Iterator[_Query]:
    for record, profile in sequence_profiles(records):
        yield _Query(profile, [Row(record.name, record.description, record.text, "*" * len(record.text))])
