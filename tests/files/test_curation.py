"""Choosing an alignment's rows and columns, against Easel and hmmbuild; and what an alignment must not lose."""

import io
import re
from pathlib import Path

import numpy as np
import pyhmmer
import pytest
from click.testing import CliRunner

import hmmtail as ht
from hmmtail.cli import main
from hmmtail.family.thinning import Thinning
from support import data
from support.commands import RECORDS, fasta, refusal, run, table
from support.models import random_text

LETTERS, AMINO = "ACDEFGHIKLMNPQRSTVWY", pyhmmer.easel.Alphabet.amino()
QUERY = random_text(np.random.default_rng(0), LETTERS, 150)


def relatives(text, count, shares=(0.3, 0.3), letters=LETTERS):
    rng = np.random.default_rng(1)
    changed = rng.random((count, len(text))) < rng.uniform(*shares, (count, 1))
    return ["".join(row) for row in np.where(changed, rng.choice(list(letters), changed.shape), list(text))]


def write(path, rows):
    Path(path).write_bytes(fasta(records=[(f"r{number}", row) for number, row in enumerate(rows)]))


def digital(rows):
    sequences = [pyhmmer.easel.TextSequence(name=str(number), sequence=row) for number, row in enumerate(rows)]
    return pyhmmer.easel.TextMSA(name="rows", sequences=sequences).digitize(AMINO)


def hmmbuild(rows, **options):
    return ht.load(pyhmmer.plan7.Builder(AMINO, **options).build_msa(digital(rows), pyhmmer.plan7.Background(AMINO))[0])


@pytest.mark.parametrize("highest", [0.6001, 0.8001, 0.9501])  # Easel drops a tie, and we do not
def test_identity_is_easels(highest):
    rows = relatives(QUERY, 200, (0, 0.4), LETTERS + "-" * 10)
    theirs = [int(name) for name in digital(rows).identity_filter(highest, preference="origorder").names]
    assert Thinning(max_identity=highest).kept(rows, range(150)) == theirs and 1 < len(theirs) < 200


def test_a_row_at_either_limit_stays():
    assert Thinning(0.7, 0.7).kept(["ACDEFGHIKL", "acdefghWWW", "WWWWWWW---", "YYYYYY----"], range(10)) == [0, 1, 2]


def test_copies_and_fragments_are_dropped_wherever_rows_are_made():
    whole = ht.load("m.hmm").hmm.consensus.upper()
    write("t.fa", [whole, whole[:30] + "PPPP" + whole[30:], whole[:28], *relatives(whole, 1)])
    options = "--max-identity 0.9 --min-coverage 0.7"
    assert run(f"align m.hmm t.fa --format a3m {options}").split()[::2] == [">r0", ">r3"]
    run(f"iterate m.hmm t.fa -N 1 -A kept.afa {options}")
    assert Path("kept.afa").read_text().count(">") == 2 and "." not in Path("kept.afa").read_text()
    run("align m.hmm t.fa -o all.sto")
    assert ht.build("all.sto", max_identity=0.9, min_coverage=0.7).hmm.nseq == 2
    assert "from 0 to 1, not 90" in refusal("align m.hmm t.fa --max-identity 90")


def test_columns_are_those_of_the_profile_and_not_of_the_file():
    rows = [row[:20] + ("--" if number else "WW") + row[20:] for number, row in enumerate(relatives(QUERY, 8))]
    lines = [f"r{number} {row}" for number, row in enumerate([*rows, rows[1][:10] + "-" * 142])]
    Path("a.sto").write_text("\n".join(["# STOCKHOLM 1.0", "#=GF AC X1", "#=GF GA 90 80", *lines, "//\n"]))
    ours = ht.build("a.sto", columns=(11, 60))
    assert ours.fingerprint == hmmbuild([row[10:62] for row in rows]).fingerprint
    assert (ours.nodes, ours.accession, ours.cutoffs) == (50, "X1", {})
    assert ht.build("a.sto", min_coverage=0.5).cutoffs == {"ga": (90, 80)}
    assert ht.build([QUERY], columns=(3, 40)).fingerprint == ht.build([QUERY[2:40]]).fingerprint


def test_one_long_row_is_not_passed_over_in_silence():
    write("a.fa", rows := [QUERY + QUERY, *("-" * 100 + row + "-" * 128 for row in relatives(QUERY[:72], 37))])
    with pytest.warns(UserWarning, match="37 of 38 rows are taken as fragments, which gives 300 .* gives 72"):
        assert ht.load("a.fa").fingerprint == hmmbuild(rows).fingerprint
    assert ht.build("a.fa", fragthresh=0).fingerprint == hmmbuild(rows, fragthresh=0).fingerprint
    assert "; 37 taken as fragments" in CliRunner().invoke(main, "build a.fa --fragthresh 0.4").stderr


