"""Multiple alignments, and the profiles that pyhmmer's builder makes of them."""

import io
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self, cast

import pyhmmer

from hmmtail import limits
from hmmtail.errors import InputError, escaped, whole_number
from hmmtail.models.alphabet import DNA, PROTEIN, RNA, Alphabet

_INSERTS = re.compile(r"[a-z]+")


@dataclass(frozen=True)
class MultipleAlignment:
    """Rows of equal length. In a match column a residue is upper case and a gap is -; elsewhere lower case and a dot.

    `confidences` has HMMER's character for each residue's posterior probability: 0 to 9 in tenths, and * above 0.95.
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
        places = [(node, width) for node, width in enumerate(widths) if width]

        def padded(text: str, own: dict[int, int]) -> str:
            pieces, done, inserted = [], 0, 0
            for node, width in places:
                length = own.get(node, 0)
                cut = node + inserted + (0 if node == 0 else length if node == nodes else length // 2)
                pieces += [text[done:cut], "." * (width - length)]
                done, inserted = cut, inserted + length
            return "".join(pieces) + text[done:]

        return cls(
            name=name,
            names=tuple(names),
            rows=tuple(map(padded, paths, inserts)),
            reference=padded("x" * nodes, {}),
            descriptions=tuple(descriptions),
            confidences=tuple(map(padded, confidences, inserts)),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """As `stockholm`, `a2m` or `afa` (aligned FASTA): by default as the path's ending says, or else Stockholm."""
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


def build_hmm(
    msa: pyhmmer.easel.TextMSA, alphabet: Alphabet, *, hand: bool = False, weighting: Literal["pb", "gsc"] = "pb"
) -> Any:
    """The `pyhmmer.plan7.HMM` that hmmbuild makes; or from one row, the one that phmmer and nhmmer search with.

    With `hand`, the match columns are those that the alignment marks.
    """
    kind = pyhmmer.easel.Alphabet
    theirs = {PROTEIN: kind.amino, DNA: kind.dna, RNA: kind.rna}[alphabet]()
    if hand and not msa.reference:
        raise InputError(f"alignment {msa.name} marks no match columns, by a #=GC RF line or by A2M's letter case")
    shortest = min(len(row.replace("-", "").replace(".", "")) for row in msa.alignment)
    whole_number(f"the length of alignment {msa.name}", shortest, 0, limits.PROFILE_NODES)
    builder = pyhmmer.plan7.Builder(theirs, architecture="hand" if hand else "fast", weighting=weighting)
    background, digital = pyhmmer.plan7.Background(theirs), msa.digitize(theirs)
    try:
        if len(msa.names) > 1:
            hmm = builder.build_msa(digital, background)[0]
        else:
            sequence = digital.sequences[0]
            sequence.name, sequence.description = msa.name or "", msa.description or ""
            hmm = builder.build(sequence, background)[0]
    except (ValueError, RuntimeError) as error:
        if "eslENORESULT" not in str(error):
            raise InputError(f"alignment {msa.name}: {error}") from None
        cause = "none is marked" if hand else "in none do half of the rows have a residue"
        raise InputError(f"alignment {msa.name} has no match column: {cause}") from None
    hmm.creation_time = hmm.command_line = None  # so that the same input gives the same file
    return hmm
