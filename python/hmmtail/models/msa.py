"""Multiple alignments, and the profiles that pyhmmer's builder makes of them."""

import io
import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self, cast

import numpy as np
import pyhmmer

from hmmtail import limits
from hmmtail.errors import InputError, escaped, whole_number
from hmmtail.models.alphabet import DNA, PROTEIN, RNA, Alphabet

GAPS = "-._~"
FRAGTHRESH = 0.5  # hmmbuild's: a row with residues in at most this share of the columns is a fragment
CUTOFF_LINES = "gathering", "trusted", "noise"

_INSERTS = re.compile(r"[a-z]+")
_UNSET = -99999  # HMMER's value of a cut-off that is missing
# For a profile that is wanted only for its columns or its header: next to no fitting of its statistics.
_SKETCH: dict[str, Any] = {"effective_number": "none"} | dict.fromkeys(("EmN", "EvN", "EfN", "EmL", "EvL", "EfL"), 20)


@dataclass(frozen=True)
class MultipleAlignment:
    """Rows of equal length. In a match column a residue is upper case and a gap is -; elsewhere lower case and a dot.

    `confidences` has HMMER's character for each residue's posterior probability: 0 to 9 in tenths, and * above 0.95.
    It is empty for a row that came aligned.
    """

    name: str
    names: tuple[str, ...]
    rows: tuple[str, ...] = field(repr=False)
    reference: str = field(repr=False)  # x at each match column, and a dot at the others
    descriptions: tuple[str, ...] = field(default=(), repr=False)
    confidences: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def of_paths(
        cls,
        name: str,
        names: Sequence[str],
        paths: Sequence[str],
        descriptions: Sequence[str] = (),
        confidences: Sequence[str] = (),
    ) -> Self:
        """From rows without the dots, as A3M has them. `confidences` then has a character for each of theirs.

        Inserted residues are not aligned to each other. As in HMMER, those of each row are split between the two
        neighbouring match columns.
        """
        nodes = len(_INSERTS.sub("", paths[0]))
        widths, inserts = [0] * (nodes + 1), []
        for path in paths:
            inserted, own = 0, {}
            for match in _INSERTS.finditer(path):
                node, length = match.start() - inserted, len(match[0])
                own[node], widths[node], inserted = length, max(widths[node], length), inserted + length
            inserts.append(own)
        cells = len(paths) * (nodes + sum(widths))
        whole_number(f"the size of alignment {name}", cells, 0, limits.ALIGNMENT_CELLS)
        starts = list(itertools.accumulate((width + 1 for width in widths), initial=0))  # of each node's inserts
        reference = "x".join("." * width for width in widths)
        matches = np.frombuffer(reference.encode(), np.uint8) == ord("x")

        def padded(text: str, own: dict[int, int]) -> str:
            filled, row = matches.copy(), np.full(len(matches), ord("."), np.uint8)
            for node, length in own.items():
                left = 0 if node == 0 else length if node == nodes else length // 2
                start, end = starts[node], starts[node] + widths[node]
                filled[start : start + left] = filled[end - length + left : end] = True
            row[filled] = np.frombuffer(text.encode(), np.uint8)
            return row.tobytes().decode()

        return cls(
            name=name,
            names=tuple(names),
            rows=tuple(map(padded, paths, inserts)),
            reference=reference,
            descriptions=tuple(descriptions),
            confidences=tuple(text and padded(text, own) for text, own in zip(confidences, inserts, strict=False)),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """As `stockholm`, `a2m`, `a3m` or `afa` (aligned FASTA): by default as its ending says, or else Stockholm."""
        from hmmtail.io.alignments import save_alignment

        save_alignment(self, path, format)

    def to_pyhmmer(self) -> pyhmmer.easel.TextMSA:
        return text_msa(self.name, self.rows, self.reference, distinct(self.names))


def distinct(names: Sequence[str]) -> list[str]:
    """Stockholm and Easel need each name once, so a repeated one gets _2, _3, ..."""
    taken, last, result = set(names), dict[str, int](), []
    for name in names:
        unique = name
        while name in last and unique in taken:
            last[name] += 1
            unique = f"{name}_{last[name]}"
        last.setdefault(name, 1)
        taken.add(unique)
        result.append(unique)
    return result


def as_word(name: str) -> str:
    """A row whose name starts with # would be a comment, and one with // the end."""
    word = escaped("_".join(name.split()))
    return f"_{word}" if not word or word.startswith(("#", "//")) else word


def text_msa(name: str, rows: Sequence[str], reference: str | None, names: Sequence[str]) -> pyhmmer.easel.TextMSA:
    if not reference:
        sequences = [pyhmmer.easel.TextSequence(name=n, sequence=row) for n, row in zip(names, rows, strict=True)]
        return pyhmmer.easel.TextMSA(name=name, sequences=sequences)
    # pyhmmer 0.12's setter leaves a reference line without its terminator, and copies then read past its end.
    lines = map(" ".join, zip([*distinct(list(map(as_word, names))), "#=GC RF"], [*rows, reference], strict=True))
    text = "\n".join(["# STOCKHOLM 1.0", *lines, "//\n"])
    with pyhmmer.easel.MSAFile(io.BytesIO(text.encode()), "stockholm") as parser:
        msa = cast(pyhmmer.easel.TextMSA, parser.read())
    msa.name = name
    return msa


def match_columns(reference: str | None) -> list[int]:
    """Those that a reference line marks, from 0."""
    return [column for column, mark in enumerate(reference or "") if mark not in "-._"]


def count_fragments(msa: pyhmmer.easel.TextMSA, fragthresh: float) -> int:
    """The rows whose gaps at either end HMMER's builder takes as missing data, and not as deletions."""
    rows: list[str] = list(msa.alignment) if len(msa.names) > 1 else []
    return sum(row.strip(GAPS) != row and len(without_gaps(row)) <= fragthresh * len(row) for row in rows)


def without_gaps(row: str) -> str:
    return row.encode().translate(None, GAPS.encode()).decode()  # several times as fast as str.translate


def marked(
    msa: pyhmmer.easel.TextMSA, alphabet: Alphabet, *, hand: bool = False, fragthresh: float = FRAGTHRESH
) -> pyhmmer.easel.TextMSA:
    """A copy whose reference line marks the match columns that `build_hmm` would choose."""
    digital = _digital(msa, alphabet, hand)
    _built(digital, hand, fragthresh=fragthresh, **_SKETCH)
    return cast(pyhmmer.easel.TextMSA, digital.textize())


def build_hmm(
    msa: pyhmmer.easel.TextMSA,
    alphabet: Alphabet,
    *,
    hand: bool = False,
    fragthresh: float = FRAGTHRESH,
    weighting: Literal["pb", "gsc"] = "pb",
) -> Any:
    """The `pyhmmer.plan7.HMM` that hmmbuild makes; or from one row, the one that phmmer and nhmmer search with.

    With `hand`, the match columns are those that the alignment marks.
    """
    digital = _digital(msa, alphabet, hand)
    if len(msa.names) > 1:
        hmm = _built(digital, hand, fragthresh=fragthresh, weighting=weighting)
    else:
        sketch = _built(digital, hand, **_SKETCH)  # pyhmmer shows an alignment's cut-offs only in its profile
        row, unknown = msa.alignment[0], alphabet.all_symbols[len(alphabet)]
        text = "".join(unknown if row[i] in GAPS else row[i] for i in match_columns(digital.reference))
        sequence = pyhmmer.easel.TextSequence(name=msa.name or "", sequence=text).digitize(digital.alphabet)
        hmm = _built(sequence, hand)
        hmm.accession, hmm.description = msa.accession, msa.description or msa.sequences[0].description
        for line in CUTOFF_LINES:
            setattr(hmm.cutoffs, line, getattr(sketch.cutoffs, line))
    # HMMER cannot read a blank line of a header, and takes a domain's missing cut-off as none at all.
    hmm.accession, hmm.description = (
        " ".join((text or "").split()) or None for text in (hmm.accession, hmm.description)
    )
    for line in CUTOFF_LINES:
        if (pair := getattr(hmm.cutoffs, line)) and pair[1] == _UNSET:
            setattr(hmm.cutoffs, line, (pair[0], pair[0]))
    hmm.creation_time = hmm.command_line = None  # so that the same input gives the same file
    return hmm


def _digital(msa: pyhmmer.easel.TextMSA, alphabet: Alphabet, hand: bool) -> Any:
    if hand and not msa.reference:
        raise InputError(f"alignment {msa.name} marks no match columns, by a #=GC RF line or by A2M's letter case")
    shortest = min(len(without_gaps(row)) for row in msa.alignment)
    whole_number(f"the length of alignment {msa.name}", shortest, 0, limits.PROFILE_NODES)
    kind = pyhmmer.easel.Alphabet
    return msa.digitize({PROTEIN: kind.amino, DNA: kind.dna, RNA: kind.rna}[alphabet]())


def _built(digital: Any, hand: bool, **options: Any) -> Any:
    """Of a sequence or an alignment, in which the builder marks the match columns and the ends of fragments."""
    builder = pyhmmer.plan7.Builder(digital.alphabet, architecture="hand" if hand else "fast", **options)
    build: Any = builder.build if isinstance(digital, pyhmmer.easel.Sequence) else builder.build_msa
    try:
        return build(digital, pyhmmer.plan7.Background(digital.alphabet))[0]
    except (ValueError, RuntimeError) as error:
        if "eslENORESULT" not in str(error):
            raise InputError(f"alignment {digital.name}: {error}") from None
        cause = "none is marked" if hand else "in none do half of the rows have a residue"
        raise InputError(f"alignment {digital.name} has no match column: {cause}") from None
