"""Building and aligning, against pyhmmer's hmmbuild and hmmalign, in every format."""

import gzip
import io
from pathlib import Path

import numpy as np
import pyhmmer
import pytest
from Bio import AlignIO

import hmmtail as ht
from support import data
from support.commands import RECORDS, fasta, refusal, run, table

AMINO = pyhmmer.easel.Alphabet.amino()
# The seventh column is an insert, and the first row lacks a match column.
ROWS = {"one": "MKV-AC.DEFWHIL", "two": "MKVLACgDEFWHIL", "three": "MRVLSC.DEYWHLL", "four": "MKILAC.NEFWH--"}
PLAIN = {name: row.upper().replace(".", "-") for name, row in ROWS.items()}


def written(form):
    file = io.StringIO()
    AlignIO.write(AlignIO.read(io.StringIO(afa()), "fasta"), file, form)
    return file.getvalue()


def afa(change=lambda row: row.upper().replace(".", "-")):
    return fasta(change, ROWS.items()).decode()


FORMS = {
    "Stockholm": written("stockholm"),
    "Stockholm with a title, CRLF and a byte-order mark": "\ufeffMine\n" + written("stockholm").replace("\n", "\r\n"),
    "Clustal": written("clustal"),
    "PHYLIP": written("phylip"),
    "sequential PHYLIP": " 4 14\n" + "".join(f"{name:10}{row[:6]}\n{row[6:]}\n" for name, row in PLAIN.items()),
    "PHYLIP with long names": "4 14\n" + "".join(f"{name * 4} {row}\n" for name, row in PLAIN.items()),
    "PHYLIP whose names touch": "4 14\n" + "".join(f"{name:_<8} x{row}\n" for name, row in PLAIN.items()),
    "SELEX": "#=AU me\n" + "".join(f"{name:6}{row.replace('-', ' ')}\n" for name, row in PLAIN.items()),
    "PSI-BLAST": "\n".join(
        "".join(f"{name:6}{row[part].replace('.', '-')}\n" for name, row in ROWS.items()) for part in np.s_[:8, 8:]
    ),
    "aligned FASTA": afa(),
    "soft-masked": afa(lambda row: row[:2].lower() + row[2:].upper().replace(".", "-")),
    "in lower case": afa().lower(),
    "with dots for gaps": afa().replace("-", "."),
    "with one name for all": "".join(f">x\n{row}\n" for row in ROWS.values()),
    "A2M": afa(str),
    "A2M with an O between its parts": afa(lambda row: f"{row[:3]}O{row[3:]}"),
    "A2M with an O in one row": afa(lambda row: row.replace(".", "").replace("Cg", "COg")),
    "A3M with NULs": "#13\t1\n\0" + afa(lambda row: row.replace(".", "")).replace(">t", "\0>t") + "\0",
    "A3M": "#14\t1\n>ss_pred\nCCHHHHHHHEECC\n" + afa(lambda row: row.replace(".", "")),
}


@pytest.mark.filterwarnings("ignore:.*masked residues")
@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_format_gives_hmmbuilds_profile(text):
    with pyhmmer.easel.MSAFile(
        io.BytesIO(FORMS["Stockholm"].encode()), "stockholm", digital=True, alphabet=AMINO
    ) as file:
        msa = file.read()
    msa.name = "family"
    theirs = ht.load(pyhmmer.plan7.Builder(AMINO).build_msa(msa, pyhmmer.plan7.Background(AMINO))[0])
    Path("family.aln.gz").write_bytes(gzip.compress(text.encode()))
    for ours in (ht.build("family.aln.gz"), ht.load("family.aln.gz"), ht.build(msa), ht.build(ROWS, name="family")):
        assert (ours.name, ours.fingerprint) == ("family", theirs.fingerprint)


