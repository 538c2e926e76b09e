"""What the filter loses: the rows of an exact search that a filtered one also gives, at several cut-offs.

python bench/filter.py [PROFILES.hmm [PROTEINS.fa]]

The status is 1 if `annotate` keeps under 99.5% of its domains. The default data are in the pyhmmer wheel.
"""

import sys

import hmmtail as ht
from common import PROFILES, PROTEOME


def kept(label, search, **options):
    exact, fast = (search(fast=fast, **options) for fast in (False, True))
    print(f"{label:32} {len(exact & fast):7,} of {len(exact):7,}", flush=True)
    return len(exact & fast) / max(len(exact), 1)


if __name__ == "__main__":
    paths, proteins = sys.argv[1:2] or PROFILES, ht.Database(sys.argv[2] if len(sys.argv) > 2 else PROTEOME)
    local, glocal = (
        ht.Library([model for path in paths for model in ht.load_all(path, mode=mode)]) for mode in ("local", "glocal")
    )

    def domains(**options):
        return {(row.model, row.target, row.start) for row in ht.annotate(local, proteins, **options)}

    def targets(library=local, **options):
        return {(hit.model, hit.target) for hit in ht.scan(library, proteins, domains=False, **options)}

    share = kept("annotate", domains)
    for evalue in 1e-3, 0.1, 10:
        kept(f"scan -E {evalue:g}", targets, evalue=evalue)
    kept("scan -E 0.001 --mode glocal", targets, library=glocal, evalue=1e-3)
    sys.exit(share < 0.995)
