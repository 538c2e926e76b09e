"""Multiple alignments of sequences, or of a scan's hits, to a profile."""

import math
import os
import string
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmtail.errors import InputError, real_number
from hmmtail.family.thinning import Thinning
from hmmtail.io.load import as_model, load
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.msa import MultipleAlignment
from hmmtail.models.profile.decoding import align_paths, confidence_marks
from hmmtail.models.profile.profile import Profile
from hmmtail.search.database import read_targets
from hmmtail.search.hits import Domain, Hit

INCLUDED = 0.01  # HMMER's E-value for what joins an alignment
_WITHOUT_INSERTS = str.maketrans("", "", string.ascii_lowercase)


class Row(NamedTuple):
    """`path` has a capital or - for each node, and inserted residues in lower case. `confidence` runs beside it."""

    name: str
    description: str
    path: str
    confidence: str


def align(
    profile: Any,
    sequences: Any,
    *,
    trim: bool = False,
    domain_evalue: float | None = None,
    max_identity: float | None = None,
    min_coverage: float | None = None,
    threads: int | None = None,
) -> MultipleAlignment:
    """Each sequence aligned to the profile once, so that the most residues are expected to be in the right column.

    `sequences` is as for `scan`. `trim` drops the residues before and after the part that fits the profile.
    `max_identity` and `min_coverage` are shares, from 0 to 1. They drop the rows that are more identical to an earlier
    row that stays, and those that have residues in fewer of the match columns.

    `sequences` may instead be the hits of a scan with `alignments=True`. Then each domain is a row, if its E-value
    among those hits is at most `domain_evalue`, by default 0.01.
    """
    thinning = Thinning(max_identity, min_coverage)
    profile = check_profile(load(profile) if isinstance(profile, str | os.PathLike) else as_model(profile))
    if isinstance(sequences, Iterator):
        sequences = list(sequences)
    if isinstance(sequences, list) and all(isinstance(item, Hit) for item in sequences):
        evalue = INCLUDED if domain_evalue is None else real_number("domain_evalue", domain_evalue, 5e-324)
        if other := next((hit for hit in sequences if hit.model != profile.name), None):
            raise InputError(f"a hit of {other.model} cannot be aligned to {profile.name}")
        if not (rows := [domain_row(profile.nodes, hit, domain) for hit, domain in included(sequences, evalue)]):
            raise InputError("there is nothing to align")
    elif domain_evalue is not None:
        raise InputError("domain_evalue is for the hits of a scan")
    else:
        rows = list(sequence_rows(profile, sequences, trim=trim, threads=threads))
    if (alignment := of_rows(profile.name, rows, thinning)) is None:
        raise InputError(f"no sequence covers {min_coverage:g} of the match columns of {profile.name}")
    return alignment


def check_profile(model: Any) -> Profile:
    if not isinstance(model, Profile):
        raise InputError(f"a multiple alignment needs a profile, which {getattr(model, 'name', model)} is not")
    return model


def included(hits: Sequence[Hit], evalue: float) -> list[tuple[Hit, Domain]]:
    """As in HMMER, a domain's E-value is here among the hits, not among all the targets."""
    highest = math.log10(evalue / max(len(hits), 1))
    return [(hit, domain) for hit in hits for domain in hit.domains if domain.log10_p <= highest]


def align_hits(
    name: str, nodes: int, domains: Iterable[tuple[Hit, Domain]], thinning: Thinning | None = None
) -> MultipleAlignment | None:
    """Of the profile with this name and length; None if there are no rows."""
    return of_rows(name, [domain_row(nodes, hit, domain) for hit, domain in domains], thinning)


def domain_row(nodes: int, hit: Hit, domain: Domain) -> Row:
    """Named target/start-end, with the ends swapped on the minus strand."""
    if domain.alignment is None:
        raise InputError("hits can be aligned only if their scan had alignments=True")
    start, end = (domain.end, domain.start) if hit.strand == "-" else (domain.start, domain.end)
    before, after = domain.model_start - 1, nodes - domain.model_end
    path = "-" * before + domain.alignment.target.replace("*", "x") + "-" * after
    confidence = "." * before + domain.confidence + "." * after if domain.confidence else ""  # frameshifts have none
    return Row(f"{hit.target}/{start}-{end}", hit.description, path, confidence)


def sequence_rows(profile: Profile, sequences: Any, *, trim: bool, threads: int | None) -> Iterator[Row]:
    for records, batch in read_targets(sequences, profile.alphabet, threads):
        paths = align_paths(profile, batch, threads=threads)
        for record, codes, states, confidence in zip(records, batch, paths.states, paths.confidence, strict=True):
            kept = states != 0 if trim else slice(None)
            letters = np.frombuffer(residues_of(profile.alphabet, record.text, codes).encode(), np.uint8)
            texts = _along_nodes(profile.nodes, letters[kept], states[kept], confidence[kept])
            yield Row(record.name, record.description, *texts)


def residues_of(alphabet: Alphabet, text: str, codes: NDArray[Any]) -> str:
    """A capital for each of the text's codes. An inner stop has no lower case, so it becomes an unknown residue."""
    letters = (alphabet.spelling(text) or "".join(alphabet.decode(codes)))[: len(codes)]
    return letters.replace("*", alphabet.all_symbols[len(alphabet)])


def of_rows(name: str, rows: Sequence[Row], thinning: Thinning | None = None) -> MultipleAlignment | None:
    """None if no row stays. Rows are dropped first, so that their inserts do not widen the alignment."""
    if thinning and rows:
        matches = [row.path.translate(_WITHOUT_INSERTS) for row in rows]
        rows = [rows[number] for number in thinning.kept(matches, range(len(matches[0])))]
    if not rows:
        return None
    names, descriptions, paths, confidences = zip(*rows, strict=True)
    return MultipleAlignment.of_paths(name, names, paths, descriptions, confidences if all(confidences) else ())


def _along_nodes(nodes: int, letters: NDArray[Any], states: NDArray[Any], confidence: NDArray[Any]) -> tuple[str, str]:
    """A `Row`'s path and confidence, from the states of `Paths`. A residue outside the hit is inserted at that end."""
    inserted, after_hit = states <= 0, (states == 0) & (np.cumsum(states != 0) > 0)
    node = np.where(after_hit, nodes, np.abs(states))
    columns = node + np.cumsum(inserted) - 1
    rows = np.repeat(np.frombuffer(b"-.", np.uint8)[:, None], nodes + inserted.sum(), axis=1)
    rows[0, columns] = letters + inserted * (ord("a") - ord("A"))
    rows[1, columns] = np.frombuffer(confidence_marks(confidence).encode(), np.uint8)
    return rows[0].tobytes().decode(), rows[1].tobytes().decode()
