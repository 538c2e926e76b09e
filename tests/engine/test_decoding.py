"""Posterior decoding: against every path of a small profile, against HMMER, and where floats lack the range."""

from collections import defaultdict

import numpy as np
import pyhmmer
import pytest
from scipy.special import logsumexp

import hmmtail as ht
from hmmtail import _core
from hmmtail.engine import engine
from hmmtail.models.profile.decoding import align_paths, decoder
from hmmtail.models.profile.profile import DD, DM, ENTRY, II, IM, MD, MI, MM, Profile
from support import data
from support.models import random_hmm, random_text
from support.stages import located

WIRINGS = [("local", True), ("local", False), ("glocal", True), ("glocal", False), ("global", False)]


def single_hit_paths(model, codes):
    """{each residue's state: log weight}, by walking the profile."""
    t, e, length, paths = model.transition_scores, model.emission_scores, len(codes), defaultdict(lambda: -np.inf)
    loop, leave = (-np.inf, 0) if model.mode == "global" else (np.log(length / (length + 2)), np.log(2 / (length + 2)))

    def enter(state, k, states, weight):
        if weight == -np.inf or (state != "D" and len(states) == length):
            return
        if state != "D":
            weight += e[k, codes[len(states)]] if state == "M" else 0
            states += (k + 1 if state == "M" else -k - 1,)
        if state != "I" and (model.mode == "local" or k == model.nodes - 1):
            rest = length - len(states)
            whole = states + (0,) * rest
            paths[whole] = np.logaddexp(paths[whole], weight + leave + (rest and rest * loop))
        moves = {"M": (MM, MI, MD), "I": (IM, II, None), "D": (DM, None, DD)}[state]
        for following, move in zip("MID", moves, strict=True):
            if move is not None:
                enter(following, k + (following != "I"), states, weight + t[k, move])

    for start, k in np.ndindex(length, model.nodes):
        enter("M", k, (0,) * start, leave + (start and start * loop) + t[k, ENTRY])
    return {states: weight for states, weight in paths.items() if weight > -np.inf}


def digital(name, text, hmm):
    return pyhmmer.easel.TextSequence(name=name, sequence=text).digitize(hmm.alphabet)


def labelled(states):
    """With N told from C."""
    first = np.flatnonzero(states)[0]
    return [(i, "N" if i < first else int(state)) for i, state in enumerate(states)]


@pytest.mark.parametrize("mode", ["local", "glocal", "global"])
@pytest.mark.parametrize("zeros", [0, 0.2])
def test_alignments_match_enumeration(mode, zeros, isa):
    rng = np.random.default_rng(2)
    for nodes, length in [(1, 1), (1, 3), (2, 4), (4, 5), (5, 4), (19, 2)]:
        model = Profile(random_hmm(rng, nodes, zeros=zeros, sharpness=2, gaps=0.4), mode=mode)
        codes = rng.integers(20, size=length)
        paths, found = single_hit_paths(model, codes), align_paths(model, model.encode(codes)[0])
        if not paths:
            assert found.forward[0] == -np.inf
            continue
        total, posterior = logsumexp(list(paths.values())), defaultdict(float)
        for states, weight in paths.items():
            for label in labelled(states):
                posterior[label] += np.exp(weight - total)
        best = max(sum(posterior[label] for label in labelled(states)) for states in paths)
        assert found.forward[0] == pytest.approx(total, abs=1e-5)
        assert tuple(found.states[0]) in paths
        np.testing.assert_allclose(found.confidence[0], [posterior[x] for x in labelled(found.states[0])], atol=1e-5)
        assert found.confidence[0].sum() == pytest.approx(best, abs=1e-5) == found.accuracy[0] * length


@pytest.mark.parametrize(("mode", "multihit"), WIRINGS)
def test_forward_equals_backward_and_the_score(mode, multihit, isa):
    """On repeats of a strong hit, a weak copy before a strong one, targets far shorter than the model, and stops."""
    model = ht.load(data.THIOESTERASE, mode=mode, multihit=multihit)
    consensus, noise = model.hmm.consensus.upper(), random_text(np.random.default_rng(0), model.alphabet, 100)
    copies = consensus[:120] + noise + consensus + noise + consensus[120:]
    texts = ["", "W", "MKVLA", consensus, consensus * 3, copies, "X" * 50, "AC*" * 30, "***A"]
    batch = model.encode(texts)[0]
    surveys, _ = decoder(model).survey(batch, engine(2))
    expected = model.score(texts) * np.log(2) + model.offset(batch.lengths)
    np.testing.assert_allclose(surveys["forward"], expected, rtol=1e-6, atol=1e-4)
    np.testing.assert_allclose(surveys["backward"], expected, rtol=1e-6, atol=1e-4)
    if not multihit:
        np.testing.assert_allclose(surveys["expected"], np.isfinite(expected), atol=1e-3)
    found = located(model, texts)
    assert set(found["row"]) == set(np.flatnonzero(np.isfinite(expected)))
    assert np.isfinite(found["hmmer_score"]).all()


