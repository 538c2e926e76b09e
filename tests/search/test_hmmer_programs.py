"""HMMER's programs: against HMMER as pyhmmer runs it, and through Biopython's parsers."""

import io
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pyhmmer
import pytest
from Bio import SearchIO

import hmmtail as ht
from hmmtail import hmmer
from hmmtail.demo import random_profile
from hmmtail.hmmer import run as running
from hmmtail.hmmer import stream
from hmmtail.search import database
from support import data
from support.commands import fasta, refusal, run, table
from support.hmmer import AMINO, assert_same_table, counters, digital, rows_of, their_table

HMM = data.read_hmm(data.DEHYDROGENASE)
QUIET = f"-o {os.devnull}"


@pytest.fixture(scope="module")
def proteins():
    """The best matches of one profile and some others, with their final stops; a fusion, a twin, and an empty one."""
    texts = data.read_fasta(data.PROTEOME)
    ranked = np.array(list(texts))[np.argsort(-ht.load(HMM).score(list(texts.values())))].tolist()
    best = texts[ranked[0]]
    odd = {
        "fused": best[:-1] + texts[ranked[1]],
        "0twin": best,
        "empty": "",
        "rare": re.sub("K", "O", best).replace("C", "U"),
    }
    return [*((name, texts[name]) for name in ranked[:40] + ranked[-5:]), *odd.items()]


@pytest.fixture(autouse=True)
def files(proteins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.fa").write_bytes(fasta(records=proteins))
    Path("q.fa").write_bytes(fasta(records=proteins[:1]))
    Path("m.hmm").write_bytes(data.DEHYDROGENASE.read_bytes())
    Path("two.hmm").write_bytes(data.DEHYDROGENASE.read_bytes() * 2)


def assert_same_files(*results):
    for form in ("targets", "domains"):
        assert_same_table(Path(form).read_text(), their_table(results, form))


def assert_same_alignment(path, theirs):
    with pyhmmer.easel.MSAFile(path) as file:
        ours = file.read()
    assert re.findall(r"(?m)^[^#/\s]\S*", Path(path).read_text())[: len(theirs.names)] == list(theirs.names)
    assert dict(zip(ours.names, ours.alignment, strict=True)) == dict(zip(theirs.names, theirs.alignment, strict=True))
    assert ours.reference == theirs.reference
    return ours


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--cut_ga", {"bit_cutoffs": "gathering"}),
        ("-T 17 --domT 200 --incT 31 --incdomT 20", {"T": 17, "domT": 200, "incT": 31, "incdomT": 20}),
        ("--cut_tc --nonull2", {"bit_cutoffs": "trusted", "null2": False}),
        ("-E 1e-3 --domE 1e-9 -Z 5000 --domZ 70", {"E": 1e-3, "domE": 1e-9, "Z": 5000, "domZ": 70}),
        ("--F1 1e-4 --F2 1e-5 --F3 1e-7 --nobias", {"F1": 1e-4, "F2": 1e-5, "F3": 1e-7, "bias_filter": False}),
        ("--max -T -50", {"F1": 1, "F2": 1, "F3": 1, "bias_filter": False, "T": -50}),
    ],
)
def test_hmmsearch_writes_hmmers_tables_and_alignment(flags, options, proteins):
    report = run(f"hmmsearch {flags} -A a.sto --tblout targets --domtbl domains --pfamtblout pfam m.hmm t.fa")
    (hits,) = pyhmmer.hmmsearch([HMM], digital(proteins), cpus=1, **options)
    assert len(hits.reported) > 4
    assert_same_files(hits)
    assert_same_table(Path("pfam").read_text(), their_table([hits], "pfam"))
    ours = assert_same_alignment("a.sto", hits.to_msa(AMINO, all_consensus_cols=True))
    assert f"//\n# Alignment of {len(ours.names)} hits satisfying inclusion thresholds saved to: a.sto\n" in report
    assert (ours.accession, ours.sequences[0].description[:14]) == (HMM.accession, "[subseq from] ")
    assert "\n#=GC PP_cons " in Path("a.sto").read_text() and Path("targets").read_text().splitlines()[-10] == "#"


