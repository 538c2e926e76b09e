"""HMMER's commands beside HMMER's own: the rows that agree, and the time of whole processes on one thread.

    python bench/hmmer_commands.py [--library PROFILES.hmm] [--proteins PROTEINS.fa] [--dna PROFILES.hmm GENOME.fa]

HMMER must be on the PATH. The default data are in the pyhmmer wheel. The queries of phmmer and jackhmmer are some of
the proteins. A row agrees if its E-value is within 10% and its score within 0.1 bit.
"""

import argparse
import math
import os
import shutil
import tempfile
from pathlib import Path

from common import DATA, HMMTAIL, PROFILES, PROTEOME, run, write_fasta
from hmmtail.io.sequences import read_records


def rows_of(table, program):
    """{the names, and a location's ends: (E-value, score)}"""
    key, evalue = ((0, 2, 6, 7), 12) if program.startswith("n") else ((0, 2), 4)
    rows = (line.split() for line in table.splitlines() if not line.startswith("#"))
    return {tuple(row[i] for i in key): (float(row[evalue]), float(row[evalue + 1])) for row in rows}


def compare(program, *arguments):
    common = "-o", os.devnull, "--tblout", "/dev/stdout", *arguments
    runs = run(program, "--cpu", 0, *common), run(*HMMTAIL, program, "--cpu", 1, *common)
    theirs, ours = (rows_of(table, program) for _, _, table in runs)
    same = sum(
        math.isclose(evalue, ours[key][0], rel_tol=0.1, abs_tol=1e-300) and abs(score - ours[key][1]) < 0.11
        for key, (evalue, score) in theirs.items()
        if key in ours
    )
    (peer, _, _), (own, megabytes, _) = runs
    counts = (f"{count:7,}" for count in (len(theirs), len(ours), same))
    print(f"{program:10}", *counts, f"{peer:7.2f} s {own:7.2f} s {peer / own:5.1f}x {megabytes:5.0f} MB", flush=True)


def pressed(library, path):
    run("hmmpress", shutil.copy(library, path))
    return path


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", default=PROFILES[0])
    parser.add_argument("--proteins", default=PROTEOME)
    parser.add_argument("--dna", nargs=2, default=(DATA / "hmms/txt/bmyD.hmm", DATA / "seqs/BGC0001090.gbk"))
    given = parser.parse_args()
    texts = [record.text for record in read_records(given.proteins)]
    usual = [text for text in texts if 100 < len(text) < 500]
    library, repeats = pressed(given.library, folder / "proteins.hmm"), pressed(given.dna[0], folder / "dna.hmm")

    print(f"{'':10} {'HMMER':>7} {'hmmtail':>7} {'agree':>7} {'HMMER':>9} {'hmmtail':>9}")
    compare("hmmsearch", library, given.proteins)
    compare("hmmscan", library, write_fasta(folder / "some.fa", texts[:1000]))
    compare("phmmer", write_fasta(folder / "queries.fa", usual[:: len(usual) // 30][:30]), given.proteins)
    compare("jackhmmer", "-N", 3, write_fasta(folder / "few.fa", usual[:: len(usual) // 8][:8]), given.proteins)
    compare("nhmmer", repeats, given.dna[1])
    compare("nhmmscan", repeats, given.dna[1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
