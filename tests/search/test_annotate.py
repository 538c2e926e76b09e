"""Annotation, on proteins that are made of known domains."""

import gc
import gzip
import weakref
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

import hmmtail as ht
from hmmtail import plot
from hmmtail.demo import random_profile
from hmmtail.io.clans import read_clans
from hmmtail.search import library as blocks
from support.commands import fasta, refusal, run, table
from support.models import random_text


def family(name, accession, seed, nodes=40, gathering=(25, 25)):
    hmm = random_profile(40, seed).hmm
    hmm.name, hmm.accession, hmm.description, hmm.cutoffs.gathering = name, accession, f"{name}; a=b", gathering
    np.asarray(hmm.match_emissions)[1 + nodes :] = np.asarray(hmm.insert_emissions)[0]  # says nothing beyond `nodes`
    return ht.load(hmm)


LIBRARY = [family("part", "PF00003.2", 1, nodes=30), family("a", "PF00001.9", 1), family("b", "PF00002.1", 2)]
A, B = (model.hmm.consensus.upper() for model in LIBRARY[1:])
LINKERS = [random_text(np.random.default_rng(seed), "ACDEFGHIKLMNPQRSTVWY", 20) for seed in range(3)]
PROTEINS = [("z;1", B + LINKERS[0] + A + LINKERS[1] + B), ("none", "".join(LINKERS)), ("z;1", LINKERS[2] + A)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open("library.hmm", "wb") as file:
        for model in LIBRARY:
            model.hmm.write(file)
    Path("p.fa").write_bytes(fasta(records=PROTEINS))


def architecture(domains):
    return [(domain.index, domain.model, round(domain.start, -1)) for domain in domains]


@pytest.mark.parametrize("how", [{}, {"cutoff": "ga"}])
def test_domains_come_in_order_and_the_better_of_two_stays(how):
    expected = [(0, "b", 0), (0, "a", 60), (0, "b", 120), (2, "a", 20)]
    assert architecture(ht.annotate(LIBRARY, PROTEINS, **how)) == expected


def test_only_members_of_one_clan_compete():
    def models(clans):
        return sorted(domain.model for domain in ht.annotate(LIBRARY, PROTEINS[2:], clans=clans))

    assert models({"PF00001": "CL1", "part": "CL1"}) == ["a"]
    assert models({"PF00001": "CL1", "part": "CL2"}) == models({"b": "CL1"}) == ["a", "part"]
    with pytest.raises(ht.InputError, match="none of the library's profiles"):
        models({"other": "CL1"})


@pytest.mark.parametrize(
    "content",
    [
        b"PF00001\tCL0192\tGPCR_A\t7tm_1\t7 helices, rhodopsin\nPF00002\t\t\tb\tNo clan\n",
        gzip.compress(b"\xef\xbb\xbfPF00001.9\tCL0192\r\n\r\nPF00002\t\\N\r\n"),
        b"a;CL0192;PF00001\nb;;PF00002\n",
        b'"PF00001","CL0192","a, b"\n"PF00002",,',
        b"# STOCKHOLM 1.0\n#=GF AC   PF00001.9\n#=GF CL   CL0192\n//\n# STOCKHOLM 1.0\n#=GF AC   PF00002.1\n//\n",
    ],
)
def test_tables_of_clans(content):
    Path("clans").write_bytes(content)
    assert read_clans("clans") == {"PF00001": "CL0192", "PF00002": ""}


def test_evalues_count_the_models_and_the_library_is_not_kept(monkeypatch):
    monkeypatch.setattr(blocks, "_STREAMED_NODES", 80)
    alive, most = weakref.WeakSet(), []

    def library():
        yield LIBRARY[1]
        for _ in range(39):
            alive.add(model := ht.load(LIBRARY[2].hmm))
            yield model
        gc.collect()
        most.append(len(alive))

    (alone,), (among,) = (list(ht.annotate(each, PROTEINS[2:], threads=1)) for each in (LIBRARY[1], library()))
    assert among.log10_evalue - alone.log10_evalue == pytest.approx(np.log10(40))
    assert most[0] < 8
    assert not list(ht.annotate([LIBRARY[1]] + [LIBRARY[2]] * 9, PROTEINS[2:], alone.evalue * 5))


def test_a_profile_without_the_cutoff_is_judged_by_its_evalue():
    with pytest.warns(UserWarning, match="no GA line in bare"):
        found = ht.annotate(
            [family("bare", "x", 1, gathering=None), family("high", "y", 2, 40, (30, 999))], PROTEINS, cutoff="ga"
        )
        assert architecture(found) == [(0, "bare", 60), (2, "bare", 20)]


def test_the_table_the_features_and_the_picture_agree():
    rows = table(run("annotate library.hmm p.fa --cut_ga --gff p.gff --plot p.svg"))
    header, *features = (line.split("\t") for line in Path("p.gff").read_text().splitlines())
    assert header == ["##gff-version 3"] and len(rows) == 4
    attributes = [dict(pair.split("=") for pair in feature[8].split(";")) for feature in features]
    assert len({each["ID"] for each in attributes}) == 4
    for row, feature, each in zip(rows, features, attributes, strict=True):
        assert [unquote(feature[0]), *feature[3:6]] == [row[name] for name in ("target", "start", "end", "evalue")]
        assert unquote(each["Note"]) == row["description"] == f"{row['model']}; a=b"
    assert Path("p.svg").stat().st_size
    (axes,) = plot.architectures(ht.annotate(LIBRARY, PROTEINS)).axes
    assert [text.get_text() for text in axes.texts] == [row["model"] for row in rows]
    assert [box.get_xy()[:, 0].min() + 0.5 for box in axes.patches] == [int(row["start"]) for row in rows]


def test_refusals_name_their_cause():
    assert "is a FASTA file; expected a table of clans" in refusal("annotate library.hmm p.fa --clans p.fa")
    assert "only one of" in refusal("annotate library.hmm p.fa -E 1 --cut_ga")
    assert "'none' has a domain" in refusal("annotate library.hmm p.fa -o p.tsv --plot p.png --show none")
