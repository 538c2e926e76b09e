"""A result's included domains as HMMER's -A saves them."""

import io
from dataclasses import replace
from typing import Any

import numpy as np
from pyhmmer.easel import Alphabet, MSAFile

from hmmtail.errors import InputError
from hmmtail.family.aligning import Row, domain_row, of_rows
from hmmtail.hmmer.cells import VERSION, text
from hmmtail.hmmer.results import Result
from hmmtail.io.alignments import write_alignment
from hmmtail.models.msa import MultipleAlignment, as_word, distinct
from hmmtail.models.profile.decoding import confidence_marks

_PROBABILITIES = np.zeros(256, np.float32)  # of each mark of confidence
_PROBABILITIES[list(b"0123456789*")] = 0.01, *np.arange(1, 11) / 10


def easel_alignment(result: Result, digital: bool = False) -> Any:
    """pyhmmer's MSA, or None if it would have no row. A `digital` one is of proteins."""
    if result.scans:
        raise InputError(f"the hits of {result.program} are of different profiles, so they have no common alignment")
    query, history = result.query, result.round
    rows = [Row(query.name, query.description, history.query, "")] if history else []
    for match in result.matches:
        description = f"[subseq from] {match.hit.description or match.hit.target}"
        rows += [domain_row(query.length, match.hit, each)._replace(description=description) for each in match.aligned]
    alignment = of_rows(f"{query.name}-i{history.number}" if history else query.name, rows)
    if alignment is None:
        return None
    write_alignment(file := io.StringIO(), replace(alignment, descriptions=()), "stockholm")
    lines = [file.getvalue().removesuffix("\n//\n")]
    # Easel orders rows as it first meets their names, so descriptions come after them.
    described = zip(distinct(list(map(as_word, alignment.names))), alignment.descriptions, strict=True)
    lines += [f"#=GS {name} DE {text(description)}" for name, description in described if description.strip()]
    lines += [f"#=GC PP_cons {_mean_confidence(alignment)}"] if any(alignment.confidences) else []
    lines += [f"#=GF AC {as_word(query.accession)}"] if query.accession else []
    lines += [f"#=GF DE {text(query.description)}"] if query.description.strip() else []
    lines += [f"#=GF AU {result.program} (HMMER {VERSION})", "//\n"]
    source = io.BytesIO("\n".join(lines).encode(errors="replace"))
    options: Any = {"digital": True, "alphabet": Alphabet.amino()} if digital else {}
    with MSAFile(source, "pfam", **options) as parser:
        msa: Any = parser.read()
    if result.locations:  # nhmmer leaves out the nodes that no hit uses
        return msa.select(columns=np.flatnonzero((_letters(alignment.rows) != ord("-")).any(axis=0)).tolist())
    return msa


def stockholm_text(msa: Any, wrapped: bool) -> str:
    msa.write(file := io.BytesIO(), "stockholm" if wrapped else "pfam")
    return file.getvalue().decode()


def _letters(rows: Any) -> Any:
    return np.frombuffer("".join(rows).encode(), np.uint8).reshape(len(rows), -1)


def _mean_confidence(alignment: MultipleAlignment) -> str:
    """Of the residues in each match column."""
    matches = np.flatnonzero(_letters([alignment.reference])[0] == ord("x"))
    marks = _letters([row for row in alignment.confidences if row])[:, matches]
    counts, line = np.count_nonzero(marks != ord("."), axis=0), np.full(len(alignment.reference), ord("."), np.uint8)
    means = _PROBABILITIES[marks].sum(axis=0, dtype=float) / np.maximum(counts, 1)
    line[matches[counts > 0]] = _letters([confidence_marks(means.astype(np.float32).astype(float))])[0, counts > 0]
    return line.tobytes().decode()
