"""Motifs against listed windows and counted sequences, and their files against the counts that were written."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import hmmtail as ht
from hmmtail.models.base import Tilt
from support.models import random_text
from support.seam import check_estimate, check_sampler, combine, every_sequence

CPG_POOR = ht.MarkovBackground(
    "ACGT",
    [0.3, 0.2, 0.2, 0.3],
    [[0.3, 0.2, 0.3, 0.2], [0.35, 0.3, 0.05, 0.3], [0.3, 0.2, 0.25, 0.25], [0.2, 0.2, 0.3, 0.3]],
)
SCORES = np.array([[1.0, -np.inf, -0.5, 0.2], [-1.1, 0.9, 0.3, -2.0], [0.4, -0.3, 1.2, -0.8]])
COUNTS = [[8, 0, 1, 1], [0, 10, 0, 0], [2, 3, 4, 1]]

JASPAR = ">MA1.1 Name\nA  [ 8  0 2 ]\nC  [ 0 10 3 ]\nG  [ 1  0 4 ]\nT  [ 1  0 1 ]\n"
MEME = """MEME version 5

ALPHABET= ACGT

strands: + -

MOTIF MA1.1 Name
letter-probability matrix: alength= 4 w= 3 nsites= 10 E= 0
 0.8 0.0 0.1 0.1
 0.0 1.0 0.0 0.0
 0.2 0.3 0.4 0.1
