"""What the engine samples by itself: bare hits for the near tail, and saddlepoints for the far one."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import logsumexp

import hmmtail as ht
from hmmtail import _core
from hmmtail.calibration.build import Builder
from hmmtail.demo import random_profile
from hmmtail.engine import engine
from hmmtail.models.base import Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.profile.profile import ENTRY, Profile
from support.data import RRE_FAMILIES, read_hmm
from support.gappy import AMINO, gappy_hmm
from support.models import random_hmm, random_text


def normalizers_of(model, length):
    """Columns of t, the tilt of transitions, what each way out of a flank gains, log Z, and the residues in hits."""
    return np.array(ht.calibrate(model)._plan.tails.normalizers(length, engine(1))).T


def exact_log_z(model, t, transition, leaving, length):
    weights = model.hit_proposals(model.scoring(None)).weights.tilted(Tilt(transition, t))
    weights.transitions[:, ENTRY] += leaving
    return _core.Plan7(*weights).average(model.background.probabilities, np.array([length]), engine(1))[0] + leaving


@pytest.mark.parametrize(("mode", "multihit"), list(itertools.product(["local", "glocal"], [True, False])))
@pytest.mark.parametrize("salted", [False, True])
def test_normalizers_are_those_of_the_plain_recurrence(mode, multihit, salted, isa):
    """Up to 80 residues nothing is binned. Below t = 0.7 they leave out further hits on purpose."""
    hmm = random_hmm(np.random.default_rng(3), 45, gaps=0.2, zeros=0.05) if salted else read_hmm(RRE_FAMILIES)
    model = Profile(hmm, mode=mode, multihit=multihit)
    for length in 9, 70:
        ts, *others, found, _ = normalizers_of(model, length)
        expected = np.array([exact_log_z(model, *tilt, length) for tilt in zip(ts, *others, strict=True)])
        np.testing.assert_allclose(found[ts >= 0.7], expected[ts >= 0.7], atol=0.01, rtol=1e-6)


@pytest.mark.parametrize("mode", ["local", "glocal"])
@pytest.mark.parametrize(("nodes", "length"), [(30, 300), (30, 20_000), (700, 150), (700, 1000)])
def test_binned_normalizers_keep_their_range_and_their_accuracy(mode, nodes, length):
    """An error in log Z is one in -ln p, which is t - 1 nats or more for each residue in a hit."""
    model = Profile(random_profile(nodes).hmm, mode=mode)
    for t, transition, leaving, found, in_hits in normalizers_of(model, length)[:, 5::3].T:
        assert found == pytest.approx(
            exact_log_z(model, t, transition, leaving, length), abs=0.2 + 0.015 * (t - 1) * in_hits
        )


@pytest.mark.parametrize("mode", ["local", "glocal"])
def test_the_cumulant_function_is_that_of_every_sequence(mode, monkeypatch):
    monkeypatch.setattr("hmmtail.calibration.plan._FAINT_HIT", 0)  # only so faint a model can be enumerated
    model, length = Profile(random_hmm(np.random.default_rng(0), 12, molecule="dna", gaps=0.1), mode=mode), 8
    every = np.array(list(itertools.product(range(4), repeat=length)), np.uint8)
    weights = model.evaluate(Batch.of_rows(every), model.scoring(None).reduction, Tilt(), 1)
    ts, _, _, found, errors = np.array(ht.calibrate(model)._plan.tails.cumulants(length, engine(1))).T
    expected = logsumexp(ts[:, None] * weights, axis=1) - length * np.log(4)
    assert (abs(found - expected) < 3 * errors + 0.05).all()


@pytest.mark.parametrize(("length", "count"), [(33, 100_000), (150, 40_000), (2500, 5000)])
def test_bare_hits_give_the_tail_that_noise_has(length, count, cache, monkeypatch):
    monkeypatch.setattr(Builder, "extend", None)  # so that no pool of whole sequences serves
    model, rates = Profile(read_hmm(RRE_FAMILIES)), np.array([0.7, 0.3, 0.05, 200 / count])
    scores = model.score_batch(model.background.draw(count, length, 0, 2), model.scoring(None), 2)
    found, errors = ht.calibrate(model).log10_p(np.quantile(scores, 1 - rates), length)
    assert (errors < 0.12).all()
    assert (abs(found - np.log10(rates)) < 0.05 + 2.5 * np.hypot(errors, 0.43 / np.sqrt(rates * count))).all()


@pytest.mark.parametrize(("mode", "length"), [("local", 64), ("local", 100), ("local", 300), ("glocal", 150)])
def test_scattered_gaps_do_not_make_a_p_value_too_small(mode, length):
    model = Profile(gappy_hmm(), mode=mode)
    found, direct = ht.calibrate(model).look_up(90, length), ht.false_positive_rate(model, 90, length, rel_error=0.3)
    assert found.converged and found.error < 1.2
    assert found.log10_p == pytest.approx(direct.log10, abs=3 * np.hypot(found.error, 0.13))


@pytest.mark.parametrize(("length", "log10_rate"), [(250, -170), (310, -215), (130, -60), (30, -22)])
def test_glocal_hits_that_barely_fit_have_honest_errors(length, log10_rate):
    """Two hits, three that must delete nodes, one with room, and one that deletes most of the model."""
    model = Profile(random_profile(120).hmm, mode="glocal")
    calibration = ht.calibrate(model)
    score = calibration.threshold(length=length, log10_rate=log10_rate)
    found = calibration.look_up(score, length)
    direct = ht.false_positive_rate(model, score, length, rel_error=0.3)
    assert found.converged and found.error < 0.2 + 0.03 * -log10_rate
    assert found.log10_p == pytest.approx(direct.log10, abs=2.5 * np.hypot(found.error, 0.13))


@pytest.mark.parametrize(("size", "length"), [(700, 700), (700, 4000), (1500, 1500)])
def test_a_long_query_has_the_far_tail_that_blast_states(size, length):
    """BLAST's constants for BLOSUM62 with gaps of 11 + k. A hit of score s has about 1.9 s - 30 residues."""
    noise = ht.Alignment("BLOSUM62").background.frequencies
    model = ht.Alignment("BLOSUM62", query="".join(np.random.default_rng(size).choice(list(AMINO), size, p=noise)))
    scores = np.array([105, 130, 170])
    hit = 1.9 * scores - 30
    expected = np.log10(0.041 * (size - hit) * (length - hit)) - 0.267 * scores / np.log(10)
    found = ht.calibrate(model).look_up(scores, length)
    assert found.converged.all() and (found.log10_p > expected - 0.7).all()
    assert (found.log10_p < expected + 0.7 + 2 * found.error).all()


