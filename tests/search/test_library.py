"""A library of different real profiles: against hmmsearch, the general stages, and every way of giving it."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyhmmer
import pytest

import hmmtail as ht
from hmmtail.demo import random_profile
from hmmtail.io import hmmer as reader
from hmmtail.models.base import Tilt
from hmmtail.search import by_target, database, run
from hmmtail.search.stages import GeneralStages, Targets
from support import data
from support.stages import search_of


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    (path := tmp_path_factory.mktemp("library") / "real.hmm").write_bytes(data.real_library())
    return path


@pytest.fixture(scope="module")
def annotations(path):
    return list(ht.annotate(path, data.PROTEOME, threads=1))


def hmmsearch(path, **options):
    hmms = [model.hmm for model in ht.load_all(path)]
    texts = data.read_fasta(data.PROTEOME).items()
    targets = [pyhmmer.easel.TextSequence(name=name, sequence=text.rstrip("*")) for name, text in texts]
    return pyhmmer.hmmsearch(hmms, [each.digitize(hmms[0].alphabet) for each in targets], cpus=1, **options)


@pytest.mark.parametrize("fast", [False, True])
def test_each_profile_finds_hmmsearchs_strong_domains(path, fast):
    ours = {(hit.model, hit.target): hit for hit in ht.scan(path, data.PROTEOME, 0.1, fast=fast)}
    strong = [(hits.query.name, hit) for hits in hmmsearch(path, E=1e-4) for hit in hits]
    assert len({model for model, _ in strong}) >= 3 and len(strong) >= 10
    for model, hit in strong:
        found, best = ours[model, hit.name], hit.best_domain.alignment
        assert found.hmmer_score == pytest.approx(hit.score, abs=0.01)  # HMMER sums in floats
        assert (found.start, found.end) == (best.target_from, best.target_to)


def test_the_filter_changes_no_annotation_here(path, annotations):
    exact = list(ht.annotate(path, data.PROTEOME, fast=False))
    assert len({each.model for each in exact}) >= 3
    assert [(each.target, each.model, each.start) for each in exact] == [
        (each.target, each.model, each.start) for each in annotations
    ]


@pytest.mark.parametrize(
    ("mode", "statistics"),
    [("local", {}), ("glocal", {"kind": "max"}), ("local", {"kind": "free", "temperature": 0.8, "null": "background"})],
)
def test_the_engines_stages_select_what_the_general_ones_do(path, mode, statistics, isa):
    models = list(ht.load_all(path, mode=mode))[8:11]
    texts = [text[:150] for text in data.read_fasta(data.PROTEOME).values()][:60]
    search, targets = search_of(models, **statistics), Targets(models[0].encode(texts)[0], models[0].alphabet)
    lowest = np.array(
        [[np.quantile(model.score_batch(targets.batch, search.scoring, 1), 0.8) + 1e-3] for model in models]
    )
    rows = search.stages(0).select(targets, lowest)
    for number in range(len(models)):
        own, general = rows[rows["model"] == number], GeneralStages(search.significance(number, 0), False)
        expected = general.select(targets, lowest[number])
        assert own["piece"].tolist() == expected["piece"].tolist() != []
        for name in "score", "bias":
            np.testing.assert_allclose(own[name], expected[name], atol=1e-4)  # floats, with other neighbours


def test_threads_blocks_and_spooling_change_no_annotation(path, annotations, monkeypatch):
    assert list(ht.annotate(path, data.PROTEOME, threads=5)) == annotations
    monkeypatch.setattr(run, "_TASK_CELLS", 1)
    monkeypatch.setattr(run, "_FEWEST_NODES", 100)
    monkeypatch.setattr(by_target, "_HELD", 0)
    monkeypatch.setattr(by_target, "_SECTION", 300)
    assert list(ht.annotate(path, data.PROTEOME, threads=3)) == annotations
    monkeypatch.setattr(database, "_SLAB", 150_000)  # more slabs than stay in memory
    for found, expected in zip(ht.annotate(path, data.PROTEOME, threads=2), annotations, strict=True):
        assert (found.target, found.model, found.start, found.index) == (
            expected.target,
            expected.model,
            expected.start,
            expected.index,
        )


def test_threads_can_share_a_library_and_a_database(path, annotations):
    library, proteins = ht.Library(path), ht.Database(data.PROTEOME)
    assert (len(library), len(proteins)) == (14, 2100)
    annotations = [replace(each, source="") for each in annotations]  # a Database is no file
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda n: list(ht.annotate(library, proteins, threads=n)), (1, 2, 2))) == [annotations] * 3
    assert list(ht.annotate(*pickle.loads(pickle.dumps((library, proteins))))) == annotations


def test_a_protein_alone_gets_its_annotation_in_the_proteome(path, annotations):
    library, texts = ht.Library(path), data.read_fasta(data.PROTEOME)
    for name in {each.target for each in annotations}:
        expected = [(each.model, each.start, each.log10_evalue) for each in annotations if each.target == name]
        found = [(each.model, each.start, each.log10_evalue) for each in ht.annotate(library, [texts[name]])]
        assert found == [(model, start, pytest.approx(evalue, abs=1e-4)) for model, start, evalue in expected]


def test_a_library_and_a_database_go_wherever_a_path_does(path):
    library, model = ht.Library(path), ht.load(data.DEHYDROGENASE)
    assert ht.load(library, name=model.name).fingerprint == model.fingerprint
    assert {each.mode for each in ht.Library(path, mode="glocal")} == {"glocal"}
    texts = dict(list(data.read_fasta(data.PROTEOME).items())[:3])
    assert ht.align(model, ht.Database(texts)).rows == ht.align(model, texts).rows
    ambiguous = ["GATTACA"]  # which is guessed to be DNA
    assert list(ht.scan(model, ht.Database(ambiguous), all_targets=True)) == list(
        ht.scan(model, ambiguous, all_targets=True)
    )
    with pytest.raises(ht.InputError, match="holds DNA or RNA"):
        list(ht.scan(model, ht.Database(data.GENES)))


@pytest.fixture
def pressed(tmp_path):
    text = data.RRE_FAMILIES.read_text()
    (path := tmp_path / "m.hmm").write_text(text)
    with pyhmmer.plan7.HMMFile(path) as file:
        pyhmmer.hmmer.hmmpress(list(file), path)
    return path, text


def read(path):
    """Each profile, and whether it came from the pressed file."""
    return [(m.name, m.fingerprint, m.cutoffs, not m.record.source.startswith(b"HMMER")) for m in ht.load_all(path)]


def test_a_pressed_file_stands_in_for_its_text(pressed, monkeypatch):
    monkeypatch.setattr(reader, "_READ", 1000)  # less than a record
    assert read(pressed[0]) == [(*each[:3], True) for each in read(data.RRE_FAMILIES)]


@pytest.mark.parametrize(
    ("change", "same"),
    [
        (lambda text: text + data.THIOESTERASE.read_text(), 10),
        (lambda text: "//\n".join(text.split("//\n")[:4]) + "//\n", 4),
        (lambda text: "//\n".join(np.delete(text.split("//\n"), 2)), 2),
        (lambda text: text.replace("STATS LOCAL MSV", "GA    25.00 25.00\nSTATS LOCAL MSV", 1), 0),
    ],
    ids=["longer", "shorter", "one removed", "another cut-off"],
)
def test_a_stale_pressed_file_is_not_used_even_if_a_copy_made_it_newer(pressed, change, same, tmp_path):
    path, text = pressed
    path.write_text(change(text))
    os.utime(path, (0, 0))
    (tmp_path / "alone").write_text(change(text))
    assert read(path) == [(*each[:3], number < same) for number, each in enumerate(read(tmp_path / "alone"))]


def test_an_older_or_damaged_pressed_file_is_not_used(pressed):
    path, expected = pressed[0], read(data.RRE_FAMILIES)
    binary = path.with_suffix(".hmm.h3m")
    os.utime(binary, (0, 0))
    assert read(path) == expected
    binary.write_bytes(binary.read_bytes()[:50_000] + bytes(100))
    assert [each[:3] for each in read(path)] == [each[:3] for each in expected]


def test_annotate_and_iterate_lose_no_glocal_hit_to_the_filter():
    """These members are so far from the profile that most have no good ungapped stretch."""
    model = ht.load(random_profile(300).hmm, mode="glocal")
    drawn = ht.load(model.hmm, mode="global").sampler(Tilt(1, 0.32), 300, model.background).draw(60, 0, 1)
    texts = [model.alphabet.decode(codes) for codes in drawn]
    filtered, exact = ({hit.target for hit in ht.scan(model, texts, 1e-3, fast=fast)} for fast in (True, False))
    assert filtered < exact == {hit.target for hit in next(ht.iterate(model, texts, rounds=1)).hits}
    assert list(found := ht.annotate(model, texts)) == list(ht.annotate(model, texts, fast=False)) != []
    assert not found.summary.filtered