URL none
"""
TRANSFAC = """VV  a title
XX
//
AC  MA1.1
XX
ID  Name
P0  A  T  G  C
01  8  1  1  0  A
02  0  0  0  10  C
03  2  1  4  3  N
XX
//
"""


@pytest.mark.parametrize(("kind", "temperature"), [("max", 1), ("forward", 1), ("free", 0.002), ("average", 2.5)])
@pytest.mark.parametrize("both_strands", [False, True])
def test_scores_match_listed_windows(kind, temperature, both_strands):
    rng = np.random.default_rng(0)
    texts = ["", "AC", "CCC", *(random_text(rng, "ACGT", length) for length in range(3, 40))]

    def windows(text):
        for strand in [text, text[::-1].translate(str.maketrans("ACGT", "TGCA"))][: 1 + both_strands]:
            for start in range(len(strand) - 2):
                yield sum(SCORES[i, "ACGT".index(strand[start + i])] for i in range(3))

    found = ht.Motif(SCORES, both_strands=both_strands).score(texts, kind=kind, temperature=temperature)
    np.testing.assert_allclose(found, [combine(windows(text), kind, temperature) for text in texts], atol=1e-9)


@pytest.mark.parametrize("tilt", [Tilt(1, 1), Tilt(0.5, -0.7)])
@pytest.mark.parametrize("background", [None, CPG_POOR], ids=["independent", "markov"])
@pytest.mark.parametrize("width", [1, 3])
def test_draws_match_enumeration(tilt, background, width):
    check_sampler(ht.Motif(SCORES[:width], both_strands=True), tilt, 5, background, every_sequence(4, 5))


def test_rate_of_one_window_matches_convolution():
    matrix = np.random.default_rng(1).integers(0, 10, (25, 4))
    chance = np.ones(1)
    for row in matrix:
        chance = np.convolve(chance, np.bincount(row) / 4)
    for threshold in len(chance) - np.array([1, 30]):
        check_estimate(ht.false_positive_rate(ht.Motif(matrix), threshold, 25), np.log10(chance[threshold:].sum()))


def test_counts_become_log_odds():
    background = np.array([0.3, 0.2, 0.2, 0.3])
    model = ht.Motif.from_counts(COUNTS, pseudocount=2, background=dict(zip("ACGT", background, strict=True)))
    np.testing.assert_allclose(model.scores, np.log((COUNTS + 2 * background) / 12 / background))
    assert ht.true_positive_rate(model, model.score("ACG"), 3).value == pytest.approx(8.6 * 10.4 * 4.4 / 12**3)


@pytest.mark.parametrize(
    "text",
    [
        JASPAR,
        JASPAR.replace("[", "").replace("]", "").replace("  ", "\t"),
        "# a title\n\n>MA1.1\tName\nt: 1 0 1\ng: 1 0 4\nc: 0 10 3\na: 8 0 2",
        ">MA1.1 Name\n8.0,0,2\n0,10,3\n,,\n1,0,4\n1,0,1\n",
        MEME,
        MEME.replace("alength= 4 w= 3 ", ""),
        TRANSFAC,
    ],
)
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_every_format_gives_the_same_motif(text, newline, encoding, tmp_path):
    (tmp_path / "motif").write_text(text, encoding, newline=newline)
    model = ht.load(tmp_path / "motif")
    assert (model.name, model.accession, model.both_strands) == ("MA1.1", "Name", True)
    np.testing.assert_allclose(model.scores, np.log((np.array(COUNTS) + 0.25) / 11 * 4))


def test_libraries_and_options(tmp_path):
    path = tmp_path / "bare.pfm"
    path.write_text("8 0 2\n0 10 3\n1 0 4\n1 0 1\n")
    assert ht.load(path).name == "bare"
    path.write_text(JASPAR + "\n" + JASPAR.replace("1.1 Name", "2.1 Other").replace("8", "9"))
    assert ht.load(path, name="Other").name == "MA2.1"
    first, _ = ht.load_motifs(path, pseudocount=0, both_strands=False)
    assert first.score(["ACG", "CGT"]).tolist() == pytest.approx([np.log(0.8 * 0.4 * 64), -np.inf])
    path.write_text(MEME.replace("+ -", "+\nBackground letter frequencies (from x):\nA 0.3 C 0.2\nG 0.2 T 0.3"))
    assert (ht.load(path).both_strands, ht.load(path).background["C"]) == (False, pytest.approx(0.2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (JASPAR[:-4], "line 5: has no closing bracket"),
        (JASPAR.rpartition("T")[0], "has 3 rows"),
        (JASPAR.replace("10 3", "10"), "line 3: expected 3 numbers, not 2"),
        (JASPAR.replace("10", "-1"), "line 3: '-1' is not a count"),
        (JASPAR.replace("G ", "C "), "line 4: .* once each"),
        (MEME.rpartition(" 0.2 0.3")[0], "w= 3, but 2 rows"),
        (MEME.replace("0.8", "8"), "line 9: .* sum to 8.2"),
        (MEME.partition("letter")[0], "motif MA1.1: has no matrix"),
        (MEME.partition("MOTIF")[0], "holds no motif"),
        (TRANSFAC[:-3], "cut short"),
        (TRANSFAC.replace("02", "04"), "line 9: expected position 2"),
        (">a\nACGT\n", "is a FASTA file"),
    ],
)
def test_broken_files_name_the_cause(text, message, tmp_path):
    (tmp_path / "motif").write_text(text)
    for load in (ht.load, ht.load_motifs):
        with pytest.raises(ht.InputError, match=f"motif: .*{message}"):
            load(tmp_path / "motif")


def test_saving_and_pickling_change_nothing(tmp_path):
    model = ht.Motif(SCORES, alphabet="UGCA", background=CPG_POOR, both_strands=True, name="m", accession="a")
    model.save(tmp_path / "saved.json")
    for copy in (ht.load(tmp_path / "saved.json"), pickle.loads(pickle.dumps(model))):
        assert (copy.name, copy.accession, copy.fingerprint) == ("m", "a", model.fingerprint)
        assert copy.score("UGNCA") == model.score("UGNCA")


def test_saved_sample_opens_whole():
    model = ht.load(Path(__file__).parents[1] / "data" / "motif-1.json")
    assert (model.name, model.accession, model.background["A"]) == ("sample", "S1", 0.3)
    assert model.score(["AC", "GT", "CG"]).tolist() == [3.5, 3.5, -np.inf]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ht.Motif(SCORES.T), "4 columns"),
        (lambda: ht.Motif([[0, 1, 2, np.inf]]), "beyond the limit"),
        (lambda: ht.Motif([[-np.inf] * 4]), "position 1 .* allows no symbol"),
        (lambda: ht.Motif([[0, 1]], alphabet="ab", both_strands=True), "DNA or RNA"),
        (lambda: ht.Motif.from_counts([[0] * 4], pseudocount=0), "no counts"),
        (lambda: ht.false_positive_rate(ht.Motif(SCORES), 1, 2), "cannot emit"),
        (lambda: ht.true_positive_rate(ht.Motif(SCORES), 1, 20), "not log-odds in nats"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(ht.InputError, match=message):
        call()
