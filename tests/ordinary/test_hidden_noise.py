"""One HMM against another: scores by enumerated paths, and rates against every sequence, sums and plain draws."""

import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import hmmtail as ht
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.blend import Blend, Member
from support.hmms import distributions, every_path, random_model
from support.seam import check_estimate, every_sequence

LN10 = np.log(10)
STICKY = [[0.9, 0.1], [0.2, 0.8]]
RATES = [  # each with whether its source is the signal, and whether its tail is the upper
    (ht.false_positive_rate, False, True),
    (ht.true_negative_rate, False, False),
    (ht.true_positive_rate, True, True),
    (ht.false_negative_rate, True, False),
]


def pair(seed, family, other=None):
    rng = np.random.default_rng(seed)
    noise = random_model(rng, other or family, 2, name="usual")
    return random_model(rng, family, 2, background=noise), noise


def exact_tail(scores, logs, upper, log10_level):
    """A threshold near that level, and the log10 of its tail."""
    order = np.argsort(-scores if upper else scores)
    sums = np.logaddexp.accumulate(logs[order])
    threshold = scores[order][max(np.searchsorted(sums, log10_level * LN10), 30)]
    return threshold, logsumexp(logs[(scores >= threshold - 1e-4 - 1e-6 * abs(threshold)) == upper]) / LN10