@pytest.mark.parametrize("levels", [(1, 0.05, 0.01), (0.1, 0.01, 1), (0.02, 1, 1e-3)])
def test_each_filter_passes_what_hmmers_does(levels, isa):
    """With a level of 1, our own filter is off, so that every counter must be HMMER's."""
    long = ht.build([max(data.read_fasta(data.PROTEOME).values(), key=len)[:900]]).hmm  # too long for registers
    hmms = [HMM, data.read_hmm(data.RRE_FAMILIES), long]  # of which the first has no COMPO line
    records = list(data.read_fasta(data.PROTEOME).items())[: 40 if isa == "reference" else 400]
    options = hmmer.HmmerOptions(msv_p=levels[0], viterbi_p=levels[1], forward_p=levels[2])
    ours = hmmer.hmmsearch(hmms, records, hmmer.Thresholds(score=1e6), options)
    theirs = pyhmmer.hmmsearch(hmms, digital(records), cpus=1, **dict(zip(("F1", "F2", "F3"), levels, strict=True)))
    assert [result.passed for result in ours] == [counters(hits, "n") for hits in theirs]


def test_the_filters_are_part_of_a_cutoff_unless_they_are_lifted(proteins):
    low = HMM.copy()
    low.cutoffs.gathering = -50, -50
    ht.load(low).save("low.hmm")
    proteins = [(name, text.rstrip("*")) for name, text in proteins if text]
    Path("t.fa").write_bytes(fasta(records=proteins))
    (hits,) = pyhmmer.hmmsearch([low], digital(proteins), cpus=1, bit_cutoffs="gathering")
    (unfiltered,) = pyhmmer.hmmsearch([low], digital(proteins), cpus=1, bit_cutoffs="gathering", F1=1, F2=1)
    assert 5 < len(hits) < len(unfiltered)
    for command in ("scan", "scan --fast", "scan --all", "annotate"):
        rows = table(run(f"{command} --cut_ga low.hmm t.fa"))
        assert {row["target"] for row in rows if row["start"]} == {hit.name for hit in hits}
    for command in ("scan", "annotate"):
        assert len({row["target"] for row in table(run(f"{command} --cut_ga --max low.hmm t.fa"))}) == len(proteins)


def test_sampled_evalues_are_a_scans_and_so_are_those_without_statistics(proteins):
    Path("t.fa").write_bytes(fasta(lambda text: text.rstrip("*"), [record for record in proteins if record[1]]))
    Path("bare.hmm").write_text(re.sub("STATS.*\n", "", Path("m.hmm").read_text()))
    run("scan --cut_ga --tblout a --domtblout b m.hmm t.fa")
    for arguments in ("--sampled m.hmm", "bare.hmm"):
        run(f"hmmsearch --cut_ga --tblout c --domtblout d {arguments} t.fa")
        a, b, c, d = (sorted(Path(name).read_text().splitlines()[:-10]) for name in "abcd")
        assert (a, b) == (c, d)


def test_hmmers_evalues_need_no_calibration(monkeypatch):
    monkeypatch.setenv("HMMTAIL_CACHE", "cache")
    assert ">>" in run("hmmsearch m.hmm t.fa") and not Path("cache").exists()


@pytest.mark.parametrize("flags", ["", "--noali --notextw", "--acc --textw 150 -Z 1000 --domZ 7 --F1 0.1 --seed 1"])
def test_biopython_reads_the_report(flags, proteins):
    report = run(f"hmmsearch {flags} -E 1e-3 --domtblout d two.hmm t.fa")
    (first, second), texts = SearchIO.parse(io.StringIO(report), "hmmer3-text"), dict(proteins)
    assert (first.program, first.version) == ("hmmsearch", "3.4") and first.hit_keys == second.hit_keys
    assert len(first["fused"]) >= 2 and Path("d").read_text().count("# target name") == 1
    for hsp, row in zip(first.hsps + second.hsps, rows_of(Path("d").read_text()), strict=True):
        assert (hsp.hit_id, hsp.bitscore, hsp.evalue, hsp.env_end) == (row[0], *map(float, (row[13], row[12], row[20])))
        if "--noali" not in flags:
            assert hsp.hit.seq.upper().replace("-", "") == texts[hsp.hit_id][hsp.hit_start : hsp.hit_end]
    assert "notextw" in flags or "150" in flags or max(map(len, report.splitlines()[12:])) <= 120


