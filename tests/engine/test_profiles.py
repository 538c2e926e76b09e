"""Plan7: against HMMER's published scores, against the general graph, and on each instruction set."""

import itertools
import platform

import numpy as np
import pyhmmer
import pytest

import hmmtail as ht
from hmmtail import _core
from hmmtail._core import Reduction
from hmmtail.engine import INSTRUCTION_SETS, engine
from hmmtail.models.base import Tilt
from hmmtail.models.profile.profile import Profile
from support import data
from support.models import random_hmm, random_text

WIRINGS = [("local", True), ("local", False), ("glocal", True), ("glocal", False), ("global", False)]


def by_graph(model, codes, reduction, tilt):
    graph, batch = model.graph(len(codes)), model.encode(codes)[0]
    weights, emissions = tilt.transition * graph.scores, model.emission_weights(tilt)
    return _core.score_graph(graph, weights, emissions, reduction, batch, engine(1))[0]


@pytest.mark.parametrize(("mode", "multihit"), WIRINGS)
@pytest.mark.parametrize("zeros", [0, 0.15])
def test_a_profile_scores_as_its_graph(mode, multihit, zeros, isa):
    rng = np.random.default_rng(5)
    for nodes in (1, 2, 7, 45):
        model = Profile(random_hmm(rng, nodes, zeros=zeros, sharpness=2), mode=mode, multihit=multihit)
        rows = [rng.integers(20, size=length) for length in (1, 2, 3, 17, 64, 65, 140)]
        for tilt in (Tilt(1, 1), Tilt(0.6, 1.3), Tilt(6, 6), Tilt(1, -0.5)):
            for reduction in Reduction.__members__.values():
                found = model.evaluate(model.encode(rows)[0], reduction, tilt, 1)
                expected = [by_graph(model, codes, reduction, tilt) for codes in rows]
                np.testing.assert_allclose(found, expected, rtol=1e-7, atol=5e-5)  # within the tolerance for ties


def core_paths(hmm, codes, node=0, state="M", matched=False):
    """The odds of all paths through the whole model from this state, by the file's own probabilities.

    As in HMMER, inserts score 0, a hit needs a match, and the insert state before node 1 gives its share to that node.
    """
    if node == hmm.M:
        return float(matched and not len(codes))
    mm, mi, md, im, ii, dm, dd = np.asarray(hmm.transition_probabilities, float)[node]
    to_m, to_i, to_d = {"M": (mm, mi, md) if node else (1 - md, 0, md), "I": (im, ii, 0), "D": (dm, 0, dd)}[state]
    total = to_d and to_d * core_paths(hmm, codes, node + 1, "D", matched)
    if len(codes):
        background = pyhmmer.plan7.Background(hmm.alphabet).residue_frequencies[codes[0]]
        odds = hmm.match_emissions[node + 1][codes[0]] / background
        total += to_m * odds * core_paths(hmm, codes[1:], node + 1, "M", True)
        total += to_i and to_i * core_paths(hmm, codes[1:], node, "I", matched)
    return total


@pytest.mark.parametrize("nodes", [1, 2, 5])
def test_glocal_and_global_scores_match_paths_through_the_files_probabilities(nodes):
    rng = np.random.default_rng(nodes)
    hmm = random_hmm(rng, nodes, gaps=0.5)
    for length in 1, 3, 5:
        codes = rng.integers(20, size=length).tolist()
        null = (length / (length + 1)) ** length / (length + 1)
        loop, leave = length / (length + 2), 2 / (length + 2)
        anywhere = sum(
            core_paths(hmm, codes[start:end]) * loop ** (length - end + start) * leave**2
            for start, end in itertools.combinations(range(length + 1), 2)
        )
        for mode, odds in ("global", core_paths(hmm, codes)), ("glocal", anywhere):
            found = Profile(hmm, mode=mode, multihit=False).score(codes)
            assert found == pytest.approx(np.log2(odds / null) if odds else -np.inf, abs=1e-4)


