"""Motifs and backgrounds as their databases and programs write them. The oracle is arithmetic, or Biopython."""

import io
import itertools
from pathlib import Path

import numpy as np
import pytest
from Bio import motifs as biopython

import hmmtail as ht
from support.commands import refusal, run, table

# Eight positions, so that the rows would also make two motifs of width 4. They are frequencies of 20 sites.
COUNTS = np.array(
    [[16, 0, 2, 2], [0, 20, 0, 0], [4, 6, 8, 2], [1, 1, 1, 17], [0, 0, 19, 1], [5, 5, 5, 5]] + [[9, 1, 8, 2]] * 2
)
SCORES = np.log((COUNTS + 0.25) / 21 * 4)


def rows(matrix, labels=None, between="\t"):
    lines = [between.join(f"{value:g}" for value in row) for row in matrix]
    return "".join(f"{label}{line}\n" for label, line in zip(labels or [""] * len(lines), lines, strict=False))


def numbered(matrix, first=1):
    return rows(matrix, [f"{first + i:02}\t" for i in range(len(matrix))])


def read(text, **options):
    Path("M1.txt").write_text(text)
    return ht.load_motifs("M1.txt", **options)


UNIPROBE = rows(COUNTS.T / 20, ["A:\t", "C:\t", "G:\t", "T:\t"])
MEME = f"MOTIF M1\nletter-probability matrix:\n{rows(COUNTS / 20)}"
DEFINED = (
    'ALPHABET "DNA" DNA-LIKE\nA "Adenine" CC0000 ~ T "Thymine" 008000\nC ~ G\nN "Any = all" = ACGT\nEND ALPHABET\n'
)
SAME = {
    "HOMER": f">ACGTGNRR\tM1\t6.05\t-1.7e+03\t0\tT:98.0(3%)\n{rows(COUNTS / 20)}",
    "HOCOMOCO": f"> M1\n{rows(COUNTS)}",
    "HOCOMOCO's log-odds": f">M1\n{rows(SCORES)}",
    "log-odds in bits": f">M1\n{rows(SCORES.T / np.log(2))}",
    "Cluster-Buster": f">M1\n# WEIGHT: 3\n{rows(COUNTS)}",
    "bare positions": rows(COUNTS),
    "named columns": f"T\tG\tC\tA\n{rows(COUNTS[:, ::-1])}",
    "CIS-BP": f"Pos\tA\tC\tG\tT\n{numbered(COUNTS / 20)}",
    "CIS-BP with names": f"TF\tT1\nTF Name\tFos\nMotif\tM1\nType\tPBM\nPos\tA\tC\tG\tT\n{numbered(COUNTS / 20)}",
    "UniPROBE": f"Protein: M1\tSeed k-mer: ACGTGAAA\tEnrichment Score: 0.49\n{UNIPROBE}",
    "UniPROBE in full": "1\tACGTGAAA\t0.49\n\nEnrichment score matrix\n\n"
    + rows(COUNTS.T / 20 - 0.5, ["A:\t", "C:\t", "G:\t", "T:\t"])
    + f"\nEnergy matrix for enoLOGOS\n\nPO\t1\t2\t3\t4\t5\t6\t7\t8\n{UNIPROBE}\nProbability matrix\n\n{UNIPROBE}",
    "R's table": '"","1","2","3","4","5","6","7","8"\n' + rows(COUNTS.T, ['"A",', '"C",', '"G",', '"T",'], ","),
    "decimal commas": ">M1\n" + rows(COUNTS / 20, between=";").replace(".", ","),
    "MEME without an alphabet": f"MEME version 4\n{MEME}",
    "MEME with a defined alphabet": f"MEME version 5.5\n{DEFINED}{MEME}",
    "MEME from a web page": f"MEME version 4\n{MEME.replace(' ', chr(0xA0))}",
    "MEME's log-odds": f"MEME version 4\nMOTIF M1\nlog-odds matrix: w= 8\n{rows(SCORES / np.log(2) * 100)}",
    "TRANSFAC from 00": f"NA  M1\nPO  A  C  G  T\n{numbered(COUNTS, 0)}XX\n//\n",
    "TRANSFAC of frequencies": f"AC  none\n//\nID  M1\nP0  a  c  g  t\n{numbered(COUNTS / 20)}//\n",
    "TRANSFAC with numbered notes": f"ID M1\nP0 A C G T\n{numbered(COUNTS)}XX\n1 site ACGT\n{numbered(COUNTS)}//\n",
    "STAMP": f"DE\tM1\tbZIP\n{numbered(COUNTS, 0)}XX\n",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_every_layout_gives_the_same_motif(text):
    (motif,) = read(text)
    assert (motif.name, motif.both_strands) == ("M1", True)
    np.testing.assert_allclose(motif.scores, SCORES, atol=1e-4)


@pytest.mark.parametrize("form", ["jaspar", "transfac", "clusterbuster"])
def test_libraries_as_biopython_writes_and_reads_them(form):
    rng = np.random.default_rng(0)
    made = [
        biopython.Motif(counts=dict(zip("ACGT", rng.integers(0, 50, (4, w)).tolist(), strict=True))) for w in (4, 8, 5)
    ]
    for motif in made:
        motif.name, motif.weight, motif.gap = "m", None, None
    text = biopython.write(made, form)
    for ours, theirs in zip(read(text), biopython.parse(io.StringIO(text), form), strict=True):
        bits = theirs.counts.normalize(pseudocounts=0.25).log_odds()
        np.testing.assert_allclose(ours.scores.T, [np.array(bits[base]) * np.log(2) for base in "ACGT"])


def test_four_rows_of_four_go_by_their_totals_or_are_refused():
    for matrix in (COUNTS[:4], COUNTS[:4].T):
        np.testing.assert_allclose(read(f">M1\n{rows(matrix)}")[0].scores, SCORES[:4])
    with pytest.raises(ht.InputError, match="line 2: the four rows of motif M1 may be bases or positions"):
        read(f">M1\n{rows(np.eye(4)[[1, 2, 3, 0]] * 9)}")


@pytest.mark.parametrize(
    "text",
    [
        f"MEME version 5\nALPHABET= ACGU\nstrands: + -\n{MEME}",
        f"ID M1\nP0 A C G U\n{numbered(COUNTS)}//\n",
        f"Pos\tA\tC\tG\tU\n{numbered(COUNTS)}",
        UNIPROBE.replace("T", "U"),
    ],
)
def test_rna_has_one_strand_unless_asked(text):
    assert [(str(m.alphabet), m.both_strands) for m in read(text)] == [("ACGU", False)]
    assert read(text, both_strands=True)[0].both_strands


def test_meme_with_symbols_of_its_own():
    (motif,) = read("MEME version 5\nALPHABET\n1\nb\nA\nEND ALPHABET\nMOTIF m\nletter-probability matrix:\n0 1 0\n")
    assert (str(motif.alphabet), motif.scores.argmax()) == ("Ab1", 1)


def test_matrices_that_cisbp_withholds_are_skipped_aloud():
    with pytest.warns(UserWarning, match="skipped 1 motifs without rows, such as M0"):
        assert len(read("Motif\tM0\nPos\tA\tC\tG\tT\n\n" + SAME["CIS-BP with names"])) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SAME["HOCOMOCO"].replace("4\t6\t8\t2", "4\t6\t8"), "line 4: expected 4 numbers, not 3"),
        (SAME["HOCOMOCO"].replace("4\t6\t8\t2", "NA\tNA\tNA\tNA"), "line 4: 'NA' is not a count"),
        (SAME["HOCOMOCO"].replace("20", "1,200"), "line 3: the comma in 1,200"),
        (SAME["CIS-BP"].replace("03\t", "04\t"), "line 4: expected position 3"),
        (SAME["CIS-BP"].replace("01\t", "#REF!\t"), "line 2: '#REF!' is not a count"),
        (f"Pos\tA\tC\tG\n{numbered(COUNTS[:, :3])}", "line 1: the columns after Pos must be the four bases"),
        (rows(COUNTS) + "\n" + rows(COUNTS), "line 10: may go on with the motif above or start another"),
        (f">M1\n{rows(-SCORES)}", "not one of log-odds"),
        (SAME["HOCOMOCO"] + ">M2\n", "motif M2: has no matrix"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(text, cause):
    with pytest.raises(ht.InputError, match=cause):
        read(text)


def test_options_that_a_motif_cannot_take_are_refused():
    Path("w.pwm").write_text(SAME["HOCOMOCO's log-odds"])
    assert "pseudocount does not apply" in refusal("scan w.pwm t.fa --pseudocount 2")


def test_a_meme_background_gives_the_p_values():
    pairs = np.random.default_rng(0).dirichlet([9] * 16).reshape(4, 4)
    words = [*zip("ACGT", pairs.sum(axis=1), strict=True)]
    words += zip(map("".join, itertools.product("acgt", repeat=2)), pairs.ravel(), strict=True)
    Path("bg.txt").write_text("# order 0\n" + "".join(f"{word} {p:.6e}\n" for word, p in words))
    Path("m.txt").write_text(">AC\nA 9 0\nC 0 9\nG 0 0\nT 0 0\n")
    Path("t.fa").write_text(">t\nTACT\n")
    for order, p in (("", pairs[0, 1]), ("--order 0", pairs[0].sum() * pairs[1].sum())):
        (site,) = table(run(f"scan m.txt t.fa --one-strand --pvalue 0.15 --background bg.txt {order}"))
        assert float(site["log10_p"]) == pytest.approx(np.log10(p), abs=1e-4)
    Path("bg.txt").write_text(Path("bg.txt").read_text().rpartition("tt")[0])
    assert "bg.txt: has no frequency for TT" in refusal("scan m.txt t.fa --background bg.txt")


def test_sites_as_gff3_cut_by_score():
    Path("m.txt").write_text(f">a;b=c\n{rows(COUNTS)}")
    Path("t.fa").write_text(">chr#1\nCCTTCACGTCCACGTGCGGA\n")
    header, *features = run("scan m.txt t.fa -T 5 --gff -").splitlines()
    assert header == "##gff-version 3"
    assert [line.split("\t")[:7] for line in features] == [
        [
            "chr%231",
            "hmmtail",
            "nucleotide_motif",
            "2",
            "9",
            f"{SCORES[range(8), [0, 1, 2, 3, 2, 0, 0, 2]].sum():.4f}",
            "-",
        ],
        [
            "chr%231",
            "hmmtail",
            "nucleotide_motif",
            "12",
            "19",
            f"{SCORES[range(8), [0, 1, 2, 3, 2, 1, 2, 2]].sum():.4f}",
            "+",
        ],
    ]
    assert ".\tID=site1;Name=a%3Bb%3Dc;pvalue=" in features[0] and features[0].endswith(";sequence=ACGTGAAG")