@pytest.mark.parametrize(
    ("family", "other"),
    [("categorical", None), ("poisson", None), ("full", "mixture"), ("mixture", "lagged"), ("lagged", "diagonal")],
)
def test_the_score_is_the_ratio_of_the_sums_over_paths_and_survives_saving(family, other, tmp_path):
    model, noise = pair(1, family, other)
    sequence = model.sample(5)
    ours, theirs = every_path(model, sequence)[1], logsumexp(every_path(noise, sequence)[1])
    model.save(tmp_path / "m.json")
    for each in (model, ht.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        assert each.score(sequence) == pytest.approx(logsumexp(ours) - theirs)
        assert each.score(sequence, kind="max") == pytest.approx(ours.max() - theirs)
        assert each.fingerprint == model.fingerprint != model.with_background(None).fingerprint


@pytest.mark.parametrize("family", ["categorical", "poisson", "full", "mixture", "lagged"])
def test_a_blend_is_exact_at_its_ends_and_has_the_slopes_of_its_density(family):
    rng = np.random.default_rng(2)
    low, high = random_model(rng, family, 2, durations={0: ht.MinimumDuration(2)}), random_model(rng, family, 2)
    blend = Blend(*(Member(each.dynamics.trellis, each.emissions) for each in (low, high)))
    batch, nothing = low.sample_batch(6, 8, 0)[0], np.zeros(blend.parameters)
    for theta, end in enumerate((low, high)):
        found = blend.proposal(theta, nothing, 6).log_probability(batch, 1)
        np.testing.assert_allclose(found, end.log_likelihood_batch(batch, 1), rtol=1e-9)
    here, step = 0.03 * rng.normal(size=blend.parameters), 1e-6 * rng.normal(size=blend.parameters)
    near, far = (blend.proposal(0.4, nudges, 6) for nudges in (here, here + step))
    change = far.log_probability(batch, 1) - near.log_probability(batch, 1) - blend.slopes(near, batch, 1) @ step
    assert np.ptp(change) < 1e-8  # of the second order


@pytest.mark.parametrize(("kind", "elsewhere"), [("forward", False), ("max", False), ("forward", True)])
def test_four_rates_of_symbols_match_every_sequence(kind, elsewhere):
    """3^11 sequences are too many for the estimator to list them too."""
    (model, noise), every = pair(3, "categorical"), Batch.of_rows(every_sequence(3, 11).astype(np.uint8))
    noise, signal = pair(4, "categorical") if elsewhere else (noise, model)
    given = {"background": noise, "foreground": signal} if elsewhere else {}
    scores = model.score_batch(every, model.scoring(kind), 1)
    for rate, of_signal, upper in RATES:
        threshold, truth = exact_tail(
            scores, (signal if of_signal else noise).log_likelihood_batch(every, 1), upper, -4
        )
        check_estimate(rate(model, threshold, 11, kind=kind, threads=1, **given), truth)


def test_far_tails_match_the_poisson_distribution_where_the_states_are_alike():
    noise = ht.HMM([0.5, 0.5], STICKY, ht.Poisson([2, 2]))
    model = ht.HMM([0.3, 0.7], np.full((2, 2), 0.5), ht.Poisson([3, 3]), background=noise)
    for rate, of_signal, upper in RATES:
        source = stats.poisson(180 if of_signal else 120)
        cut = source.mean() + (140.5 if upper else -90.5)
        truth = (source.logsf(cut) if upper else source.logcdf(cut)) / LN10
        check_estimate(rate(model, cut * np.log(1.5) - 60, 60, threads=1), truth)


@pytest.mark.parametrize(("family", "other"), [("diagonal", "mixture"), ("lagged", None)])
def test_rates_thresholds_and_p_values_match_the_signals_own_draws(family, other):
    """Those have the weight exp(-score) exactly. 20,000 give the rate at their median score within 10%."""
    model, _ = pair(5, family, other)
    sequences = model.sample(16, count=20_000)
    scores = model.score(sequences)
    middle = int(np.argsort(scores)[10_000])
    truth = (logsumexp(-scores[scores >= scores[middle]]) - np.log(len(scores))) / LN10
    assert truth < -4
    assert ht.false_positive_rate(model, scores[middle], 16).log10 == pytest.approx(truth, abs=0.2)
    assert ht.threshold(model, None, 16, log10_rate=truth).score == pytest.approx(scores[middle], abs=0.5)
    assert ht.pvalues(model, sequences[middle]).log10_p == pytest.approx(truth, abs=0.2, rel=0.02)


def test_the_noises_own_sequences_have_uniform_p_values_between_sampled_lengths():
    model, noise = pair(8, "poisson")
    log10_p = ht.pvalues(model, noise.sample(35, count=20_000)).log10_p
    for level in (0.3, 0.01):  # 7% from these draws, and 5% from the calibration's
        assert np.mean(log10_p <= np.log10(level)) == pytest.approx(level, rel=0.25)


def test_a_p_value_with_gaps_matches_every_filling():
    model, noise = pair(6, "categorical")
    every = np.full((3**9, 12), np.nan)
    every[:, [0, 1, 2, 4, 5, 8, 9, 10, 11]] = every_sequence(3, 9)
    rows = Batch.of_rows(np.nan_to_num(every, nan=model.alphabet.missing).astype(np.uint8))
    scores = model.score_batch(rows, model.scoring(None), 1)
    threshold, truth = exact_tail(scores, noise.log_likelihood_batch(rows, 1), True, -4)
    assert ht.pvalues(model, every[np.argmax(scores == threshold)]).log10_p == pytest.approx(truth, abs=0.2)


def test_an_hmm_as_the_noise_of_a_rate_leaves_the_score_alone():
    model = ht.HMM([0.5, 0.5], STICKY, ht.Gaussian([0, 2], [1, 1]), background=ht.Gaussian(0, 1))
    noise = ht.HMM([0.5, 0.5], STICKY, ht.Gaussian([-0.5, 0.5], [1, 1]), name="drift")
    threshold = np.quantile(model.score(noise.sample(20, count=50_000)), 0.99)  # within 5%
    found = ht.false_positive_rate(model, threshold, 20, background=noise)
    assert found.log10 == pytest.approx(-2, abs=0.15)
    assert str(found).endswith("noise: the HMM drift (2 states), as given")
    assert "one Gaussian, the model's background" in str(ht.threshold(model, 0.1, 20))
    assert ht.to_pandas([found, found])[["log10", "noise"]].to_numpy().tolist() == [[found.log10, found.noise]] * 2


def test_large_models_are_blended_with_a_summary_of_each_other():
    rng = np.random.default_rng(7)
    noise, signal = (
        ht.HMM(distributions(rng, 13), distributions(rng, (13, 13)), distributions(rng, (13, 2))) for _ in "ab"
    )
    model, every = signal.with_background(noise), Batch.of_rows(every_sequence(2, 17).astype(np.uint8))
    threshold, truth = exact_tail(
        model.score_batch(every, model.scoring(None), 1), noise.log_likelihood_batch(every, 1), True, -3
    )
    check_estimate(ht.false_positive_rate(model, threshold, 17, threads=1), truth)


def test_a_background_is_read_in_the_models_alphabet():
    model = ht.HMM([1], [[1]], [[0.2, 0.8]], "ab", background=ht.HMM([1], [[1]], [[0.9, 0.1]], "ba"))
    assert model.score("aab") == pytest.approx(np.log(2 * 2 * 8 / 9))


def test_noise_that_cannot_serve_is_refused():
    any_order, numbers = ht.HMM([1], [[1]], [[0.5, 0.5]], "ab"), ht.HMM([1], [[1]], ht.Gaussian(0, 1), columns=["x"])
    no_bb, by_turns = (ht.HMM([0.5, 0.5], [[stay, 1 - stay], [1, 0]], np.eye(2), "ab") for stay in (0.5, 0))
    assert by_turns.with_background(no_bb).score("abab") == pytest.approx(np.log(4))
    for model, noise, message in [
        (any_order, no_bb, "no chance to a sequence that the model can emit: 'b', 'b'"),
        (ht.HMM([1], [[1]], ht.Poisson(1)), ht.HMM([1, 0], STICKY, ht.Poisson([0, 1])), "no chance"),
        (any_order, ht.HMM([1], [[0.9]], [[0.5, 0.5]], "ab", ends=[0.1]), "cannot have ends"),
        (any_order, numbers, "another kind"),
        (numbers, ht.HMM([1], [[1]], ht.Gaussian(0, 1), columns=["y"]), "has the columns y, not x"),
    ]:
        with pytest.raises(ht.InputError, match=message):
            model.with_background(noise)
    with pytest.raises(ht.InputError, match="use the default method"):
        ht.false_positive_rate(numbers.with_background(numbers), 1, 5, method="paper1")
