"""E-values in translated DNA, against counted noise; and hits with frameshifts, against planted ones."""

import itertools
import re
import tempfile
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from Bio.Seq import Seq, reverse_complement
from scipy.stats import poisson

import hmmtail as ht
from hmmtail.demo import demo_profile
from hmmtail.models.profile.profile import Profile
from hmmtail.search import database, locations, nucleotides, random_dna, spool
from hmmtail.search.stages import NativeStages
from support import data
from support.commands import refusal, run, table
from support.models import random_hmm, random_text

CODONS = {}
for codon in map("".join, itertools.product("ACGT", repeat=3)):
    CODONS.setdefault(str(Seq(codon).translate()), []).append(codon)


def encoded(rng, protein):
    return [
        CODONS[letter][choice % len(CODONS[letter])]
        for letter, choice in zip(protein, rng.integers(12, size=len(protein)), strict=True)
    ]


def assert_about(count, expected):
    """A sampled credit errs by about a quarter, and noise that looks like a gene gives a quarter fewer hits."""
    assert poisson.ppf(0.001, expected / 1.6) <= count <= poisson.ppf(0.999, expected * 1.25)


@pytest.fixture(scope="module")
def family():
    return Profile(random_hmm(np.random.default_rng(3), 60, sharpness=4, gaps=0.02))


@pytest.fixture(scope="module")
def damaged(family):
    """A gene with a base lost, a base gained and a stop."""
    codons = encoded(np.random.default_rng(0), family.hmm.consensus.upper())
    codons[15], codons[30], codons[45] = codons[15][:2], "TAA", codons[45][0] + "T" + codons[45][1:]
    return "".join(codons)


@pytest.mark.parametrize("frameshifts", [False, True])
@pytest.mark.parametrize(
    ("bases", "null", "length"),
    [
        ("AACGTT", "composition", 300_000),
        ("ACCGGT", "background", 300_000),
        ("ACGT", "composition", 150),
        ("ACGT", "composition", 30),
    ],
)
def test_evalues_count_hits_in_random_dna(bases, null, length, frameshifts):
    genome = random_text(np.random.default_rng(1), bases, 300_000)
    targets = [genome[i : i + length] for i in range(0, len(genome), length)]
    hits = ht.scan(demo_profile(), targets, 50, translate=True, frameshifts=frameshifts, null=null, domains=False)
    assert_about(len(list(hits)), 50)


@pytest.mark.parametrize("frameshifts", [False, True])
def test_evalues_count_hits_in_reads_that_have_no_room_for_a_usual_hit(frameshifts):
    genome, model = random_text(np.random.default_rng(1), "ACGT", 900_000), ht.load(data.DATA / "hmms/txt/LuxC.hmm")
    reads = [genome[i : i + 30] for i in range(0, len(genome), 30)]
    assert_about(len(list(ht.scan(model, reads, 60, translate=True, frameshifts=frameshifts, domains=False))), 60)


@pytest.mark.parametrize("frameshifts", [False, True])
def test_genes_of_other_families_give_no_more_hits_than_evalues_say(frameshifts):
    """One frame of six has no stop. Judged as random DNA, it would give several times its share."""
    rng, model = np.random.default_rng(2), demo_profile()
    protein = rng.choice(list(model.alphabet), 150_000, p=model.background.probabilities[0])
    genome = "".join(encoded(rng, protein))
    hits = ht.scan(model, [genome], 60, translate=True, frameshifts=frameshifts, domains=False)
    assert sum(hit.strand == "+" and hit.start % 3 == 1 for hit in hits) <= poisson.ppf(0.999, 10)