def test_a_query_whose_saddlepoints_start_far_out_has_its_near_tail_instead():
    """Its many serines let a chance hit grow long at a low tilt."""
    text = random_text(np.random.default_rng(0), "".join(AMINO) + "S" * 10, 800)
    model, length = ht.Alignment("BLOSUM62", query=text), 1500
    calibration = ht.calibrate(model)
    score = np.ceil(calibration.threshold(1e-7, length))
    found, direct = calibration.look_up(score, length), ht.false_positive_rate(model, score, length, samples=3000)
    assert found.converged and found.error < 0.5
    assert found.log10_p == pytest.approx(direct.log10, abs=3 * np.hypot(found.error, 0.2))


@pytest.mark.parametrize("size", [600, 900, 1200, 1600])
@pytest.mark.parametrize("doubled", ["", "AGP"])
def test_the_p_value_of_a_long_query_has_no_plateau(size, doubled):
    """By BLAST's constants it falls by 2.3 orders in 20 points."""
    noise = ht.Alignment("BLOSUM62").background.frequencies * [1 + (each in doubled) for each in AMINO]
    text = "".join(np.random.default_rng(size).choice(list(AMINO), size, p=noise / noise.sum()))
    model = ht.Alignment("BLOSUM62", query=text)
    log10_p, _ = ht.calibrate(model).log10_p(np.arange(70, 170), np.array([[500], [1000], [3000]]))
    assert (log10_p[:, :-20] - log10_p[:, 20:]).min() > 0.8


@pytest.mark.parametrize("length", [30_000, 10**6, 10**8])
def test_a_vast_target_has_about_the_tail_of_a_long_one(length):
    """Each hit costs as much more as it has more places, so once all have room, the length hardly matters."""
    calibration, scores = ht.calibrate(random_profile(300)), [10, 60, 400, 1000]
    found = calibration.look_up(scores, length)
    assert found.converged.all()
    np.testing.assert_allclose(found.log10_p, calibration.log10_p(scores, 10_000)[0], rtol=0.04)


@pytest.mark.parametrize("size", [20, 100, 600])
@pytest.mark.parametrize("what", ["glocal", "max", "query"])
def test_a_sequence_against_itself_is_about_as_rare_as_that_sequence(what, size):
    """It has the top score, or nearly so. No p-value there may lie below its own probability."""
    text = random_text(np.random.default_rng(size), "".join(AMINO), size)
    if what == "query":
        model, kind = ht.Alignment("BLOSUM62", query=text), "max"
    else:
        own = next(iter(ht.iterate(text, [text], rounds=1))).profile
        model, kind = Profile(own.hmm, mode="local" if what == "max" else what), "max" if what == "max" else None
    least = np.log10(model.background.frequencies[model.encode(text)[0].values]).sum()
    found = ht.calibrate(model, kind=kind).look_up(model.score(text, kind=kind), size)
    assert found.converged and least - 2 * found.error < found.log10_p < 0.94 * least


@pytest.mark.parametrize(("mode", "kind"), [("local", "forward"), ("glocal", "forward"), ("local", "max")])
def test_far_p_values_never_rise_and_ignore_what_else_was_asked(mode, kind, cache, monkeypatch):
    hmm = random_profile(110).hmm if mode == "glocal" else read_hmm(RRE_FAMILIES)  # large enough for a deep part
    model, scores = Profile(hmm, mode=mode), np.linspace(15, 700, 1500)
    lengths = np.array([[45], [100], [777]])
    together, _ = ht.calibrate(model, kind=kind).log10_p(scores, lengths)
    assert (together[:, 1:] <= together[:, :-1]).all()
    for run, (row, column) in enumerate([(2, 1400), (1, 200), (0, 30), (2, 10)]):
        monkeypatch.setenv("HMMTAIL_CACHE", str(cache / str(run)))
        alone, _ = ht.calibrate(model, kind=kind).log10_p(scores[column], lengths[row, 0], threads=1)
        assert alone == pytest.approx(together[row, column], abs=1e-5)  # curves are rounded to six places


def test_a_profile_needs_none_of_the_general_samplers(cache):
    program = """
import sys
from hmmtail.calibration.calibration import calibrate
from hmmtail.demo import demo_profile
calibrate(demo_profile()).look_up([-3, 20, 150], 300)
print(*(name for name in sys.modules if name.endswith(("calibration.build", "sampling.tuning", "rates.tails"))))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"
