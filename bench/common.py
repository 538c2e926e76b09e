"""What the benchmarks share: default data, timing, and whole processes."""

import os
import subprocess
import sys
import timeit
from pathlib import Path

import pyhmmer

DATA = Path(pyhmmer.__file__).parent / "tests/data"
PROFILES = [DATA / f"hmms/txt/{name}.hmm" for name in ("PF02826", "Thioesterase", "KR", "LuxC")]
PROTEOME = DATA / "seqs/938293.PRJEB85.HG003687.faa"
HMMTAIL = [sys.executable, "-m", "hmmtail"]

# A child's peak memory starts at its parent's, so a small process starts it.
_LAUNCHER = """
import os, sys, time
start, quiet = time.perf_counter(), [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(status, time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
"""


def best_seconds(*works, repeats=3):
    """The best time of each. They take turns, so that a machine whose speed drifts treats them alike."""
    rounds = [[timeit.timeit(work, number=1) for work in works] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def run(*command, cache=None):
    """Seconds, peak memory in MB, and standard output."""
    environment = os.environ | ({"HMMTAIL_CACHE": str(cache)} if cache else {})
    done = subprocess.run(
        [sys.executable, "-SIc", _LAUNCHER, *map(str, command)], env=environment, capture_output=True, text=True
    )
    status, seconds, kilobytes = map(float, done.stderr.split())
    if status:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return seconds, kilobytes / 1024, done.stdout


def write_fasta(path, texts):
    with open(path, "w") as file:
        file.writelines(f">t{number}\n{text}\n" for number, text in enumerate(texts))
    return path


def digitize(texts):
    """{name: protein}, for pyhmmer."""
    sequences = (pyhmmer.easel.TextSequence(name=name, sequence=text) for name, text in texts.items())
    return pyhmmer.easel.TextSequenceBlock(sequences).digitize(pyhmmer.easel.Alphabet.amino())


def hmmsearch(hmms, texts, **options):
    """The profile, the target and the E-value of each hit that HMMER reports."""
    results = pyhmmer.hmmsearch(hmms, digitize(texts), cpus=1, **options)
    return [(hits.query.name, hit.name, hit.evalue) for hits in results for hit in hits.reported]
