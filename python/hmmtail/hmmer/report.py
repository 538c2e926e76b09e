"""HMMER's main report of one query, line for line."""

from collections.abc import Iterator
from dataclasses import dataclass

from hmmtail.errors import InputError
from hmmtail.hmmer.cells import bits, numbers, statistics, text, word
from hmmtail.hmmer.results import Match, Result, score_of
from hmmtail.search.by_target import Entry
from hmmtail.search.hits import Domain

_LEAST_DESCRIPTION, _LEAST_ALIGNMENT = 32, 40  # columns that long names cannot take from them


@dataclass(frozen=True)
class Report:
    result: Result
    width: int | None  # of a line; None is unlimited
    accessions: bool  # whether they replace names
    alignments: bool

    def lines(self, cpu_seconds: float, seconds: float) -> Iterator[str]:
        result, query = self.result, self.result.query
        yield f"Query:       {word(query.name)}  [{'L' if result.program == 'hmmscan' else 'M'}={query.length}]"
        if query.accession:
            yield f"Accession:   {word(query.accession)}"
        if query.description:
            yield f"Description: {text(query.description)}"
        yield from self._scores()
        yield from ("", "")
        yield from self._annotation()
        yield from ("", "", "Internal pipeline statistics summary:", "-" * 37)
        yield from self._summary()
        yield f"# CPU time: {cpu_seconds:.2f}u 0.00s {_clock(cpu_seconds)} Elapsed: {_clock(seconds)}"
        yield f"# Mc/sec: {query.length * result.size / max(seconds, 1e-6) / 1e6:.2f}"
        yield "//"

    def _name(self, entry: Entry) -> str:
        return word((self.accessions and entry.accession) or entry.name)

    def _description(self, entry: Entry, taken: int) -> str:
        return text(entry.description)[: self.width and max(self.width - taken, _LEAST_DESCRIPTION)]

    def _scores(self) -> Iterator[str]:
        result, matches = self.result, self.result.matches
        width = max([8, *(len(self._name(result.target(match))) for match in matches)])
        digits = max([6, *(len(str(match.hit.end)) for match in matches)])
        if result.program == "nhmmer":
            yield "Scores for complete hits:"
            yield f"    E-value  score  bias  {'Sequence':{width}} {'start':>{digits}} {'end':>{digits}}  Description"
            yield f"    ------- ------ -----  {'-' * 8:{width}} {'-----':>{digits}} {'-----':>{digits}}  -----------"
        else:
            plural, kind = ("", "Model") if result.program == "hmmscan" else ("s", "Sequence")
            yield f"Scores for complete sequence{plural} (score includes all domains):"
            yield "   --- full sequence ---   --- best 1 domain ---    -#dom-"
            yield f"    E-value  score  bias    E-value  score  bias    exp  N  {kind:{width}} Description"
            yield f"    ------- ------ -----    ------- ------ -----   ---- --  {'-' * 8:{width}} -----------"
        first_outside = next((match for match in matches if not match.included), None)
        for match in matches:
            if match is first_outside:
                yield "  ------ inclusion threshold ------"
            target, start = result.target(match), f"  {statistics(match.hit)}"
            name = self._name(target).ljust(width)
            if result.program == "nhmmer":
                places = numbers(match.places(match.domains[0][0])[2:4], digits)
                yield f"{start}  {name} {places} {self._description(target, width + 2 * digits + 32)}"
            else:
                best = f"{statistics(match.best)}  {match.counts[0]:5.1f} {len(match.domains):2}"
                yield f"{start}  {best}  {name}  {self._description(target, width + 61)}"
        if not matches:
            yield from ("", "   [No hits detected that satisfy reporting thresholds]")

    def _annotation(self) -> Iterator[str]:
        result, more = self.result, " (and alignments)" * self.alignments
        if result.program == "nhmmer":
            yield f"Annotation for each hit {more}:"
        else:
            yield f"Domain annotation for each {'model' if result.program == 'hmmscan' else 'sequence'}{more}:"
        for match in result.matches:
            name = self._name(target := result.target(match))
            yield f">> {name}  {self._description(target, len(name) + 5)}"
            if not match.domains:
                yield "   [No individual domains that satisfy reporting thresholds (although complete target did)]"
                yield ""
            else:
                yield from self._location(match) if result.program == "nhmmer" else self._domains(match)
                yield from self._alignments(match) if self.alignments else [""]
        if not result.matches:
            yield from ("", "   [No targets detected that satisfy reporting thresholds]")

    def _domains(self, match: Match) -> Iterator[str]:
        yield "   #    score  bias  c-Evalue  i-Evalue hmmfrom  hmm to    alifrom  ali to    envfrom  env to     acc"
        yield " ---   ------ ----- --------- --------- ------- -------    ------- -------    ------- -------    ----"
        for number, (domain, included) in enumerate(match.domains, 1):
            evalues = f"{self.result.conditional_evalue(domain):9.2g} {domain.evalue:9.2g}"
            start = f" {number:3} {'!' if included else '?'} {bits(domain)} {evalues}"
            yield f"{start} {_ranges(match, domain, 7)} {domain.accuracy:4.2f}"

    def _location(self, match: Match) -> Iterator[str]:
        ((domain, included),) = match.domains
        titles = "hmmfrom    hmm to     alifrom    ali to      envfrom    env to       sq len      acc"
        rules = "-------   -------    --------- ---------    --------- ---------    ---------    ----"
        yield f"    score  bias    Evalue   {titles}"
        yield f"   ------ ----- ---------   {rules}"
        start = f" {'!' if included else '?'} {bits(domain)} {match.hit.evalue:9.2g}"
        yield f"{start} {_ranges(match, domain, 9)} {match.hit.length:9}    {domain.accuracy:4.2f}"

    def _alignments(self, match: Match) -> Iterator[str]:
        yield ""
        yield "  Alignment:" if self.result.program == "nhmmer" else "  Alignments for each domain:"
        for number, (domain, _) in enumerate(match.domains, 1):
            score, evalue = f"  score: {score_of(domain):.1f} bits", self.result.conditional_evalue(domain)
            yield score if match.hit.strand else f"  == domain {number}{score};  conditional E-value: {evalue:.2g}"
            if domain.alignment is None:
                raise InputError("the search made no alignments, so give alignments=False in writing it too")
            yield from alignment_lines(match, domain, self._name(match.model), self._name(match.sequence), self.width)

    def _summary(self) -> Iterator[str]:
        """No target is dropped by these filters here, so their lines are those of HMMER's --max."""
        result, found = self.result, len(self.result.matches)
        if result.program == "hmmscan":
            yield _line("Query sequence(s):", 1, f"({result.query.length} residues searched)")
            yield _line("Target model(s):", result.targets, f"({result.size} nodes)")
        else:
            yield _line("Query model(s):", 1, f"({result.query.length} nodes)")
            yield _line("Target sequences:", result.targets, f"({result.size} residues searched)")
        if result.program == "nhmmer":
            for stage in "SSV", "bias", "Vit", "Fwd":
                yield _line(f"Residues passing {stage} filter:", result.size, "(1); expected (1)")
            bases = sum(domain.end - domain.start + 1 for match in result.matches for domain, _ in match.domains)
            yield _line("Total number of hits:", found, f"({bases / result.size:.3g})")
            return
        for stage in "MSV", "bias", "Vit", "Fwd":
            yield _line(f"Passed {stage} filter:", result.targets, f"(1); expected {result.targets:.1f} (1)")
        size, note = result.database_size, "[as set by --Z on cmdline]"
        yield _line("Initial search space (Z):", size or result.targets, note if size else "[actual number of targets]")
        size, note = result.domain_database_size, "[as set by --domZ on cmdline]"
        note = note if size else "[number of targets reported over threshold]"
        yield _line("Domain search space  (domZ):", size or found, note)