@pytest.mark.parametrize("fast", [False, True])
def test_a_damaged_gene_is_one_row_wherever_it_lies(family, damaged, fast):
    rng, genome, places = np.random.default_rng(1), "", []
    for gap, strand in zip([0, 1000, 3, 4000, 301, 5555, 62, 777] * 2, "++-+--+-" + "-+" * 4, strict=True):
        genome += random_text(rng, "ACGT", gap)
        places.append((len(genome) + 1, len(genome) + len(damaged), strand))
        genome += damaged if strand == "+" else reverse_complement(damaged)
    targets = {"empty": "", "two": "AC", "unknown": "N" * 900, "genome": genome}
    hits = list(ht.scan(family, targets, 1e-6, translate=True, frameshifts=True, fast=fast))
    assert sorted((hit.start, hit.end, hit.strand) for hit in hits) == places
    assert {(hit.target, hit.frameshifts, hit.stops) for hit in hits} == {("genome", 2, 1)}
    for hit in hits:  # the place of a frameshift is known to within a codon or two
        assert sum(a != b for a, b in zip(hit.protein, family.hmm.consensus.upper(), strict=True)) <= 5
        assert (hit.domains[0].model_start, hit.domains[0].model_end, hit.protein[30]) == (1, 60, "*")


def test_a_whole_gene_scores_as_without_frameshifts_less_their_chance(family):
    gene = "".join(encoded(np.random.default_rng(0), family.hmm.consensus.upper()))
    target = ["N" * 600 + gene + "N" * 600]
    (plain,), (shifted,) = (
        ht.scan(family, target, 1e-6, translate=True, **more)
        for more in ({}, {"frameshifts": True, "error_rate": 0.02})
    )
    assert (shifted.start, shifted.end, shifted.frameshifts) == (plain.start, plain.end, 0)
    # The protein's score gains a bit from the residues that are not in its flanks, and some from its second hits.
    assert shifted.score == pytest.approx(plain.score + 60 * np.log2(1 - 3 * 0.02) - 1, abs=0.7)


def test_a_repeat_is_charged_for_what_it_foretells():
    model = ht.build(["QQQQNQQQQQNQQQQSQQQQQQQQNQQQQQ", "QQQQQQQNQQQQQQQQQQQSQQQQQQQQQQ"])
    repeat = ["CAG" * 20 + "CA" + "CAG" * 60]
    assert list(ht.scan(model, repeat, 1e-3, translate=True, frameshifts=True, null="background"))
    assert not list(ht.scan(model, repeat, 1e-3, translate=True, frameshifts=True))


def test_a_domain_does_not_pay_for_the_composition_of_the_copy_beside_it():
    rng, others = np.random.default_rng(10), "ADEFGHIKLNQRSTV"

    def member():
        return "".join(
            random_text(rng, others, 1) if each == "." else each for each in "CP.C..C..C...CP..C.WC..C..C...CP"
        )

    model, first, second = ht.build([member() for _ in range(40)]), member(), member()
    left, between, right = (random_text(rng, others, length) for length in (25, 8, 25))  # all in one window
    before, copy, after = ("".join(encoded(rng, each)) for each in (left + first + between, second, right))
    hits = list(ht.scan(model, [before + each + after for each in ("N" * len(copy), copy)], 1e-3, translate=True))
    alone, beside = (min((hit for hit in hits if hit.index == i), key=lambda hit: hit.start) for i in range(2))
    assert len(hits) == 3 and alone.bias > 5
    assert beside.bias == pytest.approx(alone.bias, abs=1)  # the copy's location may lack its ends
    assert beside.domains[0].bias <= beside.bias


def test_rows_depend_on_no_cutoff_and_no_executor(family, damaged):
    rng = np.random.default_rng(4)
    reads = [random_text(rng, "ACGT", 400) + damaged[: 12 * i] + random_text(rng, "ACGT", 100) for i in range(15)]

    def rows(evalue, **more):
        hits = ht.scan(family, reads, evalue, translate=True, frameshifts=True, **more)
        return [(hit.index, hit.start, round(hit.log10_p, 3)) for hit in hits if hit.evalue <= 1e-3]

    with ProcessPoolExecutor(1) as executor:
        assert rows(1e-3) == rows(10) == rows(1e-3, executor=executor)
    assert len(rows(1e-3)) >= 10


