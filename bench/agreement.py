"""How closely hmmsearch's targets, domains and scores are reproduced, with HMMER run through pyhmmer.

    python bench/agreement.py [LIBRARY PROTEINS]

The profiles need GA lines. By default they and the proteome are those of pyhmmer's tests.
"""

import sys
from pathlib import Path

import pyhmmer

from common import PROFILES, PROTEOME
from hmmtail import hmmer


def main(library: str | Path, proteins: str | Path) -> None:
    with pyhmmer.plan7.HMMFile(library) as file:
        profiles = list(file)
    with pyhmmer.easel.SequenceFile(proteins) as file:
        texts = {record.name: record.sequence.rstrip("*") for record in file}
    alphabet = profiles[0].alphabet
    targets = [pyhmmer.easel.TextSequence(name=name, sequence=text).digitize(alphabet) for name, text in texts.items()]

    theirs = {}
    for hits in pyhmmer.hmmsearch(profiles, targets, bit_cutoffs="gathering", cpus=1):
        for hit in hits.reported:
            domains = {_places(domain): domain.score for domain in hit.domains.reported}
            theirs[hits.query.name, hit.name] = hit.score, domains
    ours = {}
    for result in hmmer.hmmsearch(library, texts, hmmer.Thresholds(cutoff="ga"), alignments=False, threads=1):
        for match in result.matches:
            domains = {match.places(domain): domain.hmmer_score for domain, _ in match.domains}
            ours[result.query.name, match.hit.target] = match.hit.hmmer_score, domains

    both = theirs.keys() & ours.keys()
    same = [(score, ours[pair][1][at]) for pair in both for at, score in theirs[pair][1].items() if at in ours[pair][1]]
    print(f"{len(profiles)} profiles, {len(texts)} proteins, --cut_ga")
    print(f"targets: hmmsearch {len(theirs)}, hmmtail {len(ours)}, both {len(both)}")
    print(f"  with scores within 0.1 bit: {sum(abs(theirs[pair][0] - ours[pair][0]) <= 0.1 for pair in both)}")
    print(f"domains: hmmsearch {sum(len(each) for _, each in theirs.values())}, equal in all coordinates {len(same)}")
    print(f"  with scores within 0.1 bit: {sum(abs(a - b) <= 0.1 for a, b in same)}")


def _places(domain: pyhmmer.plan7.Domain) -> tuple[int, ...]:
    shown = domain.alignment
    return shown.hmm_from, shown.hmm_to, shown.target_from, shown.target_to, domain.env_from, domain.env_to


if __name__ == "__main__":
    main(*sys.argv[1:] or (PROFILES[0], PROTEOME))
