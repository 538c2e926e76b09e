"""Training against hmmlearn, counts by hand, and the models that made the data."""

import numpy as np
import pytest
from hmmlearn import hmm as hmmlearn

import hmmtail as ht
from support.hmms import FAMILIES, casino, random_model

DURATIONS = {0: ht.MinimumDuration(3), 1: ht.NegativeBinomialDuration(3), 2: ht.ExplicitDuration([0.2, 0, 0.5, 0.3])}
EXACT = {"tolerance": 0, "pseudocount": 0}


@pytest.mark.parametrize("family", FAMILIES)
def test_baum_welch_steps_match_hmmlearn(isa, family):
    rng = np.random.default_rng(1)
    truth, start = random_model(rng, family, 5), random_model(rng, family, 5, zeros=0.2)
    sequences = [truth.sample(length, seed=length) for length in (1, 40, 700)]
    options = {"n_components": 5, "n_iter": 3, "tol": -np.inf, "init_params": ""}
    if family == "categorical":
        theirs, names = hmmlearn.CategoricalHMM(**options), {"probabilities": "emissionprob_"}
    elif family == "poisson":
        theirs, names = hmmlearn.PoissonHMM(**options), {"rates": "lambdas_"}
    else:
        theirs = hmmlearn.GaussianHMM(covariance_type=family[:4], covars_prior=0, **options)
        names = {"means": "means_", "variances": "covars_"}
    theirs.startprob_, theirs.transmat_ = start.initial.copy(), start.transitions.copy()
    for name, field in names.items():
        setattr(theirs, field, start.emissions.parameters[name].copy())
    expected = ht.from_hmmlearn(theirs.fit(np.concatenate(sequences).reshape(741, -1), [1, 40, 700]))

    fitted = ht.fit(start, sequences, iterations=3, **EXACT)
    np.testing.assert_allclose(fitted.model.initial, expected.initial, atol=1e-9)
    np.testing.assert_allclose(fitted.model.transitions, expected.transitions, atol=1e-9)
    for name, values in expected.emissions.parameters.items():
        np.testing.assert_allclose(fitted.model.emissions.parameters[name], values, atol=1e-8)
    assert (len(fitted.log_likelihoods), fitted.converged) == (3, False)
    assert fitted.log_likelihoods[-1] == pytest.approx(expected.log_likelihood(sequences).sum())


def test_labelled_training_matches_counts_by_hand():
    model = ht.fit(["F", "L"], ["1166", "61"], labels=["FFLL", "LF"], pseudocount=1).model
    np.testing.assert_allclose(model.initial, [0.5, 0.5])
    np.testing.assert_allclose(model.transitions, [[0.5, 0.5], [0.5, 0.5]])
    np.testing.assert_allclose(model.emissions.probabilities, [[0.8, 0.2], [0.2, 0.8]])

    start = ht.HMM([0.5, 0.5], [[0.4, 0.4], [0.4, 0.4]], ht.Gaussian([0, 0], [1, 1]), ends=[0.2, 0.2])
    model = ht.fit(start, 1e9 + np.array([1, 2, 6, 20, 30]), labels=[0, 0, 0, 1, 1], pseudocount=0).model
    np.testing.assert_allclose(np.column_stack([model.transitions, model.ends]), [[2 / 3, 1 / 3, 0], [0, 0.5, 0.5]])
    np.testing.assert_allclose(model.emissions.means[:, 0] - 1e9, [3, 25], atol=1e-6)
    np.testing.assert_allclose(model.emissions.variances[:, 0], [14 / 3, 25])


def test_a_viterbi_step_is_labelled_training_on_the_decoded_paths(isa):
    start = random_model(np.random.default_rng(6), "full", order=2, ends=True)
    sequences = [start.sample(length) for length in (1, 30, 15_000)]
    found = ht.fit(start, sequences, method="viterbi", iterations=1).model
    expected = ht.fit(start, sequences, labels=start.decode(sequences), iterations=1).model
    for part in ("initial", "transitions", "ends"):
        np.testing.assert_allclose(getattr(found, part), getattr(expected, part))
    np.testing.assert_allclose(found.emissions.variances, expected.emissions.variances)