def alignment_lines(match: Match, domain: Domain, model: str, sequence: str, width: int | None) -> Iterator[str]:
    """In blocks of that width, each followed by an empty line. `model` and `sequence` are the names to show."""
    rows, places = domain.alignment, match.places(domain)[:4]
    assert rows
    names, digits = max(len(model), len(sequence)), len(str(max(places)))
    columns = max(width - names - 2 * digits - 5, _LEAST_ALIGNMENT) if width else len(rows.model)
    margin, step = " " * (names + digits + 4), -1 if match.hit.strand == "-" else 1
    bases = (domain.end - domain.start + 1) // len(rows.target.replace("-", "")) if match.hit.strand else 1  # 3 a codon
    marks = [(tag, _spread(line[domain.model_start - 1 :], rows.model)) for tag, line in match.model.marks]
    node, residue = places[0], places[2]
    for first in range(0, len(rows.model), columns):
        part = slice(first, first + columns)
        top, between, bottom = (row[part] for row in rows)
        nodes, residues = len(top) - top.count(".") - top.count("-"), bases * (len(bottom) - bottom.count("-"))
        start, end = (residue, residue + step * (residues - 1)) if residues else ("-", "-".rjust(digits))
        yield from (f"{margin}{line[part]} {tag}" for tag, line in marks)
        yield f"  {model:>{names}} {node:{digits}} {top} {node + nodes - 1:<{digits}}"
        yield f"{margin}{between}"
        yield f"  {sequence:>{names}} {start:>{digits}} {bottom} {end:<{digits}}"
        yield from (f"{margin}{domain.confidence[part]} PP", "") if domain.confidence else [""]
        node, residue = node + nodes, residue + step * residues


def _ranges(match: Match, domain: Domain, width: int) -> str:
    """Each is followed by two marks: a bracket where it reaches an end, and otherwise a dot."""
    places, lengths = match.places(domain), (match.model.length, match.hit.length, match.hit.length)
    return " ".join(
        f"{start:{width}} {end:{width}} {'[' if start == 1 else '.'}{']' if end == length else '.'}"
        for start, end, length in zip(places[::2], places[1::2], lengths, strict=True)
    )


def _spread(marks: str, model_row: str) -> str:
    """A character for each node, with dots where the alignment inserts."""
    each = iter(marks)
    return "".join("." if letter == "." else next(each) for letter in model_row)


def _line(label: str, count: float, note: str) -> str:
    return f"{label:<28} {count:15.0f}  {note}"


def _clock(seconds: float) -> str:
    return f"{int(seconds // 3600):02}:{int(seconds // 60 % 60):02}:{seconds % 60:05.2f}"