def test_the_cache_holds_samples_of_random_dna_and_changes_no_row(family, tmp_path, monkeypatch):
    monkeypatch.setenv("HMMTAIL_CACHE", str(tmp_path))
    genome = [random_text(np.random.default_rng(5), "ACGT", 20_000)]
    kinds = (
        {},
        {"null": "background"},
        {"genetic_code": 6},
        {"frameshifts": True},
        {"frameshifts": True, "error_rate": 0.03},
    )

    def rows(**more):
        return [(hit.start, hit.log10_p) for hit in ht.scan(family, genome, 5, translate=True, **more)]

    first = [rows(**more) for more in kinds]
    with monkeypatch.context() as patch:
        patch.delattr(random_dna, "draw")
        assert all(first) and first == [rows(**more) for more in kinds]
    for i, more in enumerate(kinds):  # none has read another's sample
        monkeypatch.setenv("HMMTAIL_CACHE", str(tmp_path / str(i)))
        assert rows(**more) == first[i]


@pytest.mark.parametrize("frameshifts", [False, True])
def test_the_lowest_scores_follow_the_share_of_g_and_c_and_lose_no_row(frameshifts):
    rng = np.random.default_rng(6)
    genome = "".join(random_text(rng, bases, 20_000) for bases in ("ACGT", "AAACGTTT", "ACGT", "ACCCGGGT"))
    targets = [genome, genome[19_000:21_000], genome[70_000:70_500]]

    def rows(**cutoff):
        hits = ht.scan(demo_profile(), targets, translate=True, frameshifts=frameshifts, domains=False, **cutoff)
        return {(hit.index, hit.start, hit.strand) for hit in hits if hit.evalue <= 14}

    assert rows(evalue=15) == rows(evalue=45) != set()


def test_genes_are_not_decoded_for_the_bar_of_random_dna_and_no_row_is_lost(monkeypatch):
    """The profile is weak and likes what is rare in random DNA, so that bar is far below the one of proteins."""
    rng, hmm = np.random.default_rng(8), random_hmm(np.random.default_rng(3), 150, gaps=0.02)
    emissions, liked = np.asarray(hmm.match_emissions), np.isin(list(hmm.alphabet.symbols[:20]), list("DEKM"))
    emissions[1:] *= demo_profile().background.probabilities[0] * (1 + 1.5 * liked)
    emissions /= emissions.sum(axis=1, keepdims=True)
    model = Profile(hmm)
    proteins = rng.choice(list(model.alphabet), (250, 400), p=model.background.probabilities[0])
    genome = ["".join("".join(encoded(rng, protein)) + "TAA" + random_text(rng, "ACGT", 100) for protein in proteins)]
    decoded, locate = [], NativeStages.locate
    monkeypatch.setattr(NativeStages, "locate", lambda *given: decoded.append(len(given[2])) or locate(*given))

    def rows_and_tiles():
        decoded.clear()
        return {(hit.start, hit.strand) for hit in ht.scan(model, genome, 2, translate=True)}, sum(decoded)

    rows, tiles = rows_and_tiles()
    monkeypatch.setattr(locations, "_NOISY", np.inf)
    all_rows, all_tiles = rows_and_tiles()
    assert rows == all_rows != set() and tiles < 0.7 * all_tiles


