"""False hits in reversed proteins, and true hits kept in the real ones, beside hmmsearch.

python bench/decoys.py [PROFILES.hmm PROTEINS.fa [--brief]]

A reversed protein keeps its biased regions and its repeats, and is related to nothing. The predictor's constants were
chosen on the first, third, ... profiles of a Pfam library, so the others are counted apart. --brief, for a large
library, gives only the false hits of hmmsearch and of the default null.
"""

import sys

import hmmtail as ht
from common import PROFILES, PROTEOME, hmmsearch
from hmmtail.io.sequences import read_records

EVALUE = 0.01


def main(library=None, proteins=PROTEOME, brief=None):
    models = list(ht.load_all(library)) if library else list(map(ht.load, PROFILES))
    hmms, texts = [model.hmm for model in models], {record.name: record.text for record in read_records(proteins)}
    backwards = {name: text.rstrip("*")[::-1] for name, text in texts.items()}

    def ours(targets, evalue, null=None):
        return {
            (hit.model, hit.target) for hit in ht.scan(models, targets, evalue, null=null, domains=False, threads=1)
        }

    false = {
        "hmmsearch": {row[:2] for row in hmmsearch(hmms, backwards) if row[2] <= EVALUE},
        "hmmtail": ours(backwards, EVALUE),
    }
    if not brief:
        false["hmmtail --null background"] = ours(backwards, EVALUE, "background")
    held_out = {model.name for model in models[1::2]}
    print(f"false hits at E <= {EVALUE}, of which {EVALUE * len(models):.2g} are expected; those of held-out profiles")
    for label, pairs in false.items():
        print(f"  {label:26} {len(pairs):6} {sum(model in held_out for model, _ in pairs):6}")
    if brief:
        return
    loose = len(ours(backwards, 10))
    print(f"hmmtail's false hits at E <= 10: {loose:,}, of which {10 * len(models):,} are expected")
    curated = [hmm for hmm in hmms if hmm.cutoffs.gathering_available()]
    true = {row[:2] for row in hmmsearch(curated, texts, bit_cutoffs="gathering") if row[2] <= 1e-5}
    print(f"of hmmsearch's {len(true)} hits above GA and at E <= 1e-5, {len(true & ours(texts, 1e-3))} have E <= 1e-3")


if __name__ == "__main__":
    main(*sys.argv[1:])
