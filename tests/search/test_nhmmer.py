"""nhmmer and nhmmscan, against nhmmer as pyhmmer runs it."""

import os
from pathlib import Path

import numpy as np
import pyhmmer
import pytest
from Bio.Seq import reverse_complement

import hmmtail as ht
from hmmtail import hmmer
from support import data
from support.commands import fasta, run
from support.hmmer import assert_same_table, counters, digital, rows_of, their_table
from support.models import random_text

HMM = data.read_hmm(data.RIBOSOMAL_5S)
QUIET = f"-o {os.devnull}"


@pytest.fixture(scope="module")
def contigs():
    """Copies of the gene, ever more changed, on both strands and in a tandem, between stretches of biased noise."""
    rng, gene = np.random.default_rng(0), HMM.consensus.upper().replace("U", "T")

    def copy(share):
        return "".join(random_text(rng, "ACGT", rng.integers(3)) if rng.random() < share else base for base in gene)

    def contig():
        copies = copy(0), reverse_complement(copy(0.1)), copy(0.1) + copy(0.2), reverse_complement(copy(0.3))
        return "".join(each + random_text(rng, "AACGTT", 3000) for each in copies)

    return [("one", contig()), ("two", "NNRY" + contig())]


@pytest.fixture(autouse=True)
def files(contigs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.fa").write_bytes(fasta(records=contigs))
    Path("m.hmm").write_bytes(data.RIBOSOMAL_5S.read_bytes())


def nhmmer(contigs, **options):
    targets = digital([(name, text.replace("T", "U")) for name, text in contigs], HMM.alphabet)
    usual = {"F2": 3e-3, "F3": 3e-5, "B1": 110, "window_length": 305}  # the last is its MAXL
    pipeline = pyhmmer.plan7.LongTargetsPipeline(HMM.alphabet, **usual | options)
    return pipeline.search_hmm(HMM, pyhmmer.easel.DigitalSequenceBlock(HMM.alphabet, targets))


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--watson --nonull2 --domE 1 --domZ 5", {"strand": "watson", "null2": False}),
        ("--w_length 400 -T 20 --nobias", {"window_length": 400, "T": 20, "bias_filter": False}),
    ],
)
def test_nhmmer_writes_hmmers_tables(flags, options, contigs):
    run(f"nhmmer {flags} --tblout targets --dfamtblout dfam -A a.sto m.hmm t.fa")
    hits = nhmmer(contigs, **options)
    assert len(hits.reported) >= 6
    assert_same_table(Path("targets").read_text(), their_table([hits], "targets"))
    assert_same_table(Path("dfam").read_text(), their_table([hits], "pfam"))
    with pyhmmer.easel.MSAFile("a.sto") as file:
        assert list(file.read().alignment) == list(hits.to_msa(HMM.alphabet).alignment)


def test_the_filters_pass_nhmmers_bases(contigs, isa):
    (result,) = hmmer.nhmmer([HMM], contigs, options=hmmer.HmmerOptions(msv_p=0.1, viterbi_p=0.05))
    assert result.passed == counters(nhmmer(contigs, F1=0.1, F2=0.05), "pos")


def test_a_profile_without_maxl_gets_hmmbuilds():
    assert hmmer.HmmerOptions(length_tail=1e-7).hit_length(ht.load(HMM)) == 305


def test_a_hit_across_two_blocks_is_one_row(contigs):
    def places(**options):
        (result,) = hmmer.nhmmer([HMM], contigs, hmmer.Thresholds(evalue=1e-5), hmmer.HmmerOptions(**options))
        return sorted((match.hit.target, match.hit.strand, match.hit.start, match.hit.end) for match in result.matches)

    whole = places()
    assert places(block_length=next(start for _, strand, start, _ in whole if strand == "-") + 50) == whole


def test_nhmmscan_is_nhmmer_on_each_sequence_times_the_models(contigs):
    Path("two.hmm").write_text(Path("m.hmm").read_text() + "\n" + Path("m.hmm").read_text().replace(HMM.name, "other"))
    rows = rows_of(run(f"nhmmscan {QUIET} -E 2e-5 --tblout - two.hmm t.fa"))
    theirs = [row for contig in contigs for row in rows_of(their_table([nhmmer([contig], E=1e-5)], "targets"))]
    assert [row[0] for row in rows] == [HMM.name, "other"] * len(theirs)
    for ours, row in zip(rows[::2], theirs, strict=True):
        assert (ours[2], ours[4:10], ours[10], ours[11]) == (row[0], row[4:10], str(HMM.M), row[11])
        assert float(ours[12]) == pytest.approx(2 * float(row[12]), rel=0.1, abs=0)  # of two digits


def test_sampled_evalues_are_near_a_scans(contigs):
    """A scan's window may hold a weak location more or less, which is masked."""
    (result,) = hmmer.nhmmer([HMM], contigs, hmmer.Thresholds(evalue=1e-5), sampled=True)
    scanned = {(hit.target, hit.strand, hit.start // 50): hit.log10_evalue for hit in ht.scan(HMM, contigs, 1e-5)}
    ours = {(hit.target, hit.strand, hit.start // 50): hit.log10_evalue for _, hit, *_ in result.matches}
    assert len(ours) >= 6 and ours == pytest.approx(scanned, abs=0.5)


def test_nhmmer_saves_the_profiles_of_its_queries(contigs):
    Path("q.fa").write_bytes(fasta(records=[("a", contigs[0][1][:100]), ("b", contigs[0][1][200:280])]))
    built = rows_of(run(f"nhmmer {QUIET} --tblout - --hmmout q.hmm q.fa t.fa"))
    assert [(model.name, model.nodes) for model in ht.load_all("q.hmm")] == [("a", 100), ("b", 80)]
    assert [row[:12] for row in rows_of(run(f"nhmmer {QUIET} --tblout - q.hmm t.fa"))] == [row[:12] for row in built]


def test_a_scans_low_cutoff_keeps_only_what_nhmmers_filters_pass(contigs):
    """An insertion after every sixth base leaves the MSV filter no seed, though the Forward score is high."""
    rng, gene = np.random.default_rng(1), HMM.consensus.upper().replace("U", "T")
    broken = "".join(gene[i : i + 6] + random_text(rng, "ACGT", 1) for i in range(0, len(gene), 6))
    targets = [*contigs, ("broken", random_text(rng, "ACGT", 300) + broken + random_text(rng, "ACGT", 300))]
    theirs = [(hit.name, hit.best_domain.alignment) for hit in nhmmer(targets, T=3).reported]
    places = sorted((name, *sorted((found.target_from, found.target_to))) for name, found in theirs)

    def scanned(**options):
        hits = ht.scan(HMM, targets, cutoff={HMM.name: 3}, **options)
        return sorted((hit.target, hit.start, hit.end) for hit in hits)

    assert scanned() == places
    assert "broken" in {name for name, *_ in scanned(fast=False)} - {name for name, *_ in places}