def test_hmmscan_lists_each_sequence_and_counts_the_models(proteins, monkeypatch):
    monkeypatch.setattr(database, "_SLAB", 9000)
    monkeypatch.setattr(running, "_NODES", 300)
    Path("library.hmm").write_bytes(data.real_library())
    report = run("hmmscan --tblout targets --domtblout domains library.hmm -", stdin=fasta(records=proteins))
    with pyhmmer.plan7.HMMFile("library.hmm") as file:
        assert_same_files(*pyhmmer.hmmscan(digital(proteins), list(file), cpus=1))
    parsed = SearchIO.parse(io.StringIO(report), "hmmer3-text")
    assert [(each.id, each.seq_len) for each in parsed] == [(name, len(text)) for name, text in proteins]


def test_phmmer_builds_and_finds_what_hmmers_does(proteins):
    queries = [proteins[1], ("nothing", ""), proteins[-1]]
    Path("q.fa").write_bytes(fasta(records=queries))
    report = run("phmmer --mx PAM120 --popen 0.05 --tblout targets --domtblout domains q.fa t.fa")
    builder, background = (
        pyhmmer.plan7.Builder(AMINO, score_matrix="PAM120", popen=0.05),
        pyhmmer.plan7.Background(AMINO),
    )
    hmms = [builder.build(query, background)[0] for query in digital(queries[::2])]
    assert_same_files(*pyhmmer.hmmsearch(hmms, digital(proteins), cpus=1))
    assert [each.seq_len for each in SearchIO.parse(io.StringIO(report), "hmmer3-text")] == [
        len(t) for _, t in queries[::2]
    ]


def test_jackhmmer_takes_hmmers_rounds(proteins):
    report = run("jackhmmer -N 4 --chkhmm c --chkali c -A a.sto --tblout targets --domtblout domains q.fa t.fa")
    (rounds,) = pyhmmer.hmmer.jackhmmer(
        digital(proteins[:1]), digital(proteins), max_iterations=4, checkpoints=True, cpus=1
    )
    last, number = rounds[-1], len(rounds)
    assert number > 1 and report.count("@@ Round:") == number - 1 and ("CONVERGED" in report) == last.converged
    for form in ("targets", "domains"):  # pyhmmer names the query after the round
        assert_same_table(Path(form).read_text(), their_table([last.hits], form).replace(f"-i{number - 1}", ""), False)
    for path in ("a.sto", f"c-{number}.sto"):
        assert_same_alignment(path, last.msa.textize())
    np.testing.assert_allclose(data.read_hmm(f"c-{number}.hmm").match_emissions, last.hmm.match_emissions, atol=1e-4)


@pytest.mark.parametrize("source", ["t.fa", "-"])
def test_a_large_database_is_streamed(source, proteins, monkeypatch):
    """A file is read again for each round, and only a pipe is kept on disk."""
    command, spools = f"jackhmmer -N 2 {QUIET} --domtblout - q.fa", []
    whole = rows_of(run(f"{command} t.fa"))
    monkeypatch.setattr(database, "_SLAB", 3000)
    monkeypatch.setattr(stream, "_RESIDENT", 2)
    monkeypatch.setattr("hmmtail.search.spool.scratch_file", lambda: spools.append(1) or io.BytesIO())
    assert rows_of(run(f"{command} {source}", stdin=fasta(records=proteins))) == whole
    assert bool(spools) == (source == "-")