@pytest.mark.parametrize("rows", [1, 2])
def test_hmmer_reads_the_whole_header(rows):
    def built(header, options=""):
        lines = [f"r{number} {QUERY[:30]}" for number in range(rows)] + [f"#=GC RF {'.' * 10}{'x' * 20}"]
        Path("a.sto").write_text("\n".join(["# STOCKHOLM 1.0", *(f"#=GF {line}" for line in header), *lines, "//\n"]))
        return pyhmmer.plan7.HMMFile(io.BytesIO(run(f"build a.sto {options}").encode())).read()

    hmm = built(["ID one", "AC PF1", "DE Its words", "GA 25 20;", "TC 30;"], "--hand")
    assert (hmm.name, hmm.accession, hmm.description, hmm.consensus.upper()) == (
        "one",
        "PF1",
        "Its words",
        QUERY[10:30],
    )
    assert (hmm.cutoffs.gathering, hmm.cutoffs.trusted) == ((25, 20), (30, 30))
    hmm = built(["DE ", "AC"], "--ga 27 --domain-ga 15")
    assert (hmm.M, hmm.description, hmm.accession, hmm.cutoffs.gathering) == (30, None, None, (27, 15))


@pytest.mark.parametrize(("ending", "insert"), [("txt", "aaa"), ("a3m", "")])
def test_a_query_keeps_the_columns_that_it_marks(ending, insert):
    rows = [QUERY, *(f"{'-' * 25}{row[:50]}{insert}{row[50:]}{'-' * 25}" for row in relatives(QUERY[25:125], 12))]
    write(f"q.{ending}", rows)
    assert (ht.load(f"q.{ending}").nodes, ht.build(f"q.{ending}").nodes) == (150, 100 + len(insert))
    run(f"iterate q.{ending} t.fa -A out.a3m")
    assert Path("out.a3m").read_text().split()[1::2] == rows


@pytest.mark.parametrize("start", ["", ">ss_pred\nCCHHHHEECC\n>ss_conf\n9876556789\n"])
def test_an_a3m_needs_no_dash(start):
    Path("q.txt").write_text(f"{start}>a\nMKVLWHEDFG\n>b\nMRVL{'' if start else 'aa'}WHEDYG\n")
    assert ht.load("q.txt").nodes == 10 and ht.load("q.txt").hmm.nseq == 2


def test_masked_residues_are_not_inserts_unless_the_ending_says_so():
    write("a.fa", rows := ["mkVLWHED-G", "MRVLWHedYG", "MKilWHEDFG"])
    with pytest.warns(UserWarning, match="masked residues"):
        assert ht.load("a.fa").fingerprint == hmmbuild([row.upper() for row in rows]).fingerprint
    assert ht.load(Path("a.fa").rename("a.a3m")).nodes == 8


def test_resuming_lists_no_member_twice_and_takes_new_domains():
    run("iterate m.hmm t.fa -N 1 -A a.sto")
    (first,) = ht.iterate("m.hmm", "t.fa", rounds=1)
    for query in ("a.sto", first.alignment):
        assert next(ht.iterate(query, "t.fa", rounds=2)).alignment.names == first.alignment.names
    one, other = relatives(QUERY, 2)
    Path("q.sto").write_text(f"# STOCKHOLM 1.0\nq {QUERY}\nboth {one}\n//\n")
    (family,) = ht.iterate("q.sto", {"both": one + other}, rounds=1)
    assert family.alignment.names[:2] == ("q", "both") and re.fullmatch(r"both/15\d-\d+", *family.alignment.names[2:])


def test_iterate_writes_the_domains_that_scan_writes():
    run("iterate m.hmm t.fa -N 1 --max --domains ours.tsv")
    run("scan m.hmm t.fa -E 1e-3 --domE 1e9 --domains theirs.tsv")
    assert (
        Path("ours.tsv").read_text() == Path("theirs.tsv").read_text() and len(table(Path("ours.tsv").read_text())) > 5
    )


def numbered(text, line):
    blocks = (" ".join(re.findall(".{1,10}", text[start : start + 60])) for start in range(0, len(text), 60))
    return "".join(line.format(number=60 * i + 1, blocks=each) for i, each in enumerate(blocks))


@pytest.mark.parametrize("line", [None, "{blocks}\r\n", "{number:9} {blocks}\n", "     {blocks}   {number}\n"])
def test_a_pasted_sequence_is_that_sequence(line):
    text = max((text for _, text in RECORDS), key=len)
    pasted = numbered(text.lower(), line) if line else text
    expected = run("scan m.hmm -", f">pasted\n{text}\n")
    assert run("scan m.hmm -", pasted) == expected and len(table(expected)) == 1
    assert (
        list(ht.scan("m.hmm", pasted))
        == list(ht.scan("m.hmm", f">pasted\n{text}"))
        == list(ht.scan("m.hmm", {"pasted": text}))
    )
    assert ht.build(pasted).fingerprint == ht.build([text]).fingerprint


def test_what_is_not_one_pasted_sequence_is_refused():
    Path("bare.txt").write_text(QUERY)
    for sequences, cause in (
        ("proteins", "No such file"),
        ("bare.txt", "expected sequences"),
        (f"{QUERY[:50]}\n{QUERY[:45]}\n{QUERY[:50]}", "several sequences"),
        (["t.fa", "t.fa"], "list of files"),
    ):
        with pytest.raises(ht.InputError, match=cause):
            list(ht.scan("m.hmm", sequences))


