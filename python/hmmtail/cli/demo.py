"""`hmmtail demo`."""

import sys
from pathlib import Path

import click

from hmmtail.demo import demo_profile, demo_targets
from hmmtail.errors import InputError
from hmmtail.output.numbers import scientific
from hmmtail.output.tables import write_aligned
from hmmtail.rates.rates import false_positive_rate, true_positive_rate
from hmmtail.search.scan import scan
from hmmtail.writing import write_bytes

_THRESHOLDS, _LENGTH = (5, 15, 30, 60, 120, 300), 300


@click.command("demo")
@click.option("--save", metavar="FOLDER", help="Only write its profile and sequences there, as demo.hmm and demo.fa.")
def command(save: str | None) -> None:
    """Scan made-up proteins with a made-up profile, and show what the scores are worth."""
    profile = demo_profile()
    targets = demo_targets(profile)
    if save is not None:
        files = {
            Path(save, "demo.hmm"): profile.file_content(),
            Path(save, "demo.fa"): "".join(f">{t.name} {t.truth}\n{t.text}\n" for t in targets).encode(),
        }
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(f"{path}: exists already; choose another folder")
        Path(save).mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            write_bytes(path, content)
        return

    truths = {target.name: target.truth for target in targets}
    members = {name for name, truth in truths.items() if truth.startswith("member")}
    print(f"A profile of {profile.nodes} nodes against {len(targets):,} proteins, {len(members)} with a member:\n")
    hits = list(scan(profile, {target.name: target.text for target in targets}, evalue=3))
    rows = (
        (
            h.target,
            f"{h.score:.1f}",
            scientific(h.log10_p, 2),
            scientific(h.log10_evalue, 2),
            f"{h.start}-{h.end}",
            truths[h.target],
        )
        for h in hits
    )
    write_aligned(sys.stdout, ["target", "bits", "p-value", "E-value", "found at", "truth"], rows)
    found = len(members & {hit.target for hit in hits})
    print(f"\nFound {found} of {len(members)}. How often a threshold is reached at length {_LENGTH}:\n")

    noise, signal = (rate(profile, _THRESHOLDS, _LENGTH) for rate in (false_positive_rate, true_positive_rate))
    table = [
        (
            bits,
            scientific(f.log10, 2),
            f"{scientific(f.log10_low, 2)} to {scientific(f.log10_high, 2)}",
            scientific(t.log10, 2),
        )
        for bits, f, t in zip(_THRESHOLDS, noise, signal, strict=True)
    ]
    write_aligned(sys.stdout, ["bits", "by noise", "95% interval", "by a signal"], table)
    print("\nTo try the commands on these files: hmmtail demo --save . && hmmtail scan demo.hmm demo.fa")
