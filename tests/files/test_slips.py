"""Combinations of options, and slips, that once gave a wrong result or lost output."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hmmtail as ht
from hmmtail import hmmer
from support import data
from support.commands import fasta, refusal, run, table
from support.models import random_text


def test_blank_lines_in_one_column_are_refused_unless_they_are_spacing():
    ht.HMM([1], [[1]], ht.Gaussian([0], [1])).save("g.json")
    Path("x.csv").write_text("x\n20.1\n\n\n24.2\n1.5\n3.5\n")
    assert "line 3 is empty" in refusal("score g.json x.csv")
    Path("x.csv").write_text("x\n\n20.1\n\n24.2\n\n1.5\n\n")
    assert table(run("score g.json x.csv"))[0]["length"] == "3"


@pytest.mark.parametrize("call", [lambda name: ht.load("m.hmm").score(name), ht.MarkovBackground.fit])
def test_a_files_name_is_no_sequence(call):
    with pytest.raises(ht.InputError, match="name of a file"):
        call("proteins.fasta")


def test_iterate_counts_the_locations_of_one_record():
    rng = np.random.default_rng(0)
    repeat = random_text(rng, "ACGT", 120)
    genome = "".join(random_text(rng, "ACGT", 700) + repeat for _ in range(4))
    (family,) = ht.iterate([repeat], [genome])
    assert [(done.hits, len(done.gained), len(done.lost)) for done in family.rounds] == [(4, 4, 0), (4, 0, 0)]


def test_a_profile_keeps_its_mode_and_may_come_in_a_list_or_a_folder():
    glocal = ht.load("m.hmm", mode="glocal")
    (family,) = ht.iterate([glocal], "t.fa", rounds=2)
    assert len(family.rounds) == 2 and family.profile.mode == ht.build(glocal, ga=20).mode == "glocal"
    Path("library").mkdir()
    glocal.save("library/one.hmm")
    assert ht.build("library", ga=3).cutoffs == ht.build(glocal.hmm, ga=3).cutoffs == {"ga": (3, 3)}
    assert run("iterate library t.fa") == run("iterate library/one.hmm t.fa") != run("iterate m.hmm t.fa")


def test_all_changes_no_domain():
    Path("t.fa").write_bytes(fasta() + fasta(records=[(f"n{i}", "MKV") for i in range(3000)]))
    run("scan m.hmm t.fa -E 1 --domE 0.01 --domains few.tsv")
    run("scan m.hmm t.fa -E 1 --domE 0.01 --domains all.tsv --all")
    few, every = (sorted(Path(name).read_text().splitlines()) for name in ("few.tsv", "all.tsv"))
    assert few == every and len(few) > 3


def test_a_curated_cut_off_is_not_for_single_hits():
    assert "multihit" in refusal("scan m.hmm t.fa --cut_ga --unihit")


def test_nhmmer_reads_queries_as_it_is_told():
    rows = [random_text(np.random.default_rng(0), "ACGT", 60)] * 2
    Path("q.fa").write_bytes(fasta(records=zip("ab", rows, strict=True)))
    Path("vague.fa").write_text(f">v\n{'RYKMSW' * 8}{rows[0][:30]}\n")
    counts = [
        run(f"nhmmer {options} q.fa").count("Query:")
        for options in ("--qformat fasta q.fa", "--qformat afa q.fa", "--dna vague.fa")
    ]
    assert counts == [2, 1, 1]


def test_a_closed_pipe_loses_no_file():
    Path("many.fa").write_bytes(fasta() + fasta(records=[(f"n{i}", "MKVLA") for i in range(5000)]))
    subprocess.run(f"{sys.executable} -m hmmtail scan m.hmm many.fa --all --domains d.tsv | head -1", shell=True)
    assert len(Path("d.tsv").read_text().splitlines()) > 3


def test_python_writes_the_files_of_the_command_line():
    ht.write_gff(ht.annotate("m.hmm", "t.fa"), "d.gff")
    assert Path("d.gff").read_text() == run("annotate m.hmm t.fa --gff -")
    ht.Motif(2 * np.eye(4) - 1).save("w.json")
    Path("d.fa").write_text(">d\nTTACGTTT\n")
    for write, option in (ht.write_gff, "--gff"), (ht.write_bed, "--bed"):
        write(ht.scan_sites(ht.load("w.json"), "d.fa", pvalue=0.01), "sites")
        assert Path("sites").read_text() == run(f"scan w.json d.fa --pvalue 0.01 {option} -") != ""
    models = list(ht.load_all(data.RRE_FAMILIES))[:2]
    ht.save_calibrations((ht.calibrate(model, lengths=[4], down_to=-3) for model in models), "c.json")
    assert all(4 in ht.calibrate(model, file="c.json").lengths for model in models)
    Path("c.json").write_text(run("calibrate m.hmm --length 4 -o -"))
    assert 4 in ht.calibrate(ht.load("m.hmm"), file="c.json").lengths


def test_tables_have_their_own_columns():
    assert "clan" in ht.annotate("m.hmm", ["MKV"]).to_pandas()
    windows = ht.anomaly_windows(ht.HMM([1], [[1]], [[0.3, 0.7]]), [0, 1] * 4, window=4)
    assert ht.to_pandas(windows)["end"].tolist() == [4, 6, 8]


def test_wrong_arguments_are_named():
    with pytest.raises(ht.InputError, match="alignments=False"):
        hmmer.write(hmmer.hmmsearch("m.hmm", "t.fa", alignments=False), io.StringIO())
    with pytest.raises(ht.InputError, match="model"):
        ht.plot.scores("m.hmm", "t.fa")
