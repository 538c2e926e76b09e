"""pyhmmer's and pandas' objects go in, and tables come out that are the command line's."""

import io

import numpy as np
import pandas
import pyhmmer
import pytest
from Bio import SeqIO

import hmmtail as ht
from support.commands import RECORDS, run
from support.data import read_hmm

NAMES, TEXTS = map(list, zip(*RECORDS, strict=True))


def from_easel(digital):
    with pyhmmer.easel.SequenceFile("t.fa", digital=digital) as file:
        return file.read_block()


HOLDERS = {
    "text block": lambda: from_easel(False),
    "digital block": lambda: from_easel(True),
    "digital sequences, once": lambda: iter(list(from_easel(True))),
    "Biopython": lambda: SeqIO.parse("t.fa", "fasta"),
    "Series": lambda: pandas.Series(TEXTS, NAMES),
    "dict": lambda: dict(RECORDS),
}


@pytest.mark.parametrize("held", HOLDERS.values(), ids=HOLDERS)
def test_sequences_of_other_libraries_keep_their_names(held):
    model, hmm = ht.load("m.hmm"), read_hmm("m.hmm")
    assert model.score(held()).tolist() == model.score(TEXTS).tolist()
    assert list(ht.scan(hmm, held())) == list(ht.scan(model, "t.fa"))
    table = ht.pvalues(hmm, held()).to_pandas()
    assert table.target.tolist() == NAMES and table.length.tolist() == list(map(len, TEXTS))


@pytest.mark.parametrize("held", [HOLDERS["digital block"], HOLDERS["Biopython"]])
def test_one_sequence_is_not_a_list_of_letters(held):
    model, one = ht.load("m.hmm"), next(iter(held()))
    assert model.score(one) == model.score(TEXTS[0])
    assert (
        [hit.target for hit in ht.scan(model, one)] == ht.pvalues(model, one).to_pandas().target.tolist() == NAMES[:1]
    )


def test_a_whole_table_is_refused():
    for call in (ht.scan, ht.pvalues):
        with pytest.raises(ht.InputError, match="give the column"):
            list(call(ht.load("m.hmm"), pandas.DataFrame({"seq": TEXTS})))


def same(table, text):
    printed = pandas.read_csv(io.StringIO(text), sep="\t", keep_default_na=False)
    assert list(table) == list(printed) and len(table) > 1
    for name in table:
        if table[name].dtype == float:
            np.testing.assert_allclose(table[name], printed[name], rtol=6e-3, atol=0 if "value" in name else 6e-4)
        else:
            assert table[name].astype(object).fillna("").tolist() == printed[name].tolist()


def test_tables_have_the_command_lines_columns():
    same(ht.scan("m.hmm", "t.fa").to_pandas(), run("scan m.hmm t.fa"))
    same(ht.to_pandas(list(ht.scan("m.hmm", "t.fa")), domains=True), run("scan m.hmm t.fa --domE 1e9 --domains -"))
    assert list(ht.scan("m.hmm", "t.fa", score=1e6).to_pandas()) == run("scan m.hmm t.fa -T 1e6").split()
    ht.Motif([[1, 0, 0, 0], [0, 1, 0, 0]], both_strands=True).save("ac.json")
    same(
        ht.scan_sites("ac.json", {"t": "ACGTAC"}, pvalue=0.1).to_pandas(),
        run("scan ac.json - --pvalue 0.1", ">t\nACGTAC"),
    )


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_background_is_fitted_to_the_sequences_of_any_holder(holder):
    assert ht.MarkovBackground.fit(HOLDERS[holder]()).fingerprint == ht.MarkovBackground.fit(TEXTS).fingerprint
    with pytest.raises(ht.InputError, match="whole table"):
        ht.MarkovBackground.fit(pandas.DataFrame({"sequence": TEXTS}))


def test_parameters_in_frames_are_matched_by_their_labels():
    counts = pandas.DataFrame([[9, 0, 1, 2], [0, 7, 3, 0]], columns=list("ACGT"))
    expected = ht.Motif.from_counts(counts.to_numpy()).fingerprint
    for given in counts[list("TACG")], counts[list("GTCA")].rename(columns=str.lower), counts.add_prefix("n"):
        assert ht.Motif.from_counts(given).fingerprint == expected
    states, symbols = ["low", "high"], ["on", "off"]
    parts = [
        pandas.Series([0.9, 0.1], states),
        pandas.DataFrame([[0.7, 0.3], [0.4, 0.6]], states, states),
        pandas.DataFrame([[0.2, 0.8], [0.9, 0.1]], states, symbols),
    ]
    turned = [part.sort_index().sort_index(axis=part.ndim - 1) for part in parts]  # as crosstab gives them
    expected = ht.HMM(*(part.to_numpy() for part in parts), symbols, states).fingerprint
    assert ht.HMM(*turned, symbols, states).fingerprint == expected


def test_a_table_of_one_hit_or_of_a_tuple():
    hits = list(ht.scan("m.hmm", "t.fa"))
    assert ht.to_pandas(hits[0]).equals(ht.to_pandas(hits[:1]))
    sites = list(ht.scan_sites(ht.Motif(np.eye(4)), ["ACGT"], pvalue=0.1))
    assert ht.to_pandas(sites[0]).equals(ht.to_pandas(sites[:1]))
    rates = ht.false_positive_rate(ht.Motif(np.eye(4)), [1, 2], 10)
    assert ht.to_pandas(tuple(rates)).equals(ht.to_pandas(rates))
    with pytest.raises(ht.InputError, match="not NoneType"):
        ht.to_pandas(None)