def test_hmmer_uses_what_is_built_and_its_cut_off():
    run("align m.hmm t.fa --trim -o members.sto")
    run("build members.sto --hand --name mine --ga 25 -o mine.hmm")
    with pyhmmer.easel.SequenceFile("t.fa", digital=True) as file:
        (hits,) = pyhmmer.hmmsearch([data.read_hmm("mine.hmm")], file.read_block(), bit_cutoffs="gathering", cpus=1)
    assert {hit.name for hit in hits} == {row["target"] for row in table(run("scan mine.hmm t.fa --cut_ga"))} != set()
    assert run("build mine.hmm --ga 30") == Path("mine.hmm").read_text().replace("25.00 25.00", "30.00 30.00")
    scores = [
        [float(row["score"]) for row in table(run(f"score {model} t.fa"))] for model in ("members.sto", "mine.hmm")
    ]
    np.testing.assert_allclose(*scores, atol=0.01)  # a profile's file has five decimals


@pytest.mark.parametrize(("text", "alphabet"), [("MKVLAWHE", "ACDE"), ("GATTACAGG", "ACGT"), ("GAUUACAGG", "ACGU")])
def test_one_sequence_of_each_molecule(text, alphabet):
    Path("one.fa").write_text(f">query its words\n{text.lower()}*\n")
    profile = ht.build("one.fa")
    assert (profile.name, str(profile.alphabet)[:4], profile.hmm.consensus.upper()) == ("query", alphabet, text)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (">a\nMKVlw-E\n>b\nMR-FE\\\n", "", "is not a residue or a gap"),
        (">a\nMKVlw-E\n>b\nMR9-FE\n", "", "unequal lengths"),
        ("# STOCKHOLM 1.0\n#=GC RF xxx.x\n//\n", "", "the alignment is empty"),
        (afa().replace("MRVL", "MRV"), "", "unequal lengths: three has 13 columns where one has 14"),
        (FORMS["Stockholm"].replace("MRVL", "MRV"), "", "unequal lengths: three has 13"),
        (FORMS["Clustal"].replace("MRVL", "MRV"), "", "unequal lengths: three has 13"),
        (FORMS["PHYLIP"].replace("MRVL", "MRV"), "", "does not hold the 4 rows of 14 columns"),
        (FORMS["PHYLIP"].replace("MRVL", "...."), "", "a dot may be"),
        (FORMS["PSI-BLAST"].replace("YWH", "YW"), "", "unequal lengths: three has 13"),
        (FORMS["Stockholm"] + "# STOCKHOLM 1.0\n#=GF ID kin\na MK\nb MR\na MK\n//\n", "", "kin: has 2 rows called a"),
        (afa(), "--columns 5-14", "beyond the 13"),
        (afa(), "--columns 5-4", "at least 5"),
        (FORMS["Stockholm"][:-4], "", "cut short"),
        ("# STOCKHOLM 1.0\n//\n", "", "is empty"),
        (">a\n---\n>b\n---\n", "", "is empty"),
        ("", "", "is empty"),
        (fasta().decode(), "", "not aligned"),
        (afa(), "--alphabet dna", "holds protein"),
        (afa().replace("MRVL", "MR?L"), "", "record three: '?'"),
        (afa(), "--hand", "marks no match columns"),
        ("# STOCKHOLM 1.0\na MKV\nb MKI\n#=GC RF ...\n//\n", "--hand", "has no match column"),
        (FORMS["Stockholm"] * 2, "--name x", "cannot share one name"),
    ],
)
def test_a_bad_alignment_gets_one_line(text, options, cause):
    Path("bad.aln").write_text(text)
    message = refusal(f"build bad.aln -o out.hmm {options}")
    assert message.startswith("hmmtail: bad.aln: ") and cause in message and not Path("out.hmm").exists()


@pytest.mark.parametrize("trim", [False, True])
def test_rows_are_hmmaligns(trim):
    hmm = data.read_hmm(data.DEHYDROGENASE)
    with pyhmmer.easel.SequenceFile(data.PROTEOME, digital=True) as file:
        proteome = file.read_block()
    (hits,) = pyhmmer.hmmsearch([hmm], proteome, E=1e-10, cpus=1)
    members = [  # without their final stops, which hmmalign would keep
        pyhmmer.easel.DigitalSequence(AMINO, name=each.name, sequence=each.sequence[:-1])
        for each in proteome
        if each.name in {hit.name for hit in hits}
    ]
    theirs, ours = pyhmmer.hmmalign(hmm, members, trim=trim, all_consensus_cols=True), ht.align(hmm, members, trim=trim)
    assert len(ours) > 2 and (ours.rows, ours.reference) == (tuple(theirs.alignment), theirs.reference)


