"""Strands, reading frames and small inputs, against Biopython, planted hits and counted noise."""

import itertools

import numpy as np
import pytest
from Bio.Seq import Seq
from scipy.stats import poisson

import hmmtail as ht
from hmmtail.demo import demo_profile
from hmmtail.models.alphabet import DNA, PROTEIN
from hmmtail.models.profile.profile import Profile
from hmmtail.search.nucleotides import minus_background
from hmmtail.search.view import View
from support.commands import refusal, run, table
from support.models import random_hmm, random_text

CODONS = {str(Seq(codon).translate()): codon for codon in map("".join, itertools.product("ACGT", repeat=3))}


def other_strand(text):
    return str(Seq(text).reverse_complement())


@pytest.fixture(scope="module")
def element():
    return Profile(random_hmm(np.random.default_rng(1), 40, molecule="dna", sharpness=3))


@pytest.mark.parametrize("code", [1, 2, 11])
def test_frames_match_biopython_and_map_back(code):
    rng = np.random.default_rng(code)
    texts = [random_text(rng, "ACGTACGTN", length) for length in (0, 1, 2, 3, 4, 5, 100, 101, 102)]
    for pieces in View.of(demo_profile(), code).strands(DNA.encode(texts)[0]):
        starts, ends = pieces.on_target(np.arange(27), np.zeros(27, int), pieces.batch.lengths)
        for i, codes in enumerate(pieces.batch):
            text = texts[i // 3] if pieces.step > 0 else other_strand(texts[i // 3])
            codons = text[i % 3 :][: max(len(text) - i % 3, 0) // 3 * 3]
            assert PROTEIN.decode(codes) == str(Seq(codons).translate(code)).translate(str.maketrans("BZJ", "XXX"))
            if codons:
                assert texts[i // 3][starts[i] - 1 : ends[i]] == (codons if pieces.step > 0 else other_strand(codons))


def test_a_gene_is_found_in_every_frame_of_a_genome_and_in_a_read():
    model, rng = demo_profile(), np.random.default_rng(0)
    peptide = model.hmm.consensus.upper()
    gene, genome, places = "".join(map(CODONS.get, peptide)), "", []
    for frame, strand in itertools.product(range(3), "+-"):
        genome += random_text(rng, "ACGT", 3000 - len(genome) % 3 + frame)
        places.append(("genome", len(genome) + 1, len(genome) + len(gene), strand))
        genome += gene if strand == "+" else other_strand(gene)
    hits = list(ht.scan(model, {"genome": genome, "read": "GC" + gene[:90]}, 1e-6, translate=True, alignments=True))
    assert sorted((h.target, h.start, h.end, h.strand) for h in hits) == [*places, ("read", 3, 92, "+")]
    assert {hit.domains[0].alignment.target for hit in hits} == {peptide, peptide[:30]}
    read = next(hit for hit in hits if hit.target == "read")
    # With nothing beside it, the frame is a gene's one time in six, and otherwise random DNA, where hits are rarer.
    assert read.length == 92 and np.log10(1 / 6) <= read.log10_p - ht.pvalues(model, peptide[:30]).log10_p <= 0


def test_the_command_translates_and_shows_alignments_in_bases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    peptide = "MKVLAWHEDCRTYNPSF"
    gene = "".join(
        "TGA" if letter == "W" else CODONS[letter] for letter in peptide
    )  # W in mitochondria, and otherwise a stop
    (tmp_path / "q.fa").write_text(f">q\n{peptide}\n")
    (tmp_path / "t.fa").write_text(f">t\nAA{other_strand(gene)}C\n")
    (row,) = table(run("scan q.fa t.fa --translate --genetic-code 2 -E 1e-6 --alignments found.txt"))
    assert (row["start"], row["end"], row["strand"]) == ("3", "53", "-")
    assert f" 53 {peptide} 3\n" in (tmp_path / "found.txt").read_text()
    assert "one of NCBI's" in refusal("scan q.fa t.fa --translate --genetic-code 7")
    assert "translates" in refusal("scan q.fa t.fa --genetic-code 2")
    assert "of protein" in refusal("scan t.fa t.fa --translate")
    assert "q.fa" in refusal("scan q.fa q.fa --translate")


@pytest.mark.parametrize("order", [0, 1, 2])
def test_the_minus_background_gives_a_word_the_chance_of_its_reverse_complement(order):
    rng = np.random.default_rng(order)
    text = random_text(rng, "AAAACGGT", 300)
    plus = ht.MarkovBackground.fit(text + text[:order], order=order, pseudocount=1e-9)  # circular, so stationary
    words = [text[i : i + 9] for i in range(0, 200, 20)]
    custom = demo_dna().check_background(ht.CustomBackground(lambda s: plus.log_probability(DNA.encode(s)[0], 1), plus))
    for background in plus, custom:
        found = minus_background(background, DNA).log_probability(DNA.encode(list(map(other_strand, words)))[0], 1)
        np.testing.assert_allclose(found, plus.log_probability(DNA.encode(words)[0], 1), atol=1e-5)
    assert minus_background(demo_dna().background, DNA).fingerprint == demo_dna().background.fingerprint


def demo_dna():
    return ht.Motif([[1.0, 0, 0, 0]])


def test_both_strands_of_skewed_noise_give_the_expected_hits(element):
    genome = random_text(np.random.default_rng(2), "AAAACGT", 300_000)
    noise = {"A": 4 / 7, "C": 1 / 7, "G": 1 / 7, "T": 1 / 7}
    strands = [hit.strand for hit in ht.scan(element, [genome], 60, null="background", background=noise, domains=False)]
    for strand in "+-":
        assert poisson.ppf(0.001, 30 / 1.25) <= strands.count(strand) <= poisson.ppf(0.999, 30 * 1.25)


def test_reads_are_judged_at_their_own_length_and_each_is_a_trial(element):
    rng = np.random.default_rng(3)
    reads = [random_text(rng, "ACGT", 32) for _ in range(3000)]
    hits = list(ht.scan(element, reads, 60, null="background", domains=False))
    assert poisson.ppf(0.001, 60 / 1.25) <= len(hits) <= poisson.ppf(0.999, 60 * 1.25)
    read = reads[hits[0].index] if hits[0].strand == "+" else other_strand(reads[hits[0].index])
    assert hits[0].evalue == pytest.approx(6000 * 10 ** ht.pvalues(element, read, null="background").log10_p, rel=1e-3)


def test_a_small_contig_has_no_more_chance_rows_than_windows(element):
    rng = np.random.default_rng(4)
    contig = random_text(rng, "ACGT", 200) + element.hmm.consensus.upper() + random_text(rng, "ACGT", 200)
    hits = list(ht.scan(element, [contig]))
    assert hits[0].start == pytest.approx(201, abs=2) and len(hits) <= 1 + 2 * 440 // 108
