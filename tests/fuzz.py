"""Feeds mutated files to every reader. Each must be read, or refused with an InputError, and soon.

python tests/fuzz.py [ROUNDS] [SEED]
"""

import faulthandler
import gzip
import io
import lzma
import os
import random
import re
import struct
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import numpy as np
import pyhmmer

import hmmtail as ht
from hmmtail.calibration import files
from hmmtail.demo import random_profile
from hmmtail.io.clans import read_clans
from hmmtail.io.cutoffs import read_cutoffs
from hmmtail.io.headers import Layout
from hmmtail.io.matrices import find_matrix
from hmmtail.io.observations import read_observations
from support.data import DATA

SAMPLES = Path(__file__).parent / "data"
TOKENS = [
    b"",
    b"0",
    b"-1",
    b"1e999",
    b"1e-999",
    b"NaN",
    b"*",
    b"99999999999",
    b"null",
    b"[]",
    b"{}",
    b'""',
    b"\n",
    b"\xff",
]
FLOATS = [struct.pack("<f", value) for value in (0, -1, 1e-44, 1e38, np.inf, np.nan)]  # for pressed files
PROFILE, NUMBERS = random_profile(3), ht.HMM([1], [[1]], ht.Gaussian([[0, 0]], [[1, 1]]))


def use_models(path):
    for model in ht.load_all(path):
        if model.alphabet and not model.length_shape:
            assert not np.isnan(model.score([0, 0, 0]))


def reader_for(model):
    return lambda path: list(read_observations(path, model, Layout(), 1))


def small_library():
    """As text and pressed, with the statistics and cut-offs that take a search through HMMER's filters."""
    alphabet = PROFILE.hmm.alphabet
    sequence = pyhmmer.easel.TextSequence(name="m", accession="PF1.2", sequence=PROTEIN).digitize(alphabet)
    hmm, *_ = pyhmmer.plan7.Builder(alphabet).build(sequence, pyhmmer.plan7.Background(alphabet))
    hmm.cutoffs.gathering = 5, 5
    for binary in False, True:
        hmm.write(file := io.BytesIO(), binary=binary)
        yield file.getvalue()


def search_with(path):
    for cutoff in None, "ga":
        list(ht.annotate(path, [f"GAST{PROTEIN}DEKR"], cutoff=cutoff, threads=1))


def search_beside(text=None, pressed=None):
    """The mutated file is the one that is not given."""

    def read(path):
        for suffix, content in (".hmm", text), (".hmm.h3m", pressed):
            path.with_suffix(suffix).write_bytes(content or path.read_bytes())
            os.utime(path.with_suffix(suffix), (0, 0))
        search_with(path.with_suffix(".hmm"))

    return read


PROTEIN = "MKWHCYFW"
TEXT, PRESSED = small_library()
MEME_XML = b"""<?xml version="1.0"?>
<MEME version="5.0"><training_set primary_sequences="a.fa"><alphabet name="DNA"><letter id="A" symbol="A"/>
<letter id="C" symbol="C"/><letter id="G" symbol="G"/><letter id="T" symbol="T"/></alphabet>
<sequence id="s0" name="a" length="9"/>
<letter_frequencies><alphabet_array><value letter_id="A"/><value letter_id="C"/>
<value letter_id="G"/><value letter_id="T"/></alphabet_array></letter_frequencies></training_set>
<model><command_line>meme -revcomp</command_line></model>
<motifs><motif id="m1" name="AC" alt="MEME-1" width="2" sites="1" e_value="1"><contributing_sites>
<contributing_site sequence_id="s0" position="1" strand="plus" pvalue="0.1"><site><letter_ref letter_id="A"/>
<letter_ref letter_id="C"/></site></contributing_site></contributing_sites></motif></motifs></MEME>
"""

