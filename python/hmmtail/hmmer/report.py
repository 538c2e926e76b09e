"""HMMER's main report of one query, line for line."""

from collections.abc import Iterator
from dataclasses import dataclass

from hmmtail.errors import InputError
from hmmtail.hmmer.cells import bits, numbers, statistics, text, word
from hmmtail.hmmer.results import Match, Result, Round, score_of
from hmmtail.models.locator import EXTRA_BASE, MISSING_BASE
from hmmtail.search.by_target import Entry
from hmmtail.search.hits import Domain

_LEAST_DESCRIPTION, _LEAST_ALIGNMENT = 32, 40  # columns that long names cannot take from them


@dataclass(frozen=True)
class Report:
    result: Result
    width: int | None  # of a line; None is unlimited
    accessions: bool  # whether they replace names
    alignments: bool

    def lines(self, cpu_seconds: float, seconds: float, note: str | None = None) -> Iterator[str]:
        """`note` is a line on the alignment that was saved."""
        result, history = self.result, self.result.round
        yield from self._round(history) if history and history.number > 1 else self._query()
        yield from self._scores()
        yield from ("", "")
        yield from self._annotation()
        yield from ("", "", "Internal pipeline statistics summary:", "-" * 37)
        yield from self._summary()
        yield f"# CPU time: {cpu_seconds:.2f}u 0.00s {_clock(cpu_seconds)} Elapsed: {_clock(seconds)}"
        yield f"# Mc/sec: {result.query.length * result.size / max(seconds, 1e-6) / 1e6:.2f}"
        if not history:
            yield from ("//", note) if note else ["//"]
            return
        yield from ("", f"@@ New targets included:   {history.gained}")
        yield f"@@ New alignment includes: {history.rows} subseqs (was {history.rows_before}), including original query"
        if history.converged:
            yield from ("@@", f"@@ CONVERGED (in {history.number} rounds). ", "@@", "")
        yield from filter(None, (note, "//")) if history.last else ("@@ Continuing to next round.", "")

    def _query(self) -> Iterator[str]:
        query, is_profile = self.result.query, self.result.program in ("hmmsearch", "nhmmer")
        yield f"Query:       {word(query.name)}  [{'M' if is_profile else 'L'}={query.length}]"
        if query.accession:
            yield f"Accession:   {word(query.accession)}"
        if query.description:
            yield f"Description: {text(query.description)}"
        if self.result.round:
            yield ""

    def _round(self, history: Round) -> Iterator[str]:
        rows = history.rows_before
        sources = f"query + {rows - 1} subseqs from {len(history.before)} targets"
        yield from ("@@", f"@@ Round:                  {history.number}")
        yield f"@@ Included in MSA:        {rows} subsequences ({sources})"
        yield from (f"@@ Model size:             {self.result.query.length} positions", "@@", "")

    def _change(self, match: Match) -> str:
        """Whether a round of jackhmmer's has gained the target, or lost it."""
        history = self.result.round
        return " " if not history or match.included == (match.hit.target in history.before) else "-+"[match.included]

    def _name(self, entry: Entry) -> str:
        return word((self.accessions and entry.accession) or entry.name)

    def _description(self, entry: Entry, taken: int) -> str:
        return text(entry.description)[: self.width and max(self.width - taken, _LEAST_DESCRIPTION)]

    def _scores(self) -> Iterator[str]:
        result, matches = self.result, self.result.matches
        width = max([8, *(len(self._name(result.target(match))) for match in matches)])
        digits = max([6, *(len(str(match.hit.end)) for match in matches)])
        plural, kind = ("", "Model") if result.scans else ("s", "Sequence")
        if result.locations:
            yield f"Scores for complete hit{plural}:"
            yield f"    E-value  score  bias  {kind:{width}} {'start':>{digits}} {'end':>{digits}}  Description"
            yield f"    ------- ------ -----  {'-' * 8:{width}} {'-----':>{digits}} {'-----':>{digits}}  -----------"
        else:
            yield f"Scores for complete sequence{plural} (score includes all domains):"
            yield "   --- full sequence ---   --- best 1 domain ---    -#dom-"
            yield f"    E-value  score  bias    E-value  score  bias    exp  N  {kind:{width}} Description"
            yield f"    ------- ------ -----    ------- ------ -----   ---- --  {'-' * 8:{width}} -----------"
        first_outside = next((match for match in matches if not match.included), None)
        for match in matches:
            if match is first_outside:
                yield "  ------ inclusion threshold ------"
            target, start = result.target(match), f"{self._change(match)} {statistics(match.hit)}"
            name = self._name(target).ljust(width)
            if result.locations:
                places = numbers(match.places(match.domains[0][0])[2:4], digits)
                yield f"{start}  {name} {places} {self._description(target, width + 2 * digits + 32)}"
            else:
                best = f"{statistics(match.best)}  {match.counts[0]:5.1f} {len(match.domains):2}"
                yield f"{start}  {best}  {name}  {self._description(target, width + 61)}"
        if not matches:
            yield from ("", "   [No hits detected that satisfy reporting thresholds]")

    def _annotation(self) -> Iterator[str]:
        result, more = self.result, " (and alignments)" * self.alignments
        if result.locations:
            yield f"Annotation for each hit {more}:"
        else:
            yield f"Domain annotation for each {'model' if result.scans else 'sequence'}{more}:"
        for match in result.matches:
            name = self._name(target := result.target(match))
            yield f">> {name}  {self._description(target, len(name) + 5)}"
            if not match.domains:
                yield "   [No individual domains that satisfy reporting thresholds (although complete target did)]"
                yield ""
            else:
                yield from self._location(match) if result.locations else self._domains(match)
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
        length = "mod len" if self.result.scans else " sq len"
        titles = f"hmmfrom    hmm to     alifrom    ali to      envfrom    env to      {length}      acc"
        rules = "-------   -------    --------- ---------    --------- ---------    ---------    ----"
        yield f"    score  bias    Evalue   {titles}"
        yield f"   ------ ----- ---------   {rules}"
        start = f" {'!' if included else '?'} {bits(domain)} {match.hit.evalue:9.2g}"
        yield f"{start} {_ranges(match, domain, 9)} {self.result.target(match).length:9}    {domain.accuracy:4.2f}"

    def _alignments(self, match: Match) -> Iterator[str]:
        yield ""
        yield "  Alignment:" if self.result.locations else "  Alignments for each domain:"
        for number, (domain, _) in enumerate(match.domains, 1):
            score, evalue = f"  score: {score_of(domain):.1f} bits", self.result.conditional_evalue(domain)
            yield score if match.hit.strand else f"  == domain {number}{score};  conditional E-value: {evalue:.2g}"
            if domain.alignment is None:
                raise InputError("the search made no alignments, so give alignments=False in writing it too")
            yield from alignment_lines(match, domain, self._name(match.model), self._name(match.sequence), self.width)

    def _summary(self) -> Iterator[str]:
        result, found = self.result, len(self.result.matches)
        if result.scans:
            yield _line("Query sequence(s):", 1, f"({result.query.length * result.strands} residues searched)")
            yield _line("Target model(s):", result.targets, f"({result.size} nodes)")
        else:
            yield _line("Query model(s):", 1, f"({result.query.length} nodes)")
            yield _line("Target sequences:", result.targets, f"({result.size} residues searched)")
        first = "SSV" if result.locations else "MSV"
        stages = zip((first, "bias", "Vit", "Fwd"), result.passed, (result.levels[0], *result.levels), strict=True)
        if result.locations:
            total = max(result.query.length * result.strands * result.targets if result.scans else result.size, 1)
            for stage, count, p in stages:
                yield _line(f"Residues passing {stage} filter:", count, f"({count / total:.3g}); expected ({p:.3g})")
            bases = sum(domain.end - domain.start + 1 for match in result.matches for domain, _ in match.domains)
            yield _line("Total number of hits:", found, f"({bases / total:.3g})")
            return
        for stage, count, p in stages:
            note = f"({count / result.targets:.6g}); expected {p * result.targets:.1f} ({p:.6g})"
            yield _line(f"Passed {stage} filter:", count, note)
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
    size = domain.end - domain.start + 1 - _surplus(rows.between)
    bases = size // len(rows.target.replace("-", "")) if match.hit.strand else 1  # 3 a codon
    marks = [(tag, _spread(line[domain.model_start - 1 :], rows.model)) for tag, line in match.model.marks]
    node, residue = places[0], places[2]
    for first in range(0, len(rows.model), columns):
        part = slice(first, first + columns)
        top, between, bottom = (row[part] for row in rows)
        nodes = len(top) - top.count(".") - top.count("-")
        residues = bases * (len(bottom) - bottom.count("-")) + _surplus(between)
        start, end = (residue, residue + step * (residues - 1)) if residues else ("-", "-".rjust(digits))
        yield from (f"{margin}{line[part]} {tag}" for tag, line in marks)
        yield f"  {model:>{names}} {node:{digits}} {top} {node + nodes - 1:<{digits}}"
        yield f"{margin}{between}"
        yield f"  {sequence:>{names}} {start:>{digits}} {bottom} {end:<{digits}}"
        yield from (f"{margin}{domain.confidence[part]} PP", "") if domain.confidence else [""]
        node, residue = node + nodes, residue + step * residues


def _surplus(between: str) -> int:
    """The bases that frameshifts add to whole codons."""
    return between.count(EXTRA_BASE) - between.count(MISSING_BASE)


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
    return f"{label:<29}{count:15.0f}  {note}"


def _clock(seconds: float) -> str:
    return f"{int(seconds // 3600):02}:{int(seconds // 60 % 60):02}:{seconds % 60:05.2f}"
