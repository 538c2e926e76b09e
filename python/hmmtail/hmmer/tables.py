"""HMMER's tables, spaced as it spaces them. Each function gives the lines for one query, and its header if asked."""

from collections.abc import Callable, Iterator

from hmmtail.hmmer.cells import numbers, statistics, text, word
from hmmtail.hmmer.results import Match, Result, bias_of, score_of

Table = Callable[[Result, bool], Iterator[str]]


class _Names:
    """The columns of names and accessions, which are as wide as one query needs."""

    def __init__(self, result: Result) -> None:
        self.result, targets = result, [result.target(match) for match in result.matches]
        self.query = word(result.query.name), word(result.query.accession)
        self.widths = (
            max([20, *(len(word(target.name)) for target in targets)]),
            max([10, *(len(word(target.accession)) for target in targets)]),
            max(20, len(self.query[0])),
            max(10, len(self.query[1])),
        )
        places = (place for match in result.matches for each, _ in match.domains for place in match.places(each)[2:4])
        self.digits = max(7, len(str(max(places, default=0))))
        self.titles = self.padded("# target name", "accession", "query name", "accession")
        rules = "-" * 19, "-" * 10, "-" * 20, "-" * 10
        self.rules = [rule.rjust(width) for rule, width in zip(rules, self.widths, strict=True)]
        self.rules[0] = "#" + self.rules[0][1:]

    def padded(self, *cells: str) -> list[str]:
        return [cell.ljust(width) for cell, width in zip(cells, self.widths, strict=True)]

    def of(self, match: Match) -> list[str]:
        target = self.result.target(match)
        return self.padded(word(target.name), word(target.accession), *self.query)

    def description(self, match: Match) -> str:
        return text(self.result.target(match).description) or "-"


def target_table(result: Result, header: bool) -> Iterator[str]:
    """--tblout."""
    if result.locations:
        yield from _location_table(result, header)
        return
    names = _Names(result)
    if header:
        groups = "--- full sequence ---- --- best 1 domain ---- --- domain number estimation ----"
        titles = "  E-value  score  bias   E-value  score  bias   exp reg clu  ov env dom rep inc description of target"
        rules = "--------- ------ ----- --------- ------ -----   --- --- --- --- --- --- --- --- ---------------------"
        yield f"#{' ' * (sum(names.widths) + 2)} {groups}"
        yield " ".join([*names.titles, titles])
        yield " ".join([*names.rules, rules])
    for match in result.matches:
        expected, *found = match.counts
        counts = numbers((*found, len(match.domains), len(match.aligned)), 3)
        cells = statistics(match.hit), statistics(match.best), f"{expected:5.1f}", counts, names.description(match)
        yield " ".join([*names.of(match), *cells])


def _location_table(result: Result, header: bool) -> Iterator[str]:
    names = _Names(result)
    if header:
        length = "modlen" if result.scans else "sq len"
        places = [title.rjust(names.digits) for title in ("alifrom", "ali to", "envfrom", "env to", length)]
        yield " ".join(
            [*names.titles, "hmmfrom hmm to", *places, "strand   E-value  score  bias  description of target"]
        )
        places = ["-------".rjust(names.digits)] * 5
        yield " ".join(
            [*names.rules, "------- -------", *places, "------ --------- ------ ----- ---------------------"]
        )
    for match in result.matches:
        cells = _location(result, match, names.digits)
        yield " ".join([*names.of(match), *cells, statistics(match.hit), "", names.description(match)])


def _location(result: Result, match: Match, digits: int) -> tuple[str, str, str]:
    """Its place on the model, its place on the sequence with the target's length, and its strand."""
    places = match.places(match.domains[0][0]) if match.domains else (0,) * 6
    return (
        numbers(places[:2], 7),
        numbers((*places[2:], result.target(match).length), digits),
        f"   {match.hit.strand or '+'}  ",
    )


