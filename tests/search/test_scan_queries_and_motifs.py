"""`hmmtail scan` with queries and with motifs, and whole-sequence p-values, against planted hits and counted rates."""

import csv
import io
import itertools

import numpy as np
import pytest
from click.testing import CliRunner

import hmmtail as ht
from hmmtail.cli import main
from support.models import random_text

JASPAR = ">M1 Name\nA [9 0 0 0 9 0]\nC [0 9 9 0 0 0]\nG [0 0 0 9 0 9]\nT [0 0 0 0 0 0]\n"  # ACCGAG
PEPTIDE = "MKVLAWHEDCRTYNPSF"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dna.fa").write_text(">one\nttACCGAGtt\n>two\nNNNNCTCGGTA\n")

    def run(models, *arguments):
        result = CliRunner().invoke(main, ["scan", "-", *arguments], input=models)
        return result, list(csv.DictReader(io.StringIO(result.stdout), delimiter="\t"))

    return run


def test_sites_and_bed(run, tmp_path):
    _, rows = run(JASPAR, "dna.fa", "--pvalue", "1e-3", "--bed", "sites.bed", "--pseudocount", "3")
    common = ["M1", f"{6 * np.log(9.75 / 12 * 4):.4f}", f"{-6 * np.log10(4):.4f}", "0.0000", "ACCGAG"]
    assert [[row[key] for key in ("model", "score", "log10_p", "log10_p_error", "match")] for row in rows] == [
        common
    ] * 2
    assert [list(row.values())[1:5] for row in rows] == [["one", "3", "8", "+"], ["two", "5", "10", "-"]]
    bed = "one\t2\t8\tM1\t36\t+\ntwo\t4\t10\tM1\t36\t-\n"
    assert (tmp_path / "sites.bed").read_text() == bed
    assert run(JASPAR, "dna.fa", "--pvalue", "1e-3", "--bed", "-")[0].stdout == bed
    assert len(run(JASPAR, "dna.fa", "--pvalue", "1e-3", "--one-strand", "--name", "Name")[1]) == 1


def test_a_motif_with_a_kind_gives_a_row_for_each_target(run):
    _, rows = run(JASPAR, "dna.fa", "--kind", "max", "--all")
    # The site overlaps neither itself nor its reverse complement in so few bases, so the windows' chances add.
    assert [float(row["log10_p"]) for row in rows] == pytest.approx(np.log10(np.array([10, 12]) / 4**6), abs=0.15)


def test_best_site_p_value_in_a_long_sequence():
    word, length = "ACCGAGTTCAGT", 20_000
    motif = ht.Motif([[1.0 if base == letter else -2.0 for base in "ACGT"] for letter in word])
    found = ht.pvalues(motif, word + "A" * (length - 12))
    assert found.log10_p == pytest.approx(np.log10((length - 11) / 4**12), abs=0.15)


@pytest.mark.long
def test_sum_over_sites_p_value_matches_plain_sampling():
    """So short a motif has a site in most long sequences, and a high sum needs several."""
    motif = ht.Motif([[1.0 if base == letter else -2.0 for base in "ACGT"] for letter in "ACCGA"])
    noise = motif.background.draw(3000, 1024, 7, 1)
    scores = motif.score_batch(noise, motif.scoring("forward"), 1)
    found = ht.pvalues(motif, noise[int(np.argsort(scores)[-100])], kind="forward")
    assert found.log10_p == pytest.approx(np.log10(100 / 3000), abs=0.18)  # four standard errors


def test_protein_queries(run, tmp_path):
    (tmp_path / "targets.fa").write_text(f">noise\n{'GS' * 11}\n>planted\nGGG{PEPTIDE[:8]}GG{PEPTIDE[8:]}\n")
    options = "--matrix", "pam30", "--gap-open", "9", "-E", "1e-5", "--alignments", "found.txt"
    _, (row,) = run(f">q about it\n{PEPTIDE}\n", "targets.fa", *options)
    whole = ht.Alignment("PAM30", query=PEPTIDE).score(PEPTIDE)
    assert [row[key] for key in ("model", "target", "start", "end")] == ["q", "planted", "4", "22"]
    assert float(row["score"]) == whole - 11
    assert f"{PEPTIDE[:8]}--{PEPTIDE[8:]}" in (tmp_path / "found.txt").read_text()
    direct = ht.false_positive_rate(ht.Alignment("PAM30", gap_open=9, query=PEPTIDE), whole - 11, 22)
    assert float(row["log10_p"]) == pytest.approx(direct.log10, abs=4 * np.hypot(float(row["log10_p_error"]), 0.05))


def test_dna_queries_find_both_strands(run, tmp_path):
    rng = np.random.default_rng(0)
    query, flank = random_text(rng, "ACGT", 30), random_text(rng, "ACGT", 1500)
    reverse = query[::-1].translate(str.maketrans("ACGT", "TGCA"))
    (tmp_path / "genome.fa").write_text(f">g\n{flank}{query}{flank[::-1]}{reverse}\n")
    _, rows = run(f">q\n{query}\n", "genome.fa", "-E", "1e-4")
    found = sorted((row["strand"], row["start"], row["end"], float(row["score"])) for row in rows)
    assert found == [("+", "1501", "1530", 60), ("-", "3031", "3060", 60)]


def test_p_values_of_pairs():
    model = ht.Alignment({a: {b: 1 if a == b else -1 for b in "ab"} for a in "ab"}, gap_open=1)
    pairs = [("abbab", "abbabaa"), ("abab", "babb")]
    for pair, log10_p in zip(pairs, ht.pvalues(model, pairs).log10_p, strict=True):
        every = itertools.product(*(map("".join, itertools.product("ab", repeat=len(text))) for text in pair))
        assert log10_p == pytest.approx(np.log10(np.mean(model.score(list(every)) >= model.score(pair))), abs=0.1)


@pytest.mark.parametrize(
    ("models", "arguments", "message"),
    [
        (JASPAR, ["-E", "1"], "--evalue does not apply to the sites"),
        (JASPAR, ["--matrix", "PAM30"], "--matrix does not apply to standard input, which holds motifs"),
        (JASPAR, ["--bed", "dna.fa"], "dna.fa is given twice"),
        (JASPAR, ["--name", "M2"], "no model called 'M2'"),
        (">q\nACGT\n", ["--pvalue", "0.1"], "--pvalue does not apply"),
        (">q\nACGT\n", ["--mode", "glocal"], "--mode does not apply"),
        (">q\nMKW?\n", [], "standard input: record q: query: '?'"),
        (">q\n", [], "record q: the length of the query"),
    ],
)
def test_refusals_name_the_cause(run, models, arguments, message):
    result, _ = run(models, "dna.fa", *arguments)
    assert result.exit_code and message in result.stderr