@pytest.mark.parametrize("frameshifts", [False, True])
def test_reads_on_disk_are_translated_once_for_many_models_and_memory_does_not_grow(
    family, damaged, frameshifts, tmp_path, monkeypatch
):
    rng, models = np.random.default_rng(9), [family, demo_profile(), family]
    reads = [random_text(rng, "ACGT", 150) for _ in range(1000)] + [damaged[90:]]
    for copies in 3, 12:
        (tmp_path / f"{copies}.fa").write_text("".join(f">r\n{read}\n" for read in reads) * copies)

    def rows(copies):
        hits = ht.scan(models, tmp_path / f"{copies}.fa", 1e-4, translate=True, frameshifts=frameshifts, threads=1)
        return [(hit.model, hit.index, hit.start) for hit in hits]

    def peak(copies):
        tracemalloc.start()
        try:
            assert sorted(rows(copies)) == sorted(expected[copies]) and len(expected[copies]) >= 2 * copies
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    expected = {copies: rows(copies) for copies in (3, 12)}
    monkeypatch.setattr(database, "_SLAB", 500_000)  # about a thousand reads
    monkeypatch.setattr(spool, "scratch_file", tempfile.TemporaryFile)
    translated, recoded = [], nucleotides.reverse_complement
    module = "hmmtail.search.frameshifts" if frameshifts else "hmmtail.search.view"
    monkeypatch.setattr(
        f"{module}.reverse_complement", lambda *given: translated.append(len(given[0])) or recoded(*given)
    )
    assert peak(12) < 1.5 * peak(3)  # of four times the reads
    assert sum(translated) == 15 * len(reads)


def test_a_strict_search_of_short_reads_decodes_few_of_them(monkeypatch):
    model, genome = demo_profile(), random_text(np.random.default_rng(7), "ACGT", 60_000)
    decoded, locate = [], NativeStages.locate
    monkeypatch.setattr(NativeStages, "locate", lambda *given: decoded.append(len(given[2])) or locate(*given))
    list(ht.scan(model, [genome[i : i + 30] for i in range(0, len(genome), 30)], 0.01, translate=True))
    assert sum(decoded) < 120  # of 12,000 frames


def test_the_command_writes_counts_alignments_and_proteins(family, damaged, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    family.save("m.hmm")
    (tmp_path / "t.fa").write_text(f">t\nAA{reverse_complement(damaged)}C\n")
    files = "--alignments found.txt --proteins found.faa --gff found.gff --tblout found.tbl -A found.sto"
    (row,) = table(run(f"scan m.hmm t.fa --translate --frameshifts -E 1e-6 {files}"))
    assert [row[name] for name in ("start", "end", "strand", "frameshifts", "stops")] == ["3", "182", "-", "2", "1"]
    header, protein = (tmp_path / "found.faa").read_text().splitlines()
    assert header == f">t/182-3 {family.name} frameshifts=2 stops=1" and (len(protein), protein.count("X")) == (60, 2)
    text = (tmp_path / "found.txt").read_text()
    assert f" 182 {protein} 3\n" in text and re.search(r"/.*\\", text)
    assert protein.replace("*", "X") in re.sub("[.]", "", (tmp_path / "found.sto").read_text().upper())
    found = ht.scan(family, "t.fa", 1e-6, translate=True, frameshifts=True)
    assert list(found.to_pandas().columns) == list(row)

    (tmp_path / "t.fa").write_text(f">t\n{damaged[:119]}\n")  # only the lost base
    run("scan m.hmm t.fa --translate --frameshifts -E 1e-6 --alignments found.txt")
    assert f" 1 {protein[:40]} 119\n" in (tmp_path / "found.txt").read_text()

    (tmp_path / "q.fa").write_text(f">q\n{family.hmm.consensus.upper()}\n")
    assert "local mode" in refusal("scan q.fa t.fa --translate --frameshifts")
    for options, cause in {
        "--frameshifts": "without --translate",
        "--proteins p.faa": "without --translate",
        "--translate --error-rate 0.02": "with frameshifts",
        "--translate --frameshifts --error-rate 2": "error_rate",
        "--translate --frameshifts --error-rate 0": "error_rate",
        "--translate --frameshifts --all": "every target",
        "--translate --frameshifts --cut_ga": "curated",
        "--translate --frameshifts --kind max": "forward",
        "--translate --frameshifts --mode glocal": "local mode",
    }.items():
        assert cause in refusal(f"scan m.hmm t.fa {options}")