def test_a_stay_that_is_cut_short_counts_as_at_least_that_long():
    """Stays of 1, 2 and 3, and one of at least 2: the hazards are 1/4, 1/2 and 1."""
    durations = {"a": ht.ExplicitDuration([0.25] * 4)}
    start = ht.HMM([0.5, 0.5], [[0, 1], [0.5, 0.5]], [[1], [1]], states="ab", durations=durations)
    model = ht.fit(start, [0] * 11, labels="abaabaaabaa", pseudocount=0).model
    assert model.durations["a"].probabilities == pytest.approx([1 / 4, 3 / 8, 3 / 8])


@pytest.mark.parametrize("method", ["baum-welch", "viterbi"])
@pytest.mark.parametrize(
    "shape",
    [
        {"order": 2, "zeros": 0.3},
        {"order": 3, "ends": True},
        {"durations": DURATIONS},
        {"durations": DURATIONS, "ends": True},
        {"durations": DURATIONS, "cut_last_stay": False},
    ],
)
def test_training_climbs_and_keeps_zeros_and_ties(shape, method):
    start = random_model(np.random.default_rng(2), "poisson", **shape)
    sequences = [start.sample(length, seed=length) for length in (1, *range(3, 40))]
    fitted = ht.fit(start, sequences, method=method, iterations=15, restarts=1, **EXACT)
    model = fitted.model
    assert (np.diff(fitted.log_likelihoods) > -1e-8).all()
    assert not model.transitions[start.transitions == 0].any()
    assert not model.initial[start.initial == 0].any()
    if "durations" in shape:
        assert [model.durations[name] for name in "01"] == [DURATIONS[0], DURATIONS[1]]
        assert model.durations["2"].probabilities[1] == 0


@pytest.mark.parametrize("shape", [{"order": 2, "ends": True}, {"durations": DURATIONS, "cut_last_stay": False}])
def test_no_nearby_model_beats_the_fit(shape):
    """The oracle is the definition of a maximum, with the likelihood that other tests check by enumeration."""
    start = random_model(np.random.default_rng(3), "diagonal", **shape)
    sequences = [start.sample(length, seed=seed) for seed in range(12) for length in (1, 3, 5, 12)]
    model = ht.fit(start, sequences, tolerance=1e-10, pseudocount=0).model
    best, rng = model.log_likelihood(sequences).sum(), np.random.default_rng(4)
    for _ in range(20):
        moved = model.transitions * np.exp(1e-3 * rng.normal(size=model.transitions.shape))
        ends = model.ends if model.ends is None else model.ends * np.exp(1e-3 * rng.normal(size=3))
        moved *= (1 if ends is None else 1 - ends[:, None]) / moved.sum(axis=-1, keepdims=True)
        options = {"ends": ends, "durations": model.durations, "cut_last_stay": "cut_last_stay" not in shape}
        assert ht.HMM(model.initial, moved, model.emissions, **options).log_likelihood(sequences).sum() < best + 1e-7


def test_baum_welch_recovers_durations():
    emissions, transitions = ht.Gaussian([0, 3, 6], [1, 1, 1]), [[0.6, 0.1, 0.3], [0.1, 0.7, 0.2], [0.5, 0.5, 0]]
    truth = ht.HMM([1, 0, 0], transitions, emissions, durations=DURATIONS)
    vague = DURATIONS | {2: ht.ExplicitDuration([0.25] * 4)}
    start = ht.HMM([1, 0, 0], [[0.4, 0.3, 0.3], [0.3, 0.4, 0.3], [0.8, 0.2, 0]], emissions, durations=vague)
    model = ht.fit(start, truth.sample(40_000), tolerance=0.01).model
    np.testing.assert_allclose(model.transitions, transitions, atol=0.03)  # three standard errors
    np.testing.assert_allclose(model.durations["2"].probabilities, DURATIONS[2].probabilities, atol=0.03)