def test_local_scores_match_hmmer(isa):
    hmm, proteins = data.read_hmm(data.DEHYDROGENASE), list(data.read_fasta(data.PROTEOME).values())[:60]
    targets = [
        pyhmmer.easel.TextSequence(name=str(i), sequence=text.rstrip("*")).digitize(hmm.alphabet)
        for i, text in enumerate(proteins)
    ]
    unfiltered = {"F1": 1, "F2": 1, "F3": 1, "bias_filter": False, "null2": False, "E": 1e9}
    (hits,) = pyhmmer.hmmsearch([hmm], targets, cpus=1, **unfiltered)
    assert len(hits) > 30
    ours = ht.load(hmm).score(proteins)
    np.testing.assert_allclose([ours[int(hit.name)] for hit in hits], [hit.pre_score for hit in hits], atol=0.01)


@pytest.mark.parametrize(("mode", "multihit"), WIRINGS)
def test_awkward_targets_keep_their_range(mode, multihit, isa, monkeypatch):
    """Repeats of a strong hit, targets far shorter than the model, and stops."""
    model = ht.load(data.THIOESTERASE, mode=mode, multihit=multihit)
    consensus, rng = model.hmm.consensus.upper(), np.random.default_rng(0)
    noise = random_text(rng, model.alphabet, 900)
    texts = ["", "W", "MKVLA", consensus, consensus * 4, noise + consensus + noise + consensus, "X" * 300, "AC*" * 90]
    for kind, temperature in ("forward", 1), ("max", 1), ("free", 0.1):
        found = model.score(texts, kind=kind, temperature=temperature)
        with monkeypatch.context() as patch:
            patch.setenv("HMMTAIL_ISA", "reference")
            np.testing.assert_allclose(found, model.score(texts, kind=kind, temperature=temperature), 1e-7, 5e-5)


@pytest.mark.parametrize(("mode", "multihit"), WIRINGS)
def test_vector_z_matches_the_sampler(mode, multihit, isa):
    rng = np.random.default_rng(1)
    model, lengths = Profile(random_hmm(rng, 30), mode=mode, multihit=multihit), rng.integers(1, 200, 19)
    background = model.check_background(rng.dirichlet(np.ones(20)))
    for tilt in Tilt(0.8, 1.1), Tilt(9, 9):
        expected = [model.sampler(tilt, int(n), background).log_z for n in lengths]
        np.testing.assert_allclose(model.log_normalizers(tilt, lengths, background, 2), expected, 1e-6, 1e-4)


@pytest.mark.parametrize("nodes", [1, 3, 16, 17, 33, 130, 700])
@pytest.mark.parametrize("gaps", [0.02, 0.6])
def test_few_sequences_score_as_the_reference(nodes, gaps, isa, monkeypatch):
    """They take the striped kernel. With many gaps, delete chains cross its lanes."""
    rng = np.random.default_rng(nodes)
    model = Profile(random_hmm(rng, nodes, sharpness=2, gaps=gaps))
    consensus = model.emission_scores[:-1, :20].argmax(axis=1)
    bridged = np.append(consensus[: nodes // 6], consensus[-nodes // 6 :])
    rows = [rng.integers(20, size=90), np.tile(consensus[:60], 4), bridged, consensus[:0], rng.integers(20, size=1)]
    alone, together = [model.score([codes])[0] for codes in rows], model.score(rows)
    monkeypatch.setenv("HMMTAIL_ISA", "reference")
    np.testing.assert_allclose([alone, together], [model.score(rows)] * 2, 1e-7, 5e-5)


@pytest.mark.parametrize(("mode", "kind"), [("local", "forward"), ("local", "max"), ("glocal", "forward")])
@pytest.mark.parametrize("vectors", list(INSTRUCTION_SETS)[1:])
def test_the_kernels_in_floats_serve_ordinary_input(mode, kind, vectors, monkeypatch):
    """A build that always fell back on doubles would give the right scores, several times more slowly."""
    if (mode, vectors, platform.machine()) == ("glocal", "baseline", "x86_64"):
        pytest.skip("glocal mode in floats needs a fused multiply-add")
    monkeypatch.setenv("HMMTAIL_ISA", vectors)
    model, proteins = ht.load(data.THIOESTERASE, mode=mode), list(data.read_fasta(data.PROTEOME).values())[:200]
    before = np.array(_core.fallback_counts())
    model.score(proteins, kind=kind)
    tried, lost = _core.fallback_counts() - before
    assert tried == len(proteins) and lost <= 0.2 * tried * (mode == "glocal")
