"""Annotation, on proteins that are made of known domains."""

import gc
import gzip
import itertools
import math
import weakref
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyhmmer
import pytest

import hmmtail as ht
from hmmtail import plot
from hmmtail.annotation import passes, rounds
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
        gzip.compress(b"\xef\xbb\xbfPF00001.9\tCL0192\r\n\r\nPF00002\t\\N\r\n", mtime=0),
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


def test_a_domain_in_anothers_insert_stays():
    outer = LIBRARY[1].hmm
    np.asarray(outer.transition_probabilities)[20, :5] = 0.49, 0.5, 0.01, 0.03, 0.97  # a long insert after node 20
    found = ht.annotate([ht.load(outer), LIBRARY[2]], [A[:20] + B + A[20:]])
    assert [(domain.model, domain.start, domain.end) for domain in found] == [("a", 1, 80), ("b", 21, 60)]


def hmmers_scores(model):
    """Of each protein, and of its domains."""
    texts = [pyhmmer.easel.TextSequence(name=str(i), sequence=text) for i, (_, text) in enumerate(PROTEINS)]
    tails = (hmm := model.hmm).evalue_parameters  # which HMMER's filters need, and no score depends on
    tails.m_mu = tails.v_mu = tails.f_tau = -5
    tails.m_lambda = tails.v_lambda = tails.f_lambda = 0.7
    (hits,) = pyhmmer.hmmsearch(hmm, [text.digitize(hmm.alphabet) for text in texts], cpus=1)
    return {int(hit.name): (hit.score, [domain.score for domain in hit.domains]) for hit in hits}


@pytest.mark.parametrize("kind", ["full", "domain"])
@pytest.mark.parametrize("step", [-1, 1])
def test_kofams_thresholds_are_on_hmmers_scores(kind, step):
    whole, domains = hmmers_scores(LIBRARY[2])[0]
    bits = (whole if kind == "full" else max(domains)) + step
    Path("ko_list").write_text(f"knum\tthreshold\tscore_type\na\t-\t-\npart\t900\tfull\nb\t{bits}\t{kind}\n")
    with pytest.warns(UserWarning, match="no threshold for a; such a profile gets no rows"):
        assert [domain.model for domain in ht.annotate(LIBRARY, PROTEINS, cutoff="ko_list")] == ["b", "b"] * (step < 0)
    assert len(table(run("annotate library.hmm p.fa --cutoffs ko_list"))) == 2 * (step < 0)
    assert len(table(run("scan library.hmm p.fa --cutoffs ko_list --domains d.tsv"))) == (step < 0)
    assert len(Path("d.tsv").read_text().splitlines()) == 1 + 2 * (step < 0)


def test_a_threshold_on_the_protein_lets_no_chance_domain_in():
    protein = [A + LINKERS[0] + A[5:13] + LINKERS[1]]
    every, sure = (list(ht.annotate(LIBRARY[1], protein, cutoff={"a": bits})) for bits in ((20, -50), 20))
    assert len(every) == 2 and every[1].evalue > 1e-3 and sure == every[:1]
    (weak,) = ht.annotate(LIBRARY[1], [A[:12] + LINKERS[0]], cutoff={"PF00001": 0})
    assert weak.score < 25


def test_profiles_that_a_table_does_not_list():
    for search in ht.annotate, ht.scan:
        with pytest.warns(UserWarning, match="no threshold for part and 1 more, so E <="):
            assert "b" in {each.model for each in search(LIBRARY, PROTEINS, cutoff={"a": 900})}
        with pytest.raises(ht.InputError, match="lists none of the library's profiles"):
            list(search(LIBRARY, PROTEINS, cutoff={"other": 20}))
        for cutoff, cause in ({"a": math.nan}, "cutoff of a"), ({}, "not empty"), (25, "mapping"), ("gaa", "one of"):
            with pytest.raises(ht.InputError, match=cause):
                search(LIBRARY, PROTEINS, cutoff=cutoff)


@pytest.fixture
def genomes():
    """Their paths, and the domains that each gives alone."""
    Path("all").mkdir()
    chosen = {"v": PROTEINS, "w": PROTEINS[1:2], "x": PROTEINS[::-1], "y": PROTEINS[2:], "z": PROTEINS[:1]}
    paths, expected, before = [f"all/{name}.faa" for name in chosen], [], 0
    for path, records in zip(paths, chosen.values(), strict=True):
        Path(path).write_bytes(fasta(records=records))
        expected += [replace(each, index=before + each.index) for each in ht.annotate("library.hmm", path)]
        before += len(records)
    return paths, expected


@pytest.mark.parametrize("residues", [1, 300, 10**6])
def test_each_proteome_gets_the_rows_that_it_gets_alone(genomes, residues, monkeypatch):
    monkeypatch.setattr(rounds, "_ROUND", residues)
    monkeypatch.setattr(rounds, "_SLAB", 350)
    paths, expected = genomes
    assert [domain.source for domain in expected] == [*"vvvvxxxxyzzz"]
    libraries = ht.load_all("library.hmm"), ht.Library("library.hmm"), "library.hmm"
    for library, given in zip(libraries, [paths, "all", map(Path, paths)], strict=True):
        assert list(found := ht.annotate(library, given)) == expected
        assert (found.summary.models, found.summary.targets, found.summary.hits) == (3, 9, 12)


def test_counts_are_of_proteins(genomes):
    rows = table(run("annotate library.hmm all --counts -"))
    assert [" ".join(row.values()) for row in rows] == ["v 2 1", "w 0 0", "x 2 1", "y 1 0", "z 1 1"]
    assert list(rows[0]) == ["source", "a", "b"]
    for read in 0, 1, None:
        found = ht.annotate("library.hmm", "all")
        list(itertools.islice(found, read))
        assert found.counts().reset_index().astype(str).to_dict("records") == rows
    assert ht.annotate("library.hmm", "all", 1e-300).counts().shape == (5, 0)
    (axes,) = plot.architectures(genomes[1][3:5]).axes
    assert [text.get_text() for text in axes.get_yticklabels()] == ["v: z;1", "x: z;1"]
    assert "would lose what it holds" in refusal("annotate library.hmm all --counts all/v.faa")


def test_a_run_resumes_after_a_failure(genomes, monkeypatch):
    monkeypatch.setattr(rounds, "_ROUND", 300)
    paths, expected = genomes
    whole, searched, by_target = Path(paths[3]).read_bytes(), [], passes.by_target
    monkeypatch.setattr(passes, "by_target", lambda *given: searched.append(len(given[2])) or by_target(*given))

    def proteins_searched(library="library.hmm", **how):
        searched.clear()
        return list(ht.annotate(library, paths, resume="done", **how)) == expected, sum(searched)

    Path(paths[3]).write_bytes(gzip.compress(whole)[:-12])
    with pytest.raises(ht.InputError, match=r"y\.faa: the compressed file is cut short"):
        proteins_searched()
    Path(paths[3]).write_bytes(whole)
    assert proteins_searched() == (True, 5)  # v and w were a round
    assert proteins_searched() == (True, 0)
    for path in Path("done").iterdir():
        path.write_bytes(b"")
    assert proteins_searched() == (True, 9)
    for other in {"evalue": 1e-200}, {"library": LIBRARY[:2]}, {"clans": {"a": "CL1"}}, {"null": "background"}:
        assert proteins_searched(**other) == (False, 9)
    Path(paths[3]).write_bytes(whole.replace(b"z;1", b"z;2"))
    assert proteins_searched() == (False, 1)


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