@pytest.mark.parametrize(
    ("emissions", "options"),
    [
        ([[0.8, 0.1, 0.1], [0.1, 0.2, 0.7]], {}),
        (ht.Gaussian([0, 3], [1, 2]), {}),
        (ht.Gaussian([0, 6], [1, 2]), {"method": "viterbi"}),
        (ht.Gaussian([[0, 0], [3, 1]], [[[1, 0.6], [0.6, 1]], np.eye(2)]), {"emissions": "gaussian-full"}),
        (ht.Poisson([1, 7]), {"emissions": "poisson"}),
    ],
)
def test_a_state_count_is_enough_to_recover_a_model(emissions, options):
    truth = ht.HMM([0.5, 0.5], [[0.95, 0.05], [0.15, 0.85]], emissions)
    fitted = ht.fit(2, truth.sample(1000, count=20), **options)
    order = np.argsort(-np.diag(fitted.model.transitions))
    assert fitted.converged
    np.testing.assert_allclose(fitted.model.transitions[order][:, order], truth.transitions, atol=0.02)
    for name, values in truth.emissions.parameters.items():
        np.testing.assert_allclose(fitted.model.emissions.parameters[name][order], values, atol=0.04, rtol=0.06)


def test_restarts_escape_a_start_that_training_cannot_leave():
    twins = ht.HMM([0.5, 0.5], np.full((2, 2), 0.5), [[1 / 6] * 6, [0.166] * 5 + [0.17]], "123456")
    rolls, reports = casino().sample(3000), []
    stuck, freed = ht.fit(twins, rolls), ht.fit(twins, rolls, restarts=2, progress=lambda *done: reports.append(done))
    assert stuck.log_likelihoods[-1] < casino().log_likelihood(rolls) < freed.log_likelihoods[-1]
    assert reports == sorted(reports) and reports[0] == (1, 1500) and reports[-1][0] > 1000


def test_an_ambiguous_base_is_shared_among_its_bases():
    model = ht.fit(1, "AAAGCTRRRRNN", pseudocount=0, tolerance=1e-12).model
    np.testing.assert_allclose(model.emissions.probabilities, [[0.6, 0.1, 0.2, 0.1]], atol=1e-5)


def test_words_are_symbols():
    model = ht.fit(["noun", "verb"], [["dogs", "bark"], ["cats"]], labels=["noun verb", ["noun"]]).model
    assert model.decode(["cats", "bark"]).tolist() == [0, 1]


@pytest.mark.parametrize("variances", [np.ones((3, 2)), [np.eye(2)] * 3])
def test_unvisited_and_collapsed_states_are_named(variances):
    data = np.vstack([np.random.default_rng(5).normal(size=(200, 2)), np.full((20, 2), 30.0)])
    emissions = ht.Gaussian([[0, 0], [29, 29], [1e4, 1e4]], variances)
    start = ht.HMM(np.full(3, 1 / 3), np.full((3, 3), 1 / 3), emissions, states=["noise", "stuck", "far"])
    fitted = ht.fit(start, data, pseudocount=0)
    assert (fitted.unvisited, fitted.collapsed, fitted.converged) == (("far",), ("stuck",), True)
    assert np.isfinite(fitted.model.score(data))
    assert (fitted.model.emissions.means[2] == 1e4).all()


@pytest.mark.parametrize("family", ["gaussian", "gaussian-full", "poisson"])
@pytest.mark.parametrize("data", [np.zeros((30, 2)), np.full((1, 1), 7), np.arange(60).reshape(30, 2) * [0, 1e8]])
def test_degenerate_data_gives_a_finite_fit(family, data):
    for method in ("baum-welch", "viterbi"):
        fitted = ht.fit(3, data, emissions=family, method=method, iterations=20, pseudocount=0)
        assert np.isfinite([*fitted.log_likelihoods, fitted.model.score(data)]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sequences": ["ab", "ba"]}, "sequence 2: has probability zero"),
        ({"sequences": ["ab"], "labels": ["00"]}, "sequence 1: has probability zero under the model, with its labels"),
        ({"sequences": ["ab"], "labels": ["0"]}, "2 positions, but 1 labels"),
        ({"sequences": ["ab"], "labels": ["07"]}, "'7' at position 2 is not among the states"),
        ({"sequences": ["ab", "a"], "labels": ["01"]}, "2 sequences, but labels for 1"),
        ({"sequences": [""]}, "nothing to train on"),
        ({"sequences": ["ab"], "order": 2}, "not from a model"),
    ],
)
def test_bad_training_data_is_named(arguments, message):
    with pytest.raises(ht.InputError, match=message):
        ht.fit(ht.HMM([1, 0], [[0.5, 0.5], [0, 1]], np.eye(2), "ab"), **arguments)


