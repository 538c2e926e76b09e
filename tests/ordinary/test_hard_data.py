"""Training on data as sensors give it: constant, rounded, idle and with outliers; and from poor starts."""

import numpy as np
import pytest

import hmmtail as ht
from support.hmms import casino

STICKY = [[0.95, 0.05], [0.1, 0.9]]
LEVELS = ht.HMM([0.5, 0.5], STICKY, ht.Gaussian([0, 4], [1, 1]))
VALUES, STATES = LEVELS.sample(600, with_states=True)


def test_the_prior_is_so_many_further_values():
    found = ht.fit(1, np.array([[1.0, 5], [3, 5]]), pseudocount=2, variance_prior=[7, 1]).model.emissions
    np.testing.assert_allclose(found.variances, [[(2 + 2 * 7) / 4, 2 / 4]])
    with pytest.raises(ht.InputError, match="pseudocount above 0"):
        ht.fit(1, VALUES, pseudocount=0, variance_prior=1)


@pytest.mark.parametrize("options", [{}, {"emissions": "gaussian-full"}, {"lags": 1}, {"components": 2}])
def test_a_constant_feature_gets_a_variance_that_follows_the_units(options):
    data = np.column_stack([VALUES[:100], np.full(100, 0.123456789)])
    small, large = (
        ht.fit(1, unit * data, iterations=9, tolerance=0, **options).model.emissions.variances for unit in (1e-6, 1e6)
    )
    np.testing.assert_allclose(small * 1e24, large, rtol=1e-3, atol=1)
    assert 1e-6 < large.ravel()[-1] / 1e12 < 1e-2


def test_the_prior_does_not_widen_narrow_states_that_lie_far_apart():
    variances = ht.fit(2, 1000 * STATES + 0.01 * (VALUES - 4 * STATES)).model.emissions.variances
    np.testing.assert_allclose(variances, 1e-4, rtol=0.25)


def test_a_range_of_states_survives_an_idle_state_an_outlier_and_rounding():
    idle = ht.fit(range(1, 4), np.where(STATES == 0, 0, VALUES))
    assert len(idle.model.states) == 2 and len(idle.collapsed) == 1
    spiked = ht.fit(range(1, 5), np.where(np.arange(600) == 300, 1e9, VALUES)).model
    np.testing.assert_allclose(np.sort(spiked.emissions.means.ravel()), [0, 4, 1e9], atol=0.3)
    assert len(ht.fit(range(1, 5), VALUES.round()).model.states) == 2


@pytest.mark.parametrize(("states", "hint"), [(range(1, 3), "more"), (range(2, 4), "fewer")])
def test_a_choice_at_the_end_of_the_range_is_named(states, hint):
    with pytest.warns(UserWarning, match=f"BIC chose 2 states, the end of the range; {hint}"):
        assert "end of the range" in repr(ht.fit(states, VALUES))


@pytest.mark.parametrize("values", [15_000 + 2000 * VALUES, 20 + VALUES, VALUES])
def test_whole_numbers_that_may_be_measurements_are_refused(values):
    with pytest.raises(ht.InputError, match="may be measurements, counts or the indexes"):
        ht.fit(2, values.astype(int))


@pytest.mark.parametrize("seed", range(3))
def test_mixtures_from_states_alone_reach_the_true_likelihood(seed):
    means = np.random.default_rng(seed).normal(0, 4, (4, 2, 3))
    truth = ht.HMM(
        [0.25] * 4, np.eye(4) * 0.88 + 0.03, ht.GaussianMixture(np.full((4, 2), 0.5), means, np.ones((4, 2, 3)))
    )
    data = truth.sample(50, count=16)
    assert ht.fit(4, data, components=2).log_likelihoods[-1] > truth.log_likelihood(data).sum()


@pytest.mark.parametrize(
    ("truth", "equal"),
    [
        (LEVELS, ht.Gaussian([0, 0], [1, 1])),
        (ht.HMM([0.5, 0.5], STICKY, ht.Poisson([1, 6])), ht.Poisson([3, 3])),
        (ht.HMM([0.5, 0.5], STICKY, casino().emissions.probabilities), np.full((2, 6), 1 / 6)),
        (
            ht.HMM([0.5, 0.5], STICKY, ht.GaussianMixture([[0.5, 0.5]] * 2, [[-3, 3], [17, 23]], np.ones((2, 2)))),
            ht.GaussianMixture([[0.5, 0.5]] * 2, [[0, 0], [20, 20]], np.ones((2, 2))),
        ),
    ],
)
def test_states_and_components_that_start_out_equal_part(truth, equal):
    data = truth.sample(1500)
    fitted = ht.fit(ht.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], equal), data)
    assert fitted.log_likelihoods[-1] > truth.log_likelihood(data)


def test_a_model_prints_what_it_is():
    assert str(casino(name="dice")).splitlines() == [
        "HMM dice: 2 states, emissions of 6 symbols",
        "symbols: 1 2 3 4 5 6",
        "state    share   next state   probabilities",
        "fair     0.667   0.95 0.05    0.167 0.167 0.167 0.167 0.167 0.167",
        "loaded   0.333   0.1 0.9      0.1 0.1 0.1 0.1 0.1 0.5",
    ]