@pytest.mark.parametrize(("ending", "form"), [("sto", "stockholm"), ("a2m", "a2m"), ("a3m", "a2m"), ("afa", "afa")])
def test_easel_reads_what_is_written_whatever_the_names(ending, form):
    records = [("#odd", RECORDS[0][1]), ("same", RECORDS[1][1]), ("same", "MK*LA"), ("empty", "")]
    Path("t.fa").write_bytes(fasta(records=records))
    run(f"align m.hmm t.fa -o out.{ending}")
    with pyhmmer.easel.MSAFile(f"out.{ending}", form) as file:
        msa = file.read()
    assert list(msa.names) == ["_#odd", "same", "same_2", "empty"]
    assert [row.upper().replace("-", "").replace(".", "") for row in msa.alignment] == [
        t.replace("*", "X") for _, t in records
    ]


def test_hits_become_rows_that_hold_their_residues():
    profile = ht.load("m.hmm")
    alignment = ht.align(profile, ht.scan(profile, "t.fa", 1e-3, alignments=True))
    assert len(alignment) >= 6 and alignment.reference.count("x") == profile.nodes
    for name, row, confidence in zip(alignment.names, alignment.rows, alignment.confidences, strict=True):
        target, start, end = name.replace("/", "-").split("-")
        assert "".join(filter(str.isalpha, row)).upper() == dict(RECORDS)[target][int(start) - 1 : int(end)]
        assert [letter.isalpha() for letter in row] == [mark != "." for mark in confidence]
    with pytest.raises(ht.InputError, match="alignments=True"):
        ht.align(profile, ht.scan(profile, "t.fa"))


def test_scan_and_hmmsearch_save_the_alignment_that_hmmer_saves():
    with pyhmmer.easel.SequenceFile(data.PROTEOME, digital=True) as file:
        proteome = file.read_block()
    (hits,) = pyhmmer.hmmsearch([data.read_hmm(data.DEHYDROGENASE)], proteome, cpus=1, bit_cutoffs="gathering")
    theirs = hits.to_msa(AMINO, all_consensus_cols=True)
    for command in ("scan {} {} -A hits.sto --cut_ga", "hmmsearch --noali -A hits.sto --cut_ga {} {}"):
        run(command.format(data.DEHYDROGENASE, data.PROTEOME))
        with pyhmmer.easel.MSAFile("hits.sto") as file:
            ours = file.read()
        assert dict(zip(ours.names, ours.alignment, strict=True)) == dict(
            zip(theirs.names, theirs.alignment, strict=True)
        )


def test_chance_hits_stay_out_of_an_alignment_unless_asked_for():
    Path("t.fa").write_bytes(fasta(records=[*RECORDS, ("chance", "MKVLAAGIVGLLLAQ")]))
    for option, rows in (("", len(RECORDS)), ("-E 10", len(RECORDS) + 1)):
        assert "chance" in run(f"scan m.hmm t.fa -A hits.afa {option}")
        assert Path("hits.afa").read_text().count(">") == rows
    Path("two.hmm").write_text(Path("m.hmm").read_text() * 2)
    assert "holds only one alignment" in refusal("scan two.hmm t.fa -A hits.afa -o hits.tsv")


def test_a_gene_as_the_query_is_found_and_aligned_on_the_minus_strand():
    gene = next(iter(data.read_fasta(data.GENES).values()))[:120].upper()
    Path("q.fa").write_text(f">gene\n{gene}\n")
    Path("t.fa").write_text(f">contig\n{'A' * 30}{gene[::-1].translate(str.maketrans('ACGT', 'TGCA'))}\n")
    run("nhmmer -A hits.sto q.fa t.fa")
    assert [(row.id, str(row.seq)) for row in AlignIO.read("hits.sto", "stockholm")] == [("contig/150-31", gene)]