def domain_table(result: Result, header: bool) -> Iterator[str]:
    """--domtblout."""
    names = _Names(result)
    if header:
        groups = "--- full sequence --- -------------- this domain -------------   hmm coord   ali coord   env coord"
        titles = " qlen   E-value  score  bias   #  of  c-Evalue  i-Evalue  score  bias" + "  from    to" * 3
        rules = "----- --------- ------ ----- --- --- --------- --------- ------ -----" + " -----" * 6
        yield f"#{' ' * (sum(names.widths) + 15)} {groups}"
        yield " ".join([*names.titles[:2], " tlen", *names.titles[2:], titles, " acc description of target"])
        yield " ".join([*names.rules[:2], "-----", *names.rules[2:], rules, "---- ---------------------"])
    for match in result.matches:
        cells, lengths = names.of(match), (f"{each.length:5}" for each in (result.target(match), result.query))
        start = " ".join([*cells[:2], next(lengths), *cells[2:], next(lengths), statistics(match.hit)])
        for number, (domain, _) in enumerate(match.domains, 1):
            yield (
                f"{start} {number:3} {len(match.domains):3} {result.conditional_evalue(domain):9.2g} "
                f"{statistics(domain)} {numbers(match.places(domain), 5)} {domain.accuracy or 0:4.2f} "
                f"{names.description(match)}"
            )


def pfam_table(result: Result, header: bool) -> Iterator[str]:
    """--pfamtblout, in which each query has headers of its own."""
    names = _Names(result)
    width = names.widths[0] - 1
    yield from ("# Sequence scores", "# ---------------", "#")
    yield f"# {'name':{width}}   bits   E-value   n   exp  bias    description"
    yield f"# {'-' * 19:>{width}} ------ --------- --- ----- -----    ---------------------"
    for match in result.matches:
        hit, (expected, *_, count) = match.hit, match.counts
        yield (
            f"{names.of(match)[0]}  {score_of(hit):6.1f} {hit.evalue:9.2g} {count:3} {expected:5.1f} "
            f"{bias_of(hit):5.1f}    {names.description(match)}"
        )
    yield from ("", "# Domain scores", "# -------------", "#")
    yield f"# {' name':{width}}   bits   E-value   hit  bias env-st env-en ali-st ali-en hmm-st hmm-en     description"
    yield f"# {'-' * 19:>{width}} ------ --------- ----- -----{' ------' * 6}      ---------------------"
    domains = [(each, n, match) for match in result.matches for n, (each, _) in enumerate(match.domains, 1)]
    for domain, number, match in sorted(
        domains, key=lambda row: (row[0].log10_p, result.target(row[2]).name, row[0].start)
    ):
        places = match.places(domain)
        yield (
            f"{names.of(match)[0]}  {score_of(domain):6.1f} {domain.evalue:9.2g} {number:5} {bias_of(domain):5.1f} "
            f"{numbers((*places[4:], *places[2:4], *places[:2]), 6)}     {names.description(match)}"
        )


def dfam_table(result: Result, header: bool) -> Iterator[str]:
    """--dfamtblout, in which each query has headers of its own."""
    names = _Names(result)
    target, query, digits = names.widths[0] - 1, names.widths[2], names.digits
    length = "modlen" if result.scans else "sq-len"
    places = " ".join(title.rjust(digits) for title in ("ali-st", "ali-en", "env-st", "env-en", length))
    yield from ("# hit scores", "# ----------", "#")
    yield (
        f"# {'target name':{target}} {'acc':20} {'query name':{query}}   bits   e-value  bias  hmm-st  hmm-en strand "
        f"{places}   description of target"
    )
    yield (
        f"# {'-' * 19:{target}} {'-' * 19:20} {'-' * 19:{query}} ------ --------- ----- ------- ------- ------ "
        f"{' '.join(['-------'.rjust(digits)] * 5)}   ---------------------"
    )
    for match in result.matches:
        (name, own, model, _), hit = names.of(match), match.hit
        nodes, bases, strand = _location(result, match, digits)
        yield (
            f"{name}  {own if result.scans else names.query[1]:20} {model} {score_of(hit):6.1f} {hit.evalue:9.2g} "
            f"{bias_of(hit):5.1f} {nodes} {strand} {bases}   {names.description(match)}"
        )


TABLES: dict[str, Table] = {
    "tblout": target_table,
    "domtblout": domain_table,
    "pfamtblout": pfam_table,
    "dfamtblout": dfam_table,
}
