"""Which clan each of Pfam's families is in."""

import re
from collections.abc import Iterable, Iterator

from hmmtail.errors import InputError
from hmmtail.io.streams import Source, naming, open_text

_FEATURE = re.compile(r"#=GF\s+(ID|AC|CL)\s+(\S+)")
_NULL = "\\N"  # how dumps of Pfam's database write an empty cell


def read_clans(source: Source) -> dict[str, str]:
    """{accession without its version, or name: clan}, with "" for a family that is in none.

    The file is Pfam-A.hmm.dat, or a table like Pfam-A.clans.tsv whose first two columns are a family and its clan.
    """
    clans: dict[str, str] = {}
    with open_text(source) as file, naming(source):
        for family, clan in _pairs(file):
            family = re.sub(r"^(PF\d+)\.\d+$", r"\1", family)
            if clans.setdefault(family, clan) != clan:
                raise InputError(f"puts {family} in two clans")
        if not any(clans.values()):
            raise InputError("names no clan; it should be Pfam-A.clans.tsv or Pfam-A.hmm.dat")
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
            cells = line.split("\t") if "\t" in line else line.split(",") if "," in line else line.split()
            if "\t" not in line and "," not in line and len(cells) > 2:
                raise InputError(f"has no tabs between the columns of {line.strip()[:40]!r}")
            family, clan = (cell.strip().strip('"') for cell in [*cells, ""][:2])
            yield family, "" if clan == _NULL else clan
    if record:
        raise InputError("is cut short: its last family does not end in //")
