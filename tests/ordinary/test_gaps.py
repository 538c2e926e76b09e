"""p-values of sequences with missing values, against enumeration, closed forms and counting."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import hmmtail as ht
from hmmtail._core import Reduction
from hmmtail.models.base import Tilt
from hmmtail.models.ordinary.gapped import Gapped
from hmmtail.models.ordinary.gaps import Gaps
from support.hmms import random_model
from support.rounding import alone_or_batched
from support.seam import every_sequence

NAN = np.nan
STICKY = [[0.9, 0.1], [0.2, 0.8]]
ISLANDS = [[0.3, 0.2, 0.2, 0.3], [0.1, 0.4, 0.4, 0.1]]


def check(found, truth):
    """Four stated errors, which are themselves small."""
    truth = np.asarray(truth)
    assert found.converged.all()
    assert (np.abs(found.log10_p - truth) <= 4 * found.log10_p_error + 1e-6).all()
    assert (found.log10_p_error <= 0.08 - 0.05 * truth).all()


@pytest.mark.parametrize("order", [0, 2])
def test_tilted_draws_with_gaps_match_enumeration(order):
    noise = ht.MarkovBackground.fit("abcaabbacabccba", order=order)
    base = random_model(np.random.default_rng(1), ends=True)
    model = ht.HMM(
        base.initial, base.transitions, base.emissions.probabilities, "abc", background=noise, ends=base.ends
    )
    missing, tilt = np.array([1, 0, 0, 0, 1, 1, 0], bool), Tilt(0.7, 1.4)
    every = np.full((81, 7), NAN)
    every[:, ~missing] = every_sequence(3, 4)
    batch = model.encode(every)[0]
    logs = model.evaluate(batch, Reduction.sum, tilt, 1) + noise.log_probability(batch, 1)
    sampler = Gapped(model, Gaps(missing)).sampler(tilt, 7, model.background)
    assert sampler.log_z == pytest.approx(logsumexp(logs))
    drawn = sampler.draw(20_000, 0, 1).values.reshape(-1, 7)
    assert (drawn[:, missing] == 3).all()
    seen = np.bincount(drawn[:, ~missing] @ [27, 9, 3, 1], minlength=81)
    assert stats.chisquare(seen, 20_000 * np.exp(logs - logsumexp(logs))).pvalue > 1e-3


@pytest.mark.parametrize("kind", ["forward", "max"])
def test_unknown_bases_carry_no_evidence(kind):
    """Every way to fill the eight known places is scored. An R counts as an N."""
    model = ht.HMM([0.5, 0.5], STICKY, ISLANDS, "ACGT", background=ISLANDS[0])
    form, codes = "N{}{}NNNNNN{}{}{}NNNNNNN{}{}N{}", every_sequence(4, 8)
    scores = model.score([form.format(*row) for row in np.array(list("ACGT"))[codes]], kind=kind)
    chances, asked = (
        np.array(ISLANDS[0])[codes].prod(axis=1),
        [form.format(*s) for s in ("ATCGATTA", "CGCGATCG", "CGCGCGCA")],
    )
    truth = [np.log10(chances[scores >= own - 1e-4].sum()) for own in model.score(asked, kind=kind)]
    check(ht.pvalues(model, asked, kind=kind), truth)
    check(ht.pvalues(model, [text.replace("N", "R", 3) for text in asked], kind=kind), truth)
    assert ht.pvalues(model, "N" * 30).log10_p == 0


def test_anomalies_of_symbols_with_gaps_match_enumeration():
    model = ht.HMM([0.5, 0.5], STICKY, [[0.9, 0.1], [0.3, 0.7]])
    for length in (14, 30):  # the first is short enough to be enumerated
        every = np.full((2**12, length), NAN)
        every[:, np.linspace(0, length - 1, 12).astype(int)] = every_sequence(2, 12)
        logs = model.log_likelihood(every)
        chosen = np.argsort(logs)[[3, 400, 3500]]
        truth = [logsumexp(logs[logs <= logs[i] + 1e-4]) / np.log(10) for i in chosen]
        check(ht.anomaly_pvalues(model, every[chosen]), truth)


@pytest.mark.parametrize("length", [30, 3000])
def test_a_gaussian_with_gaps_matches_the_chi_square_of_what_is_present(length):
    rng, covariance = np.random.default_rng(2), np.array([[2, 1.2], [1.2, 1]])
    model, missing = ht.HMM([1], [[1]], ht.Gaussian([[0, 0]], [covariance])), rng.random((length, 2)) < [0.1, 0.5]
    sequences = [np.where(missing, NAN, model.sample(length) * (1 + z / np.sqrt(3 * length))) for z in (1, 4, 12)]
    squares = 2 * (model.log_likelihood(0 * sequences[0]) - model.log_likelihood(sequences))
    found = ht.anomaly_pvalues(model, sequences)
    check(found, stats.chi2.logsf(squares, np.count_nonzero(~missing)) / np.log(10))
    assert ht.anomaly_pvalues(model, sequences[1]).log10_p == alone_or_batched(found.log10_p[1])


def test_the_score_of_counts_with_gaps_matches_the_poisson_tail():
    model = ht.HMM([1], [[1]], ht.Poisson([[3, 3]]), background=ht.Poisson([[2, 2]]))
    sequences = [[[count, NAN], [NAN, NAN], [2, 2], [NAN, 2]] for count in (3, 12, 40)]
    check(ht.pvalues(model, sequences), stats.poisson.logsf(np.array([3, 12, 40]) + 5, 8) / np.log(10))


def test_a_models_own_sequences_stay_uniform_whatever_they_lack():
    rng = np.random.default_rng(3)
    model = random_model(rng, "mixture", 2, durations={0: ht.MinimumDuration(3)})
    masks = rng.random((20, 12, 2)) < np.linspace(0.05, 0.8, 20)[:, None, None]
    sequences = np.where(np.tile(masks, (100, 1, 1)), NAN, model.sample(12, count=2000))
    log10_p = ht.anomaly_pvalues(model, sequences).log10_p
    for level in (0.5, 0.1, 0.02):
        assert abs(np.sum(log10_p <= np.log10(level)) - 2000 * level) < 4 * np.sqrt(2000 * level)


def test_a_scan_keeps_a_hit_between_unknown_bases():
    model = ht.HMM([1], [[1]], [ISLANDS[1]], "ACGT", background=ISLANDS[0])
    (hit,) = ht.scan(model, {"padded": "N" * 300 + "CG" * 5 + "N" * 300, "noise": "ATTA" * 9 + "N" * 99}, evalue=1e-3)
    assert (hit.target, hit.log10_p) == ("padded", pytest.approx(10 * np.log10(0.4), abs=0.2))
