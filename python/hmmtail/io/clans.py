"""Which clan each of Pfam's families is in, and which families may nest."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping

from hmmtail.errors import InputError
from hmmtail.io.formats import Format, file_kind, wrong_kind
from hmmtail.io.streams import Source, head, naming, open_text, source_name

_FEATURE = re.compile(r"#=GF\s+(ID|AC|CL|NE)\s+([^\s;]+)")
_FAMILY, _CLAN = re.compile(r"(PF\d+)(\.\d+)?", re.IGNORECASE), re.compile(r"CL\d+")
_EXPECTED = "a table of clans, such as Pfam-A.clans.tsv or Pfam-A.hmm.dat"
_NULL = "\\N"  # how dumps of Pfam's database write an empty cell


class Clans(dict[str, str]):
    """{accession without its version, or name: clan}, with "" for a family that is in none."""

    def __init__(self, clans: Mapping[str, str] | None = None) -> None:
        super().__init__(clans or {})
        self.nested: set[frozenset[str]] = set(getattr(clans, "nested", ()))  # the pairs of Pfam's NE lines

    def of(self, name: str, accession: str) -> str | None:
        """None if the family is not listed."""
        return next((self[key] for key in keys_of(name, accession) if key in self), None)

    def may_nest(self, one: tuple[str, str], other: tuple[str, str]) -> bool:
        """Each is a name and an accession."""
        return any(frozenset(pair) in self.nested for pair in itertools.product(keys_of(*one), keys_of(*other)))


def keys_of(name: str, accession: str) -> list[str]:
    """What a table may call a profile."""
    return [key for key in (accession, accession.partition(".")[0], name) if key]


def read_clans(source: Source) -> Clans:
    """From Pfam-A.hmm.dat, or a table like Pfam-A.clans.tsv whose first two columns are a family and its clan."""
    clans = Clans()
    with open_text(source) as file, naming(source):
        if file_kind(start := head(file)) not in (None, Format.STOCKHOLM):
            raise wrong_kind(source_name(source), start, _EXPECTED)
        for written, clan, partners in _families(file):
            family = _unversioned(written)
            clans.nested.update(frozenset((family, _unversioned(partner))) for partner in partners)
            if family and clans.setdefault(family, clan) != clan:
                raise InputError(f"puts {family} in two clans")
        if not any(clans.values()):
            raise InputError(f"names no clan; expected {_EXPECTED}")
    return clans


def _unversioned(family: str) -> str:
    return pfam[1].upper() if (pfam := _FAMILY.fullmatch(family)) else family


def _families(lines: Iterable[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each with its clan, and those that it nests with."""
    record: dict[str, list[str]] = {}
    for line in lines:
        line = line.lstrip("\ufeff")
        if feature := _FEATURE.match(line):
            record.setdefault(feature[1], []).append(feature[2])
        elif line.startswith("//"):
            for family in record.get("ID", []) + record.get("AC", []):
                yield family, record.get("CL", [""])[-1], record.get("NE", [])
            record = {}
        elif line.strip() and not line.startswith("#"):
            yield *_row(line), []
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
