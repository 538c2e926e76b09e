"""Reads of protein-coding DNA found by `scan --translate`, beside hmmsearch on the reads' six frames.

python bench/reads.py [PROFILES.hmm PROTEINS.fa]

A true read is cut from a domain that hmmsearch finds in a whole protein at E <= 1e-10. It gets random synonymous
codons, a random strand and frame, and one wrong base in a hundred. The other reads are made alike from reversed
proteins. Both programs count six trials for each read. hmmsearch is run with and without its filters.
"""

import sys
from collections import defaultdict

import numpy as np
import pyhmmer
from Bio.Data.CodonTable import standard_dna_table
from Bio.Seq import reverse_complement, translate

import hmmtail as ht
from common import PROFILES, PROTEOME, digitize, hmmsearch
from hmmtail.io.sequences import read_records

TRUE, DECOYS, EVALUE = 1000, 10_000, 0.01
CODONS = defaultdict(list, X=["NNN"])
for codon, amino_acid in standard_dna_table.forward_table.items():
    CODONS[amino_acid].append(codon)


def read_from(rng, protein, bases):
    start, frame = rng.integers(len(protein) - bases // 3 - 1), rng.integers(3)
    choices = [CODONS.get(letter, CODONS["X"]) for letter in protein[start : start + bases // 3 + 2]]
    read = np.array(list("".join(each[rng.integers(len(each))] for each in choices)[frame : frame + bases]))
    wrong = rng.random(bases) < 0.01 * 4 / 3
    read[wrong] = rng.choice(list("ACGT"), wrong.sum())
    return "".join(read) if rng.random() < 0.5 else reverse_complement("".join(read))


def six_frames(reads):
    return {
        f"{name}/{strand}{frame}": translate(text[frame : frame + (len(text) - frame) // 3 * 3])
        for name, read in reads.items()
        for strand, text in (("+", read), ("-", reverse_complement(read)))
        for frame in range(3)
    }


def main(library=None, proteins=PROTEOME):
    models = list(ht.load_all(library)) if library else list(map(ht.load, PROFILES))
    hmms, rng = [model.hmm for model in models], np.random.default_rng(0)
    texts = {record.name: record.text.rstrip("*") for record in read_records(proteins)}
    domains = [
        (hits.query.name, texts[hit.name][domain.alignment.target_from - 1 : domain.alignment.target_to])
        for hits in pyhmmer.hmmsearch(hmms, digitize(texts), cpus=1)
        for hit in hits
        for domain in hit.domains
        if domain.i_evalue <= 1e-10
    ]
    print(f"of {TRUE:,} true reads, found at E <= {EVALUE} (and false hits among {DECOYS:,} other reads)")
    print(f"{'bases':>5} {'hmmtail':>12} {'hmmsearch':>12} {'with --max':>12}")
    for bases in 50, 75, 100, 150:
        long = [each for each in domains if len(each[1]) > bases // 3 + 1]
        noise = [text[::-1] for text in texts.values() if len(text) > bases // 3 + 1]
        sources = {f"true{i}": long[j] for i, j in enumerate(rng.integers(len(long), size=TRUE))}
        reads = {name: read_from(rng, text, bases) for name, (_, text) in sources.items()}
        reads |= {
            f"decoy{i}": read_from(rng, noise[j], bases) for i, j in enumerate(rng.integers(len(noise), size=DECOYS))
        }

        ours = {
            (hit.model, hit.target) for hit in ht.scan(models, reads, EVALUE, translate=True, domains=False, threads=1)
        }
        frames, unfiltered = six_frames(reads), {"bias_filter": False, "F1": 1, "F2": 1, "F3": 1}
        theirs = (
            {(model, frame.split("/")[0]) for model, frame, _ in hmmsearch(hmms, frames, E=EVALUE, **options)}
            for options in ({}, unfiltered)
        )
        true = {(model, name) for name, (model, _) in sources.items()}
        counts = (f"{len(found & true)} ({sum(name not in sources for _, name in found)})" for found in (ours, *theirs))
        print(f"{bases:5}", *(f"{each:>12}" for each in counts), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
