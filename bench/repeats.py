"""Unrelated repeats, which should make no hits, and families that are repeats, which should keep theirs.

python bench/repeats.py [PROFILES.hmm [FAMILIES.hmm PROTEINS.fa]]

PROFILES are searched against random tandem repeats. FAMILIES are profiles of repeats, such as Pfam's Collagen, LRR_8
and TPR_2, and PROTEINS holds their members. Without them, both are simulated.
"""

import sys

import numpy as np
import pyhmmer

import hmmtail as ht
from common import PROFILES, digitize, hmmsearch
from hmmtail.io.sequences import read_records
from hmmtail.models.alignment.substitution import ROBINSON

RNG = np.random.default_rng(0)
AMINO, BASES = ("ACDEFGHIKLMNPQRSTVWY", np.divide(ROBINSON, sum(ROBINSON))), ("ACGT", [0.3, 0.2, 0.2, 0.3])


def drawn(residues, length):
    return "".join(RNG.choice(list(residues[0]), length, p=residues[1]))


def diverged(residues, text, changed):
    return "".join(np.where(RNG.random(len(text)) < changed, list(drawn(residues, len(text))), list(text)))


def tandem(residues, unit, length):
    """Of four copies or more, between flanks."""
    copies = diverged(residues, unit * max(length // len(unit), 4), RNG.choice([0, 0.05, 0.2, 0.4]))
    return drawn(residues, 100) + copies + drawn(residues, 100)


def unrelated(residues, count, shortest, longest, length):
    sizes = np.exp(RNG.uniform(np.log(shortest), np.log(longest + 1), count)).astype(int)
    return {f"t{number}": tandem(residues, drawn(residues, size), length) for number, size in enumerate(sizes)}


def family(residues, text, changed, name):
    return ht.build([(str(number), diverged(residues, text, changed)) for number in range(12)], name=name)


def false_hits(label, models, targets, evalue, theirs):
    ours = [hit.evalue for hit in ht.scan(models, targets, evalue, domains=False, threads=1)]
    print(f"{label}: false hits at E <= {evalue}, of which {evalue * len(models):.2g} are expected; the best E-value")
    for name, evalues in ("hmmtail", ours), ("HMMER", [each for each in theirs if each <= evalue]):
        print(f"  {name:8} {len(evalues):6} {min(evalues, default=np.nan):8.1g}")


def protein_noise(models):
    targets = unrelated(AMINO, 2000, 3, 250, 700)
    theirs = [evalue for *_, evalue in hmmsearch([model.hmm for model in models], targets)]
    false_hits("2,000 random tandem repeats", models, targets, 0.01, theirs)


def dna_noise():
    """Each family holds a microsatellite, as many of a genome's interspersed repeats do."""
    units = "A", "CA", "AAT", "GATA", "AAAAG", "TTAGGG"
    models = [family(BASES, drawn(BASES, 60) + (unit * 80)[:80] + drawn(BASES, 60), 0.2, unit) for unit in units]
    for label, targets in (
        ("600 microsatellites", unrelated(BASES, 600, 1, 6, 200)),
        ("600 satellites of 7 to 400 bases", unrelated(BASES, 600, 7, 400, 2000)),
    ):
        texts = (pyhmmer.easel.TextSequence(name=name, sequence=text) for name, text in targets.items())
        block = pyhmmer.easel.TextSequenceBlock(texts).digitize(models[0].hmm.alphabet)
        results = pyhmmer.nhmmer([model.hmm for model in models], block, cpus=1)
        false_hits(label, models, targets, 1, [hit.evalue for hits in results for hit in hits.reported])


def simulated_families():
    units = [drawn(AMINO, size) for size in (24, 28, 34, 42)]
    members = [tandem(AMINO, diverged(AMINO, unit, 0.3), 300) for unit in units for _ in range(25)]
    models = [family(AMINO, unit, 0.4, f"unit{len(unit)}") for unit in units]
    return models, {f"t{number}": text for number, text in enumerate(members)}


def true_hits(models, texts):
    results = pyhmmer.hmmsearch([model.hmm for model in models], digitize(texts), cpus=1)
    strong = {(hits.query.name, hit.name): hit for hits in results for hit in hits if hit.evalue <= 1e-8}
    found = {(hit.model, hit.target) for hit in ht.scan(models, texts, 1e-3, domains=False, threads=1)}
    print(f"of hmmsearch's {len(strong)} members at E <= 1e-8, {len(found & set(strong))} have E <= 1e-3")
    print("copies in those members: annotate's, and hmmsearch's of 22 bits or more")
    for model in models:
        if own := {target: hit for (name, target), hit in strong.items() if name == model.name}:
            ours = len(list(ht.annotate(model, {target: texts[target] for target in own}, threads=1)))
            print(f"  {model.name:16} {ours:6} {sum(d.score >= 22 for hit in own.values() for d in hit.domains):6}")


def main(library=None, families=None, proteins=None):
    protein_noise(list(ht.load_all(library)) if library else list(map(ht.load, PROFILES)))
    dna_noise()
    if families:
        true_hits(list(ht.load_all(families)), {record.name: record.text for record in read_records(proteins)})
    else:
        true_hits(*simulated_families())


if __name__ == "__main__":
    main(*sys.argv[1:])