def test_floats_give_way_when_a_later_copy_wins(isa):
    model = ht.load(data.THIOESTERASE)
    consensus = model.hmm.consensus.upper()
    before = _core.fallback_counts()[1]
    paths = align_paths(model, model.encode([consensus, consensus[:150] + consensus + consensus[:150]])[0])
    assert (paths.start.tolist(), paths.end.tolist()) == ([0, 150], [243, 393])
    assert _core.fallback_counts()[1] - before == (isa != "reference")


@pytest.mark.parametrize("mode", ["local", "glocal"])
def test_blocks_of_rows_change_no_alignment_and_split_repeats(mode):
    model = ht.load(data.THIOESTERASE, mode=mode)
    consensus = model.hmm.consensus.upper()
    # No residue is surely a boundary: the model goes on as the unit starts, or either hit may take the Xs.
    unit = max((consensus[a : consensus.rfind(consensus[a : a + 2])] for a in range(40)), key=len)
    unit = unit if mode == "local" else consensus[30:190] + "X" * 10
    batch = model.encode(["GS" * 40 + consensus[:100] + "W" * 30 + consensus[130:], unit * 4])[0]
    whole = align_paths(model, batch.take([0]))
    blocked = align_paths(model, batch.take([0]), matrix_cells=1)
    (survey,), (starts,) = decoder(model, 1).survey(batch.take([1]), engine(1))
    np.testing.assert_array_equal(blocked.states[0], whole.states[0])
    np.testing.assert_array_equal(blocked.confidence[0], whole.confidence[0])
    assert blocked.null2 == whole.null2
    assert survey["sampled_regions"] == 1
    np.testing.assert_allclose(starts, len(unit) * np.arange(4), atol=10)


def test_domains_and_scores_match_hmmsearch(isa):
    hmm, proteins = data.read_hmm(data.DEHYDROGENASE), data.read_fasta(data.PROTEOME)
    targets = [digital(name, text.rstrip("*"), hmm) for name, text in proteins.items()]
    (hits,) = pyhmmer.hmmsearch([hmm], targets, cpus=1)
    model = ht.load(hmm)
    found = located(model, [proteins[hit.name] for hit in hits], alignments=True)
    theirs = [domain for hit in hits for domain in hit.domains]
    assert found["clustered"].any()
    np.testing.assert_allclose(found["row_score"], [domain.hit.score for domain in theirs], atol=0.005)
    np.testing.assert_allclose(found["row_bias"], [domain.hit.bias for domain in theirs], atol=0.005)
    np.testing.assert_allclose(found["hmmer_score"], [domain.score for domain in theirs], atol=0.005)
    assert (found["envelope_start"] + 1).tolist() == [domain.env_from for domain in theirs]
    for ours, domain in zip(found["alignment"], theirs, strict=True):
        shown = domain.alignment
        assert ours[:3] == (shown.hmm_sequence, shown.identity_sequence, shown.target_sequence)
        assert sum(a != b for a, b in zip(ours[3], shown.posterior_probabilities, strict=True)) <= 1  # by rounding


@pytest.mark.parametrize("has_maxl", [True, False])
def test_nucleotide_scores_match_nhmmer(has_maxl, tmp_path):
    lines = data.BMYD.read_text().splitlines(keepends=True)
    (path := tmp_path / "model.hmm").write_text("".join(x for x in lines if has_maxl or not x.startswith("MAXL")))
    hmm, rng = data.read_hmm(data.BMYD), np.random.default_rng(0)
    biased = "".join("A" if rng.random() < 0.3 else base for base in hmm.consensus.upper()[200:700])
    text = random_text(rng, "ACGT", 300) + biased + random_text(rng, "ACGT", 300)
    model = ht.load(path)
    (hits,) = pyhmmer.nhmmer([hmm], [digital("x", text, hmm)], cpus=1)
    found, best = located(model, [text])[0], hits[0].best_domain
    assert (found["start"] + 1, found["end"]) == (best.alignment.target_from, best.alignment.target_to)
    assert found["row_bias"] > 1
    assert found["row_score"] == pytest.approx(best.score, abs=0.2)  # nhmmer's own window moves the envelope a little
