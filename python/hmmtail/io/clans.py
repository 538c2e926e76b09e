"""Which clan each of Pfam's families is in."""

import re
from collections.abc import Iterable, Iterator

from hmmtail.errors import InputError
from hmmtail.io.formats import Format, file_kind, wrong_kind
from hmmtail.io.streams import Source, head, naming, open_text, source_name

_FEATURE = re.compile(r"#=GF\s+(ID|AC|CL)\s+(\S+)")
_FAMILY, _CLAN = re.compile(r"(PF\d+)(\.\d+)?", re.IGNORECASE), re.compile(r"CL\d+")
_EXPECTED = "a table of clans, such as Pfam-A.clans.tsv or Pfam-A.hmm.dat"
_NULL = "\\N"  # how dumps of Pfam's database write an empty cell


def read_clans(source: Source) -> dict[str, str]:
    """{accession without its version, or name: clan}, with "" for a family that is in none.

    The file is Pfam-A.hmm.dat, or a table like Pfam-A.clans.tsv whose first two columns are a family and its clan.
    """
    clans: dict[str, str] = {}
    with open_text(source) as file, naming(source):
        if file_kind(start := head(file)) not in (None, Format.STOCKHOLM):
            raise wrong_kind(source_name(source), start, _EXPECTED)
        for family, clan in _pairs(file):
            family = pfam[1].upper() if (pfam := _FAMILY.fullmatch(family)) else family
            if family and clans.setdefault(family, clan) != clan:
                raise InputError(f"puts {family} in two clans")
        if not any(clans.values()):
            raise InputError(f"names no clan; expected {_EXPECTED}")
    return clans


def _pairs(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    record: dict[str, str] = {}
    for line in lines:
        line = line.lstrip("\ufeff")
        if feature := _FEATURE.match(line):
            record[feature[1]] = feature[2]
        elif line.startswith("//"):
            yield from ((record[tag], record.get("CL", "")) for tag in ("ID", "AC") if tag in record)
            record = {}
        elif line.strip() and not line.startswith("#"):
            yield _row(line)
    if record:
        raise InputError("is cut short: its last family does not end in //")


def _row(line: str) -> tuple[str, str]:
    """Pfam's accessions are known by their form, in any column."""
    separator = next((each for each in "\t;," if each in line), None)
    cells = [cell.strip().strip('"') for cell in line.split(separator)]
    family, clan = (next(filter(form.fullmatch, cells), "") for form in (_FAMILY, _CLAN))
    if family and (clan or family != cells[0] or (separator is None and len(cells) > 2)):
        return family, clan
    family, clan = [*cells, ""][:2]
    return family, "" if clan == _NULL else clan
