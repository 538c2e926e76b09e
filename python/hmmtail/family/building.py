"""Profiles from alignments, and from single sequences."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from hmmtail.errors import InputError, column_range, one_of, real_number
from hmmtail.family.aligning import residues_of
from hmmtail.family.thinning import Thinning
from hmmtail.io.alignments import checked, of_records, profile_hmm, read_alignments, warn_of_fragments
from hmmtail.io.formats import ALIGNMENTS, PROFILES
from hmmtail.io.load import as_model, load_all, open_models
from hmmtail.io.records import Record
from hmmtail.io.sequences import encode_records, in_chunks, records_of
from hmmtail.io.streams import is_folder, model_files, naming, source_name
from hmmtail.models.alphabet import ALPHABETS, Alphabet
from hmmtail.models.molecule import guess_molecule
from hmmtail.models.msa import CUTOFF_LINES, FRAGTHRESH, build_hmm, count_fragments, marked, match_columns
from hmmtail.models.objects import is_alignment
from hmmtail.models.profile.profile import Profile

_EXPECTED = "an alignment, such as Stockholm, Clustal, aligned FASTA or A3M, or one sequence"


class Built(NamedTuple):
    """A profile, and what became of its alignment."""

    profile: Profile
    dropped: int = 0  # rows
    fragments: int = 0
    marked: int = 0  # match columns that the alignment marks, if others were taken


def build(
    alignment: Any,
    *,
    name: str | None = None,
    alphabet: str | None = None,
    hand: bool = False,
    fragthresh: float | None = None,
    columns: tuple[int, int] | None = None,
    max_identity: float | None = None,
    min_coverage: float | None = None,
    ga: float | None = None,
    domain_ga: float | None = None,
) -> Profile:
    """The profile that hmmbuild makes of an alignment, or that phmmer makes of one sequence.

    `alignment` is a path, a `MultipleAlignment`, pyhmmer's MSA, or rows in any form that `scan` takes its sequences.
    `alphabet` is `protein`, `dna` or `rna`, and by default is guessed.

    With `hand`, the match columns are those that the alignment marks, and not those where half of the rows have a
    residue. A row with residues in at most `fragthresh` of all columns, by default 0.5, does not count beyond its ends.
    Then `columns=(first, last)` keeps those match columns, counted from 1. Then rows are dropped by `max_identity` and
    `min_coverage`, as in `align`.

    `ga` is stored as the gathering cut-off, in bits, and `domain_ga` if that of a domain differs. A profile may be
    given in place of an alignment, to get a new `name` or `ga`.
    """
    recipe = Recipe(alphabet, hand, fragthresh, columns, Thinning(max_identity, min_coverage))
    first, *others = build_all(alignment, recipe, name=name, ga=ga, domain_ga=domain_ga)
    if others:
        raise InputError(f"{source_name(alignment)}: holds {1 + len(others):,} alignments; `load_all` builds them all")
    return first.profile


@dataclass(frozen=True)
class Recipe:
    """The options of `build` that apply to an alignment."""

    alphabet: str | None = None
    hand: bool = False
    fragthresh: float | None = None
    columns: tuple[int, int] | None = None
    thinning: Thinning = field(default_factory=Thinning)

    def build(self, alignment: Any) -> Built:
        whole, alphabet = checked(alignment, _alphabet(self.alphabet))
        fragthresh = FRAGTHRESH if self.fragthresh is None else real_number("fragthresh", self.fragthresh, 0, 1)
        msa, fragments = whole, count_fragments(whole, fragthresh)
        if self.columns or self.thinning:
            msa = marked(whole, alphabet, hand=self.hand, fragthresh=fragthresh)
            chosen = match_columns(msa.reference)
            hmm = build_hmm(msa := self._part(msa, chosen), alphabet, hand=True, fragthresh=fragthresh)
            nodes, fragments = len(chosen), count_fragments(msa, fragthresh)
        else:
            nodes = (hmm := build_hmm(msa, alphabet, hand=self.hand, fragthresh=fragthresh)).M
        if nodes > hmm.M:  # they were set for the scores of the whole family
            for line in CUTOFF_LINES:
                setattr(hmm.cutoffs, line, None)
        if not self.hand and self.fragthresh is None:
            warn_of_fragments(whole, alphabet, nodes)
        own = len(match_columns(whole.reference))
        return Built(Profile(hmm), len(whole.names) - len(msa.names), fragments, own if own != nodes else 0)

    def _part(self, msa: Any, matches: list[int]) -> Any:
        """The match columns are settled first, so that no filter changes their numbers."""
        span = None
        if self.columns:
            first, last = column_range(self.columns, len(matches))
            matches = matches[first - 1 : last]
            span = range(matches[0], matches[-1] + 1)
        thinning = replace(self.thinning, min_coverage=self.thinning.min_coverage or 1 / len(matches))
        if not (rows := thinning.kept(list(msa.alignment), matches)):
            raise InputError(f"no row of alignment {msa.name} covers enough of the match columns")
        return msa.select(sequences=rows, columns=span)


def build_all(
    alignments: Any, recipe: Recipe, *, name: str | None, ga: float | None, domain_ga: float | None
) -> Iterator[Built]:
    """As `build`, for each alignment of a file."""
    if ga is None and domain_ga is not None:
        raise InputError("domain_ga goes with ga, the cut-off of a whole sequence")
    ga = None if ga is None else real_number("ga", ga, -1e6, 1e6)
    domain_ga = ga if domain_ga is None else real_number("domain_ga", domain_ga, -1e6, 1e6)
    if name is not None and (name.split() != [name] or not name.isprintable()):
        raise InputError(f"the name of a profile must be one word, not {name!r}")
    for number, built in enumerate(_each(alignments, recipe)):
        hmm = built.profile.hmm
        if name is not None:
            if number:
                raise InputError(f"{source_name(alignments)}: holds several alignments, which cannot share one name")
            hmm.name = name
        if ga is not None:
            hmm.cutoffs.gathering = ga, domain_ga
        yield built._replace(profile=Profile(hmm, mode=built.profile.mode, multihit=built.profile.multihit))


def sequence_profiles(records: Iterator[Record], alphabet: Alphabet | None = None) -> Iterator[tuple[Record, Profile]]:
    """Each record, with a capital for each of its profile's nodes, and that profile. All have one alphabet."""
    if not (first := next(in_chunks(records, 100_000), None)):
        raise InputError("queries is empty")
    alphabet = alphabet or guess_molecule([record.text for record in first]).alphabet
    for record in itertools.chain(first, records):
        if not len(codes := encode_records([record], alphabet, "queries")[0]):
            raise InputError(f"record {record.name} is empty")
        record = record._replace(text=residues_of(alphabet, record.text, codes))
        yield record, Profile(profile_hmm(of_records(record.name, [record]), alphabet))


def _alphabet(name: str | None) -> Alphabet | None:
    return None if name is None else ALPHABETS[one_of("alphabet", name, ALPHABETS)]


def _each(source: Any, recipe: Recipe) -> Iterator[Built]:
    def unchanged(profile: Any) -> Built:
        if recipe != Recipe():
            raise InputError("this is already a profile, of which only the name and the cut-offs can be changed")
        return Built(profile)

    if is_alignment(source):
        yield recipe.build(source)
    elif isinstance(source := as_model(source), Profile):
        yield unchanged(source)
    elif not isinstance(source, str | os.PathLike):
        yield recipe.build(of_records("alignment", list(records_of(source)[1])))
    elif is_folder(source):
        files, _ = model_files(source, (*ALIGNMENTS, *PROFILES), _EXPECTED)
        yield from (built for file in files for built in _each(file, recipe))
    else:
        with open_models(source, (*ALIGNMENTS, *PROFILES), _EXPECTED) as (opened, kind), naming(source):
            if kind in PROFILES:
                yield from map(unchanged, load_all(opened))
            else:
                yield from map(recipe.build, read_alignments(opened, kind))