def test_a_dot_in_a_read_is_an_uncalled_base():
    Path("r.fq").write_text("@r\nTTAC.GTTTACGT\n+\nIIIIIIIIIIIII\n")
    sites = ht.scan_sites(ht.Motif(2 * np.eye(4) - 1), "r.fq", pvalue=0.005)
    assert [(site.start, site.end) for site in sites] == [(10, 13)]


def test_hits_on_dna_as_gff3_and_bed():
    gene = next(iter(data.read_fasta(data.GENES).values()))[:120].upper()
    contig = {"c#1": "A" * 30 + gene[::-1].translate(str.maketrans("ACGT", "TGCA"))}
    hits = list(ht.scan(ht.build([gene], name="β(x);y"), contig, 1e-9))
    ht.write_gff(hits, "hits.gff")
    ht.write_bed(hits, "hits.bed")
    cells = Path("hits.gff").read_text(encoding="utf-8").splitlines()[1].split("\t")
    assert [*cells[:5], cells[6]] == ["c%231", "hmmtail", "match", "31", "150", "-"]
    assert cells[8].startswith("ID=match1;Name=β(x)%3By;Target=β(x)%3By 1 120;bits=")
    assert re.fullmatch(r"c#1\t30\t150\tβ\(x\);y\t\d+\t-\n", Path("hits.bed").read_text(encoding="utf-8"))
    with pytest.raises(ht.InputError, match="hits on DNA"):
        ht.write_bed(ht.scan("m.hmm", "t.fa"), "hits.bed")

    ht.build([gene], name="β(x);y").save("gene.hmm")
    Path("c.fa").write_bytes(fasta(records=[*contig.items(), ("bare", "A" * 50)]))
    ht.write_gff(hits := list(ht.scan("gene.hmm", "c.fa", 1e-9)), "hits.gff")
    ht.write_bed(hits, "hits.bed")
    assert run("scan gene.hmm c.fa -E 1e-9 --gff -") == Path("hits.gff").read_text(encoding="utf-8")
    assert run("scan gene.hmm c.fa -E 1e-9 --bed -") == Path("hits.bed").read_text(encoding="utf-8")
    assert "a place on DNA" in refusal("scan m.hmm t.fa --gff -")
    assert "--all and --bed" in refusal("scan gene.hmm c.fa --all --bed -")


def test_a_scans_alignment_is_thinned_and_takes_a_format():
    text = ht.load("m.hmm").hmm.consensus.upper()
    write("four.fa", [text, text, text[: len(text) // 2], *relatives(text, 1)])
    assert run("scan m.hmm four.fa -A - --format a3m").count(">") == 4
    thinned = run("scan m.hmm four.fa -A - --format a3m --max-identity 0.95 --min-coverage 0.7")
    assert re.findall(r">(\w+)", thinned) == ["r0", "r3"]
    assert "without -A" in refusal("scan m.hmm four.fa --min-coverage 0.7")


@pytest.mark.parametrize(
    ("mode", "multihit"), [("glocal", True), ("glocal", False), ("global", False), ("local", False)]
)
def test_a_profile_loads_in_the_mode_that_it_was_saved_from(mode, multihit):
    (model := ht.load("m.hmm", mode=mode, multihit=multihit)).save("saved.hmm")
    with pyhmmer.plan7.HMMFile("saved.hmm") as file:
        pyhmmer.hmmpress([hmm := file.read()], "pressed")
    Path("dos.hmm").write_bytes(Path("saved.hmm").read_bytes().replace(b"\n", b"\r\n"))
    run("build saved.hmm --ga 25 -o built.hmm")
    for source in "saved.hmm", "pressed", "dos.hmm", "built.hmm", hmm, ht.Library([model]):
        again = ht.load(source)
        assert (again.mode, again.multihit) == (mode, multihit)
    assert run("score saved.hmm t.fa") == run(f"score m.hmm t.fa --mode {mode} {'--unihit' * (not multihit)}")
    ht.load("saved.hmm", mode="local", multihit=True).save("local.hmm")
    assert Path("local.hmm").read_bytes() == ht.load("m.hmm").file_content()


def test_hmmers_commands_know_no_saved_mode():
    ht.load("m.hmm", mode="glocal").save("saved.hmm")
    ours, local = (re.sub("#.*", "", run(f"hmmsearch {name}.hmm t.fa")) for name in ("saved", "m"))
    assert ours == local and ">>" in local


@pytest.mark.filterwarnings("ignore:.*has gaps")
@pytest.mark.parametrize(("gap", "models"), [("", ["r0", "r1"]), ("-", ["q"])])
def test_python_and_the_command_line_agree_on_what_a_file_holds(gap, models):
    write("q.fa", [QUERY[:40], relatives(QUERY[:39], 1)[0] + gap])
    write("one.fa", [QUERY])
    assert [row["model"] for row in table(run("scan q.fa one.fa"))] == models
    assert [hit.model for hit in ht.scan("q.fa", "one.fa")] == [model.name for model in ht.Library("q.fa")] == models