def test_input_that_hmmer_accepts(proteins):
    run(f"hmmsearch {QUIET} -A hits.sto m.hmm t.fa")
    with pyhmmer.easel.SequenceFile("hits.sto", digital=True) as file:
        (hits,) = pyhmmer.hmmsearch([HMM], file.read_block(), cpus=1)
    assert_same_table(run(f"hmmsearch {QUIET} --tblout - m.hmm hits.sto"), their_table([hits], "targets"))
    Path("nr.fa").write_text(f">a first\x01b second\n{proteins[0][1]}\n")
    assert rows_of(run(f"hmmsearch {QUIET} --tblout - m.hmm nr.fa"))[0][18:] == ["first"]
    Path("empty.fa").write_text(">a\n>b\n")
    assert "2  (0 residues searched)" in run("hmmsearch m.hmm empty.fa")
    assert "no alignment saved" in run("hmmsearch --F3 0 -A none.sto m.hmm t.fa")


def test_rare_residues_stay_in_every_alignment(proteins):
    name, text = proteins[-1]
    assert ht.align(HMM, [(name, text)]).rows[0].upper().replace("-", "") == text.rstrip("*")
    (family,) = ht.iterate([(name, text)], ht.Database([(name, text.lower())]), rounds=1)
    assert all(row.replace("-", "") in text and "O" in row and "U" in row for row in family.alignment.rows)


def test_outputs_go_into_the_file_that_is_there():
    with open("held", "w+") as held:
        run(f"hmmsearch {QUIET} --tblout held m.hmm t.fa")
        assert "\nfused " in held.read()


def test_other_commands_write_whole_files_even_in_a_read_only_folder(monkeypatch):
    Path("out.tsv").write_text("old")
    inode, access = Path("out.tsv").stat().st_ino, os.access
    monkeypatch.setattr(os, "access", lambda path, mode: not os.path.isdir(path) and access(path, mode))  # as root too
    refusal("scan m.hmm missing.fa -o out.tsv")
    assert Path("out.tsv").read_text() == "old"
    run("scan m.hmm t.fa --cut_ga -o out.tsv")
    assert "\tfused\t" in Path("out.tsv").read_text() and Path("out.tsv").stat().st_ino == inode


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("hmmsearch -E 1 --cut_ga m.hmm t.fa", "only one of -E and --cut_ga"),
        ("hmmsearch --max --F1 0.1 m.hmm t.fa", "only one of --max and --F1"),
        ("hmmsearch --dom 1 m.hmm t.fa", "--dom"),
        ("hmmsearch -E nan m.hmm t.fa", "evalue"),
        ("hmmsearch --F2 nan m.hmm t.fa", "viterbi_p"),
        ("hmmsearch --cut_ga bare.hmm t.fa", "has no GA line"),
        ("hmmscan --tblout t.fa m.hmm t.fa", "given twice"),
        ("phmmer m.hmm t.fa", "is a HMMER profile"),
        ("nhmmer --aliscoresout x m.hmm t.fa", "--aliscoresout"),
        ("nhmmscan m.hmm t.fa", "needs nucleotide profiles"),
    ],
)
def test_refusals_name_their_cause(command, cause):
    random_profile(10).save("bare.hmm")
    assert cause in refusal(command)


def test_shims_run_silently_and_replace_only_themselves():
    def shell(command):
        with open("log", "w") as log:
            done = subprocess.run(
                command, shell=True, stdout=log, stderr=subprocess.PIPE, env=os.environ | {"PATH": "bin"}
            )
        return done.returncode, done.stderr, Path("log").read_text()

    run("shims --sampled bin")
    assert "jackhmmer --sampled" in Path("bin/jackhmmer").read_text() and len(run("shims bin").split()) == 6
    *ending, log = shell(f"nhmmscan -h; hmmsearch {QUIET} --tblout /dev/stdout --domtblout /dev/stdout m.hmm t.fa")
    assert ending == [0, b""] and "\n# HMMER 3.4 (" in log and log.index("\nfused ") < log.index(" tlen ")
    assert shell("phmmer --wrong")[0] == 1
    Path("bin/nhmmer").write_text("the real one")
    assert "not one of our shims" in refusal("shims bin") and Path("bin/nhmmer").read_text() == "the real one"
