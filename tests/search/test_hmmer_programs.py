"""hmmsearch, hmmscan and nhmmer: against HMMER as pyhmmer runs it, and through Biopython's parsers."""

import io
import os
import subprocess
from pathlib import Path

import numpy as np
import pyhmmer
import pytest
from Bio import SearchIO
from Bio.Seq import reverse_complement

import hmmtail as ht
from hmmtail import hmmer
from hmmtail.demo import random_profile
from hmmtail.search import by_target, library
from support import data
from support.commands import fasta, refusal, run
from support.models import random_text

HMM = data.read_hmm(data.DEHYDROGENASE)
EVALUES = {"targets": (4, 7), "domains": (6, 11, 12)}  # the columns that are our own


def digital(records, alphabet):
    return [pyhmmer.easel.TextSequence(name=name, sequence=text).digitize(alphabet) for name, text in records]


def without_evalues(text, columns):
    """The header as it is spaced, and the other fields of each row, in any order."""
    rows = [line.split() for line in text.splitlines() if not line.startswith("#")]
    header = text[: text.index("---\n", text.index("description of target"))]
    return header, sorted([cell for i, cell in enumerate(row) if i not in columns] for row in rows)


def their_table(hits, form):
    hits.write(file := io.BytesIO(), format=form)
    return file.getvalue().decode()


@pytest.fixture(scope="module")
def proteins():
    """The proteome's best matches of one profile, a fusion of two, and some others."""
    texts = {name: text.rstrip("*") for name, text in data.read_fasta(data.PROTEOME).items()}
    ranked = np.array(list(texts))[np.argsort(-ht.load(HMM).score(list(texts.values())))].tolist()
    return [(name, texts[name]) for name in ranked[:20] + ranked[-5:]] + [
        ("fused", texts[ranked[0]] + texts[ranked[1]])
    ]


@pytest.fixture(autouse=True)
def files(proteins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.fa").write_bytes(fasta(records=proteins))
    Path("m.hmm").write_bytes(data.DEHYDROGENASE.read_bytes())
    Path("two.hmm").write_bytes(data.DEHYDROGENASE.read_bytes() * 2)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--cut_ga", {"bit_cutoffs": "gathering"}),
        ("-T 17 --domT 0 --incT 31 --incdomT 20", {"T": 17, "domT": 0, "incT": 31, "incdomT": 20}),
        ("--cut_tc --nonull2", {"bit_cutoffs": "trusted", "null2": False}),
    ],
)
def test_tables_are_hmmers_but_for_the_evalues(flags, options, proteins):
    run(f"hmmsearch {flags} -o {os.devnull} --tblout targets --domtbl domains m.hmm t.fa")
    unfiltered = {"F1": 1, "F2": 1, "bias_filter": False}
    (hits,) = pyhmmer.hmmsearch([HMM], digital(proteins, HMM.alphabet), cpus=1, **unfiltered, **options)
    assert len(hits.reported) > 4
    for form, columns in EVALUES.items():
        assert without_evalues(Path(form).read_text(), columns) == without_evalues(their_table(hits, form), columns)
        assert Path(form).read_text().splitlines()[-10] == "#"


def test_scan_selects_as_hmmsearch_and_writes_the_same_tables():
    run("hmmsearch --cut_ga --tblout a --domtblout b m.hmm t.fa")
    run("scan --cut_ga --tblout c --domtblout d m.hmm t.fa")
    a, b, c, d = (sorted(Path(name).read_text().splitlines()[:-10]) for name in "abcd")
    assert (a, b) == (c, d)


def test_a_low_cutoff_stops_at_the_forward_filter_unless_that_is_lifted():
    usual, lifted = (run(f"hmmsearch -T -50 {flag} --noali m.hmm t.fa").count(">>") for flag in ("", "--max"))
    assert 10 < usual <= 21 and lifted == 26


@pytest.mark.parametrize("flags", ["", "--noali --notextw", "--acc --textw 150 -Z 1000 --domZ 7 --F1 0.1 --seed 1"])
def test_biopython_reads_the_report(flags, proteins):
    report = run(f"hmmsearch {flags} -E 1e-3 --domtblout d two.hmm t.fa")
    (first, second), texts = SearchIO.parse(io.StringIO(report), "hmmer3-text"), dict(proteins)
    assert (first.program, first.version) == ("hmmsearch", "3.4") and first.hit_keys == second.hit_keys
    assert len(first["fused"]) >= 2 and Path("d").read_text().count("# target name") == 1
    rows = [line.split() for line in Path("d").read_text().splitlines() if line[0] != "#"]
    for hsp, row in zip(first.hsps + second.hsps, rows, strict=True):
        assert (hsp.hit_id, hsp.bitscore, hsp.evalue, hsp.env_end) == (row[0], *map(float, (row[13], row[12], row[20])))
        if "--noali" not in flags:
            assert hsp.hit.seq.upper().replace("-", "") == texts[hsp.hit_id][hsp.hit_start : hsp.hit_end]
    assert "notextw" in flags or "150" in flags or max(map(len, report.splitlines()[12:])) <= 120


