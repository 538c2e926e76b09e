"""The line that ends a search, on standard error."""

import click

from hmmtail.errors import counted, printable
from hmmtail.search.run import Summary


def echo_summary(summary: Summary, rows: str, cutoff: object = None) -> None:
    """`rows` is what a row is. With `cutoff`, it names the models that lack that line."""
    if summary.filtered:
        filters = "filtered, which may lose a weak hit (--max does not)"
    else:
        used = {"HMMER's, as part of the cut-off": summary.curated, "a sampled lowest score": summary.sampled_bar}
        filters = "no filter" + " but " * any(used.values()) + ", and ".join(name for name in used if used[name])
    parts = [
        f"{counted(summary.hits, rows)} from {counted(summary.models, 'model')} and "
        f"{counted(summary.targets, 'target')} ({counted(summary.residues, 'residue')})",
        f"{' and '.join(sorted(summary.nulls))} null",
        filters,
    ]
    if summary.proteomes:
        parts.append(counted(summary.proteomes, "proteome") + f", {summary.resumed:,} resumed" * bool(summary.resumed))
    if summary.empty_targets:
        parts.append(f"{counted(summary.empty_targets, 'empty target')} skipped")
    if isinstance(cutoff, str) and (names := summary.without_cutoff):
        listed = ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
        parts.append(f"no {cutoff.upper()} line in {listed}, so the E-value decided")
    click.echo(printable("; ".join(parts)), err=True)
