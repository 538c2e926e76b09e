"""Profiles from alignments, and from single sequences."""

import itertools
import os
from collections.abc import Iterator
from typing import Any

from hmmtail.errors import InputError, one_of, real_number
from hmmtail.io.alignments import of_records, profile_hmm, read_alignments
from hmmtail.io.formats import ALIGNMENTS, MODELS, PROFILES, SEQUENCES, Format
from hmmtail.io.load import as_model, load_all
from hmmtail.io.sequences import Record, encode_records, in_chunks, read_records, records_of
from hmmtail.io.streams import Source, is_folder, model_files, naming, open_as, source_name
from hmmtail.models.alphabet import DNA, PROTEIN, RNA, Alphabet
from hmmtail.models.base import Model
from hmmtail.models.molecule import guess_molecule
from hmmtail.models.objects import is_alignment
from hmmtail.models.profile.profile import Profile

ALPHABETS = {"protein": PROTEIN, "dna": DNA, "rna": RNA}
_EXPECTED = "an alignment in Stockholm, Clustal, aligned FASTA, A2M or A3M format, or one sequence"


def build(
    alignment: Any, *, name: str | None = None, alphabet: str | None = None, hand: bool = False, ga: float | None = None
) -> Profile:
    """The profile that hmmbuild makes of an alignment, or that phmmer makes of one sequence.

    `alignment` is a path, a `MultipleAlignment`, pyhmmer's MSA, or rows in any form that `scan` takes its sequences.
    `alphabet` is `protein`, `dna` or `rna`, and by default is guessed. With `hand`, the match columns are those that
    the alignment marks, and not those where half of the rows have a residue. `ga` is stored as the gathering cut-off,
    in bits. A profile may be given in place of an alignment, to get a new `name` or `ga`.
    """
    first, *others = build_all(alignment, name=name, alphabet=alphabet, hand=hand, ga=ga)
    if others:
        raise InputError(f"{source_name(alignment)}: holds {1 + len(others):,} alignments; `load_all` builds them all")
    return first


def build_all(
    alignments: Any, *, name: str | None, alphabet: str | None, hand: bool, ga: float | None
) -> Iterator[Profile]:
    """As `build`, for each alignment of a file."""
    chosen = None if alphabet is None else ALPHABETS[one_of("alphabet", alphabet, ALPHABETS)]
    ga = None if ga is None else real_number("ga", ga, -1e6, 1e6)
    if name is not None and (name.split() != [name] or not name.isprintable()):
        raise InputError(f"the name of a profile must be one word, not {name!r}")
    wiring: Any = {"mode": alignments.mode, "multihit": alignments.multihit} if isinstance(alignments, Profile) else {}
    for number, hmm in enumerate(_hmms(alignments, chosen, hand)):
        if name is not None:
            if number:
                raise InputError(f"{source_name(alignments)}: holds several alignments, which cannot share one name")
            hmm.name = name
        if ga is not None:
            hmm.cutoffs.gathering = ga, ga
        yield Profile(hmm, **wiring)


def sequence_profiles(records: Iterator[Record], alphabet: Alphabet | None = None) -> Iterator[tuple[Record, Profile]]:
    """Each record, with a capital for each of its profile's nodes, and that profile. All have one alphabet."""
    if not (first := next(in_chunks(records, 100_000), None)):
        raise InputError("queries is empty")
    alphabet = alphabet or guess_molecule([record.text for record in first]).alphabet
    for record in itertools.chain(first, records):
        if not len(codes := encode_records([record], alphabet, "queries")[0]):
            raise InputError(f"record {record.name} is empty")
        record = record._replace(text="".join(alphabet.decode(codes)).replace("*", "X"))
        yield record, Profile(profile_hmm(of_records(record.name, [record]), alphabet))


def query_profiles(source: Source, *, aligned: bool | None = None, alphabet: str | None = None) -> Iterator[Model]:
    """As `load_all`, but a file of sequences gives a profile of each. `aligned` says whether FASTA is an alignment."""
    formats = {*MODELS, *SEQUENCES} - ({Format.ALIGNED_FASTA} if aligned is False else set())
    with open_as(source, formats, "profiles, alignments or sequences") as (opened, kind), naming(source):
        chosen = None if alphabet is None else ALPHABETS[one_of("alphabet", alphabet, ALPHABETS)]
        if kind in SEQUENCES and not aligned:
            yield from (profile for _, profile in sequence_profiles(read_records(opened), chosen))
        elif kind in (*SEQUENCES, *ALIGNMENTS):
            yield from (Profile(profile_hmm(msa, chosen)) for msa in read_alignments(opened, kind))
        else:
            yield from load_all(opened)


def _hmms(source: Any, alphabet: Alphabet | None, hand: bool) -> Iterator[Any]:
    def unchanged(profile: Any) -> Any:
        if alphabet or hand:
            raise InputError("alphabet and hand are for alignments, and this is already a profile")
        return profile.hmm

    if is_alignment(source):
        yield profile_hmm(source, alphabet, hand=hand)
    elif isinstance(source := as_model(source), Profile):
        yield unchanged(source)
    elif not isinstance(source, str | os.PathLike):
        yield profile_hmm(of_records("alignment", list(records_of(source)[1])), alphabet, hand=hand)
    elif is_folder(source):
        files, _ = model_files(source, (*ALIGNMENTS, *PROFILES), _EXPECTED)
        yield from (hmm for file in files for hmm in _hmms(file, alphabet, hand))
    else:
        with open_as(source, (*ALIGNMENTS, *SEQUENCES, *PROFILES), _EXPECTED) as (opened, kind), naming(source):
            if kind in PROFILES:
                yield from map(unchanged, load_all(opened))
            else:
                yield from (profile_hmm(msa, alphabet, hand=hand) for msa in read_alignments(opened, kind))