@pytest.mark.parametrize(("family", "states"), [("categorical", 2), ("poisson", 3), ("diagonal", 13)])
def test_sequences_side_by_side_count_as_they_do_alone(isa, family, states):
    """Alone, a sequence takes the kernel that the tests above check. The outlier costs its bundle the range."""
    model = random_model(np.random.default_rng(7), family, states, ends=True, zeros=0.2)
    sequences = [model.sample(length, seed=length) for length in (*range(120, 140), 1, 2, 2, 3, 64, 65, 900)]
    if family != "categorical":
        sequences[3][70] = 3000

    def counts(part):
        return model.dynamics.trellis.on(model.emissions.observe(model.encode(part)[0]), 1).count(False)

    (logs, *together), alone = counts(sequences), [counts([sequence]) for sequence in sequences]
    np.testing.assert_allclose(logs, [each[0][0] for each in alone], rtol=1e-12)
    for found, parts in zip(together, list(zip(*alone, strict=True))[1:], strict=True):
        np.testing.assert_allclose(found, np.sum(parts, axis=0), rtol=1e-9, atol=1e-9)


def restless_chains():
    noisy, after_two = [[0.9, 0.1], [0.1, 0.9]], [[[0.1, 0.9], [0.9, 0.1]], [[0.9, 0.1], [0.1, 0.9]]]
    yield ht.HMM([0.5, 0.5], [[0.1, 0.9], [0.9, 0.1]], noisy)
    yield ht.HMM(np.full(3, 1 / 3), 0.02 + 0.94 * np.roll(np.eye(3), 1, 1), [noisy[0], *noisy])
    yield ht.HMM(np.full((2, 2), 0.25), after_two, noisy)


@pytest.mark.parametrize("truth", list(restless_chains()))
def test_default_training_finds_chains_that_do_not_stay(truth):
    data = truth.sample(300, count=8)
    fitted = ht.fit(len(truth.states), data, order=truth.order)
    assert fitted.log_likelihoods[-1] > truth.log_likelihood(data).sum() - 3


def test_a_model_of_one_recording_can_start_in_any_state():
    truth = ht.HMM([1, 0], [[0.9, 0.1], [0.3, 0.7]], ht.Gaussian([0, 8], [1, 1]))
    np.testing.assert_allclose(np.sort(ht.fit(2, truth.sample(4000)).model.initial), [0.25, 0.75], atol=0.04)


def test_fixed_parts_keep_their_values_and_count_for_no_parameter():
    start = random_model(np.random.default_rng(8), "mixture", 2, ends=True)
    data, sizes = start.sample(50, count=4), {"initial": 1, "transitions": 4, "weights": 2, "means": 8, "variances": 8}

    def parts(model):
        return {"initial": model.initial, "transitions": model.transitions, **model.emissions.parameters}

    for part, size in sizes.items():
        fitted = ht.fit(start, data, fixed=[part], iterations=2, restarts=2)
        assert [name for name, p in parts(fitted.model).items() if np.array_equal(p, parts(start)[name])] == [part]
        free, total = sum(sizes.values()) - size, fitted.model.log_likelihood(data).sum()
        assert (fitted.aic, fitted.bic) == pytest.approx((2 * free - 2 * total, np.log(200) * free - 2 * total))


def test_a_viterbi_step_counts_the_best_stays():
    start = random_model(np.random.default_rng(9), "diagonal", durations=DURATIONS)
    data = start.sample(300)
    found, expected = (
        ht.fit(start, data, iterations=1, **way) for way in ({"method": "viterbi"}, {"labels": start.decode(data)})
    )
    assert found.model.describe() == expected.model.describe()


@pytest.mark.parametrize("seed", range(3))
def test_rounding_does_not_choose_the_order_of_the_states(seed):
    rng = np.random.default_rng(seed)
    values = 20 + 4 * (np.cumsum(rng.random(2000) < 0.05) % 2) + rng.normal(0, 0.5, 2000)
    first, *others = (ht.fit(2, values * (1 + ulps * 2e-16)).model.emissions.means for ulps in range(4))
    np.testing.assert_allclose(others, [first] * 3)