SEEDS = [
    *(
        (path.read_bytes(), files.read if "calibration" in path.name else use_models)
        for path in sorted(SAMPLES.glob("*.json"))
    ),
    (PROFILE.file_content() * 2, use_models),
    (TEXT, search_with),
    (PRESSED * 2, search_with),
    (TEXT, search_beside(pressed=PRESSED)),
    (PRESSED, search_beside(text=TEXT)),
    (MEME_XML, use_models),
    ((DATA / "hmms/bin/RF00001.h3m").read_bytes(), use_models),
    ((DATA / "hmms/txt2/RREFam.hmm2").read_bytes().partition(b"//")[0] + b"//\n", use_models),
    (b">M1 x\nA [2 0]\nC [6 20]\nG [9 0]\nT [3 0]\n", use_models),
    (b"MEME version 4\nALPHABET= ACGT\nMOTIF m\nletter-probability matrix: w= 1 nsites= 9\n.1 .2 .3 .4\n", use_models),
    (b"ID m\nP0 A C G T\n01 1 2 3 4 T\nXX\n//\n", use_models),
    (b">a b\nMKV\nLA*\n>c\nWW\n", reader_for(PROFILE)),
    (gzip.compress(b">a b\nMKV\nLA*\n>c\nWW\n", mtime=0), reader_for(PROFILE)),
    (lzma.compress(b">a b\nMKV\nLA*\n>c\nWW\n"), reader_for(PROFILE)),
    (b">a b\nMKV\nLA*\n>c\nWW\n", lambda path: list(ht.scan(PROFILE, ht.Database(path), all_targets=True))),
    (b"ID   a; SV 1; linear; protein; 3 AA.\nDE   b\nSQ   Sequence 3 AA;\n     mkv      3\n//\n", reader_for(PROFILE)),
    (b"@a\nMKV\n+\nIII\n", reader_for(PROFILE)),
    (b"LOCUS  a 3 aa\nDEFINITION  b\nORIGIN\n  1 mkv\n//\n", reader_for(PROFILE)),
    (b">w x 6.1\n.97 .01 .01 .01\n.1 .2 .3 .4\n.25 .25 .25 .25\n", use_models),
    (b"Pos\tA\tC\tG\tT\n1\t.1\t.2\t.3\t.4\n2\t1\t0\t0\t0\n", use_models),
    (b"# STOCKHOLM 1.0\n#=GF ID a\n#=GF GA 2 1\na MKV-W\nb MRVLW\n#=GC RF xxx.x\n//\n", use_models),
    (b"CLUSTAL W\n\na MKV-W 4\nb MRVLW 5\n  *:* *\n\na EF\nb E-\n", use_models),
    (b" 2 7\na         MKV-W\nb         MRVLW\n\nEF\nE-\n", use_models),
    (b"#=RF xxx.x\na    MKV W\nb    MRVLW\n", use_models),
    (b"a MKV-W\nb MRVlW\n\na EF\nb E-\n", use_models),
    (b">a\nMKVlw-E\n>b\nMR-FE\n", use_models),
    (b">a\nMKVLWE\n>b\nMRFE\n", lambda path: list(ht.load_queries(path))),
    (b"# order 0\nA 0.3\nC 0.2\nG 0.2\nT 0.3\n", ht.load_background),
    (b">a\nACGTTGCAAC\n>b\nGGNA\n", ht.load_background),
    (b"# scores\n  A C\nA 2 -1\nC -1 3\n", find_matrix),
    (b"knum\tthreshold\tscore_type\tF\nK1\t12.5\tfull\t0.9\nK2\t-\t-\t-\nK3\t7\tdomain\t1\n", read_cutoffs),
    (b"10at2 251.3\n11at2 87.0\n", read_cutoffs),
    (b'name;bits;score\n"a";1,5;2\nb;3;4\n', read_cutoffs),
    (b"PF1\tCL1\tname\nPF2\t\tother\n", read_clans),
    (b"# STOCKHOLM 1.0\n#=GF ID   a\n#=GF AC   PF1.2\n#=GF CL   CL1\n//\n", read_clans),
    (b"on,off,,on\noff,NA\n", reader_for(ht.HMM([1], [[1]], [[0.5, 0.5]], ["on", "off"]))),
    (b"title\n\nid;t;x;y\na;1;1,5;\nb;1;NA;2\n", reader_for(NUMBERS)),
    (b"x,y\n1.5,2\n-3,4e2\n", reader_for(NUMBERS)),
]


def mutated(content, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        end, choice = start + rng.choice([0, 1, 4, 40, len(content)]), rng.random()
        if choice < 0.5 and (words := list(re.finditer(rb'"[^"\n]*"|[\w.-]+', content))):
            start, end = rng.choice(words).span()
        elif choice > 0.8 and b"\0" in content:  # which keeps the other fields of a binary file in their places
            content = content[: start & ~3] + rng.choice(FLOATS) + content[(start & ~3) + 4 :]
            continue
        replacement = rng.choice(
            [rng.choice(TOKENS), rng.choice(TOKENS), rng.randbytes(min(end - start, 4)), content[start:end] * 2]
        )
        content = content[:start] + replacement + content[end:]
    return content


if __name__ == "__main__":
    rounds, seed = map(int, [*sys.argv[1:], *["20000", "0"][len(sys.argv) - 1 :]])
    rng, failures, path = random.Random(seed), {}, Path(tempfile.mkdtemp()) / "input"
    print(f"after a crash or a hang, its input is {path}")
    warnings.simplefilter("ignore", UserWarning)
    warnings.simplefilter("error", RuntimeWarning)
    faulthandler.enable()
    os.environ["HMMTAIL_CACHE"] = str(path.with_name("cache"))
    for content, read in SEEDS:  # a sample that is refused as it stands would test little
        path.write_bytes(content)
        read(path)
    for _ in range(rounds):
        content, read = rng.choice(SEEDS)
        path.write_bytes(mutated(content, rng))
        faulthandler.dump_traceback_later(10, exit=True)
        try:
            read(path)
        except ht.InputError:
            pass
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            failures.setdefault(f"{place.filename}:{place.lineno}", f"{error!r:.200} on {path.read_bytes()[:200]!r}")
    print(*(f"{place}: {text}" for place, text in failures.items()), f"{len(failures)} kinds of failure", sep="\n")
    sys.exit(bool(failures))