def test_hmmscan_lists_each_sequence_and_counts_the_models(proteins, monkeypatch):
    monkeypatch.setattr(by_target, "_HELD", 1)
    monkeypatch.setattr(by_target, "_SECTION", 2)
    monkeypatch.setattr(library, "_STREAMED_NODES", 300)
    model = ht.load(HMM)
    results = list(hmmer.hmmscan([model] * 7, proteins, hmmer.Thresholds(evalue=1e-7)))
    assert [(each.query.name, each.query.length) for each in results] == [(name, len(text)) for name, text in proteins]
    evalues = 7 * 10 ** ht.pvalues(model, [text for _, text in proteins]).log10_p
    assert [len(each.matches) for each in results] == (7 * (evalues <= 1e-7)).tolist()
    assert results[0].matches[0].hit.evalue == pytest.approx(evalues[0], rel=1e-3, abs=0)
    report = run("hmmscan --cut_ga --domtblout d m.hmm -", stdin=fasta(records=proteins))
    parsed = [each for each in SearchIO.parse(io.StringIO(report), "hmmer3-text") if each.hsps]
    for a, b in zip(parsed, SearchIO.parse("d", "hmmscan3-domtab"), strict=True):
        assert (a.id, a.seq_len, a[0].id, a[0][0].query_range) == (b.id, b.seq_len, HMM.name, b[0][0].query_range)


def test_nhmmer_places_and_scores_hits_on_both_strands():
    model, rng = random_profile(70, molecule="dna"), np.random.default_rng(0)
    hit = model.hmm.consensus.upper()
    text = random_text(rng, "ACGT", 900) + hit + random_text(rng, "ACGT", 700) + reverse_complement(hit) + "ACGT" * 50
    model.save("dna.hmm")
    Path("dna.fa").write_text(f">x\n{text}\n")

    def rows(flags):
        table = run(f"nhmmer {flags} -E 1e-3 -o {os.devnull} --tblout - dna.hmm dna.fa")
        return sorted((line.split() for line in table.splitlines() if line[0] != "#"), key=lambda row: row[11])

    both, (top,), longer = rows("--w_length 100"), rows("--w_length 100 --watson"), rows("--w_length 400")
    assert [row[11] for row in both] == ["+", "-"]
    np.testing.assert_allclose(np.array([row[6:8] for row in both], int), [[901, 970], [1740, 1671]], atol=2)
    assert float(top[12]) == pytest.approx(float(both[0][12]) / 2, rel=0.1, abs=0)
    assert 3 < float(both[0][13]) - float(longer[0][13]) < 4  # two bits for the entry, the rest for unaligned bases
    assert run("hmmsearch -E 1e-3 dna.hmm dna.fa").count(" ! ") == 1  # one strand, as in HMMER


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("hmmsearch -E 1 --cut_ga m.hmm t.fa", "only one of -E and --cut_ga"),
        ("hmmsearch --dom 1 m.hmm t.fa", "--dom"),
        ("hmmsearch -E nan m.hmm t.fa", "evalue"),
        ("hmmsearch --cut_ga bare.hmm t.fa", "has no GA line"),
        ("hmmscan --tblout t.fa m.hmm t.fa", "given twice"),
        ("nhmmer --aliscoresout x m.hmm t.fa", "--aliscoresout"),
        ("nhmmer m.hmm t.fa", "needs nucleotide profiles"),
    ],
)
def test_refusals_name_their_cause(command, cause):
    random_profile(10).save("bare.hmm")
    assert cause in refusal(command)


def test_shims_run_silently_and_replace_only_themselves():
    run("shims bin")
    run("shims bin")
    command = f"hmmscan -h; hmmsearch --cut_ga -o {os.devnull} --tblout /dev/stdout m.hmm t.fa"
    done = subprocess.run(command, shell=True, capture_output=True, text=True, env=os.environ | {"PATH": "bin"})
    assert (done.returncode, done.stderr) == (0, "") and "\n# HMMER 3.4 (" in done.stdout and "\nfused " in done.stdout
    Path("bin/nhmmer").write_text("the real one")
    assert "not one of our shims" in refusal("shims bin") and Path("bin/nhmmer").read_text() == "the real one"
