"""Proteins in noisy DNA: `scan --translate`, with and without `--frameshifts` and `--fast`.

python bench/frameshifts.py [found|false|time] [PROFILES.hmm PROTEINS.fa GENOME.fa]

found  Domains that hmmsearch scores at 50 bits or more get random codons, 300 random bases on each side, and insertions
       and deletions of single bases. It counts those with any row at E <= 0.001, and those of which one row covers
       three quarters. hmmsearch gets the six frames.
false  Rows in random DNA, in the genome read backwards, and in genes made of reversed proteins.
time   For the genome, and for 100,000 reads of 150 bases from it, on one core. With the filter, frameshifts should take
       at most twice the time of the plain search.

Without a genome, it makes one of the proteins.
"""

import sys

import numpy as np
import pyhmmer
from Bio.Seq import reverse_complement

import hmmtail as ht
from common import PROFILES, PROTEOME, best_seconds, digitize
from hmmtail.io.sequences import read_records
from reads import CODONS, six_frames

SEARCHES = {
    "plain": {},
    "plain, fast": {"fast": True},
    "frameshifts": {"frameshifts": True},
    "frameshifts, fast": {"frameshifts": True, "fast": True},
}
DOMAINS, EVALUE, FLANK, NOISE = 200, 1e-3, 300, 1_000_000
rng = np.random.default_rng(0)


def scan(models, targets, evalue, options):
    return list(ht.scan(models, targets, evalue, translate=True, domains=False, threads=1, **options))


def line(label, cells):
    print(f"{label:<28}", *(f"{cell:>18}" for cell in cells), flush=True)


def random_dna(length, gc=0.5):
    bases = rng.choice(np.frombuffer(b"ACGT", np.uint8), length, p=[(1 - gc) / 2, gc / 2, gc / 2, (1 - gc) / 2])
    return bases.tobytes().decode()


def gene(protein):
    choices = (CODONS.get(letter, CODONS["X"]) for letter in protein)
    return "".join(each[i % len(each)] for each, i in zip(choices, rng.integers(12, size=len(protein)), strict=True))


def either_strand(text):
    return text if rng.random() < 0.5 else reverse_complement(text)


def genome_of(proteins):
    return "".join(either_strand(gene(protein) + "TAA") + random_dna(100) for protein in proteins)


def noisy(text, rate):
    steps = zip(text, rng.random(len(text)), random_dna(len(text)), strict=True)
    return "".join("" if chance < rate / 2 else base + extra * int(chance < rate) for base, chance, extra in steps)


def found(models, proteins, _):
    hmms = [model.hmm for model in models]
    domains = [
        (hits.query.name, proteins[hit.name][domain.alignment.target_from - 1 : domain.alignment.target_to])
        for hits in pyhmmer.hmmsearch(hmms, digitize(proteins), cpus=1)
        for hit in hits
        for domain in hit.domains
        if domain.score >= 50
    ]
    domains = {str(i): domains[i] for i in rng.permutation(len(domains))[:DOMAINS]}
    line(f"of {len(domains)}: found (whole)", [*SEARCHES, "hmmsearch"])
    for rate in 0, 0.01, 0.02, 0.05, 0.1:
        reads = {
            name: either_strand(noisy(random_dna(FLANK) + gene(text) + random_dna(FLANK), rate))
            for name, (_, text) in domains.items()
        }
        rows = [
            [(hit.model, hit.target, (hit.end - hit.start + 1) / 3) for hit in scan(models, reads, EVALUE, options)]
            for options in SEARCHES.values()
        ]
        rows.append(
            [
                (hits.query.name, hit.name.split("/")[0], each.alignment.target_to - each.alignment.target_from + 1)
                for hits in pyhmmer.hmmsearch(hmms, digitize(six_frames(reads)), cpus=1, E=EVALUE)
                for hit in hits.reported
                for each in hit.domains
            ]
        )
        shares = [
            [(name, size / len(domains[name][1])) for model, name, size in own if domains[name][0] == model]
            for own in rows
        ]
        line(
            f"{rate:.0%} indels",
            [f"{len(dict(own))} ({len({name for name, share in own if share >= 0.75})})" for own in shares],
        )


def false(models, proteins, genome):
    line(f"{10 * len(models)} due ({0.1 * len(models):g})", [name for name in SEARCHES if "fast" not in name])
    noises = {f"random, {gc:.0%} GC": random_dna(NOISE, gc) for gc in (0.35, 0.5, 0.65)}
    noises["the genome backwards"] = genome[::-1][:NOISE]
    noises["genes of reversed proteins"] = genome_of(text[::-1] for text in proteins.values())[:NOISE]
    for label, text in noises.items():
        each = (scan(models, [text], 10, options) for options in SEARCHES.values() if "fast" not in options)
        line(label, [f"{len(hits)} ({sum(hit.evalue <= 0.1 for hit in hits)})" for hits in each])


def timed(models, _, genome):
    reads = [genome[start : start + 150] for start in rng.integers(len(genome) - 150, size=100_000)]
    line("seconds", [*SEARCHES, "fast over fast"])
    for label, texts in (f"{len(genome):,} bases", [genome]), ("100,000 reads", reads):
        targets = ht.Database(texts, alphabet="dna")
        works = [
            lambda options=options, targets=targets: scan(models, targets, EVALUE, options)
            for options in SEARCHES.values()
        ]
        seconds = best_seconds(*works, repeats=2)
        line(label, [f"{each:.2f}" for each in (*seconds, seconds[3] / seconds[1])])


def main(part=None, library=None, proteome=PROTEOME, genome=None):
    models = list(ht.load_all(library)) if library else list(map(ht.load, PROFILES))
    proteins = {record.name: record.text.rstrip("*") for record in read_records(proteome)}
    genome = "".join(record.text for record in read_records(genome)) if genome else genome_of(proteins.values())
    for name, work in {"found": found, "false": false, "time": timed}.items():
        if part in (None, name):
            work(models, proteins, genome)


if __name__ == "__main__":
    main(*sys.argv[1:])
