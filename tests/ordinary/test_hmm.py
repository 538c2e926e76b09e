"""Ordinary HMMs against the enumeration of their paths, hmmlearn, and the general graph."""

import itertools
import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hmmlearn import hmm as hmmlearn
from scipy import stats
from scipy.special import logsumexp, softmax

import hmmtail as ht
from support.hmms import (
    FAMILIES,
    casino,
    distributions,
    every_path,
    log_emissions,
    path_probability,
    random_model,
    stay_probability,
)

MIXED = {0: ht.MinimumDuration(3), 1: ht.NegativeBinomialDuration(2), 2: ht.ExplicitDuration([0.2, 0, 0.5, 0.3])}
SHAPES = {
    "plain": {},
    "zeros": {"zeros": 0.3},
    "ends": {"ends": True},
    "second order": {"order": 2, "zeros": 0.2},
    "third order with ends": {"order": 3, "ends": True},
    "minimum and explicit": {"durations": {0: MIXED[0], 2: MIXED[2]}},
    "durations": {"durations": MIXED},
    "durations with ends": {"durations": MIXED, "ends": True},
    "whole stays": {"durations": {1: MIXED[1], 2: MIXED[2]}, "cut_last_stay": False},
}


def assert_matches_enumeration(model, sequence, cut_last_stay=True, rtol=1e-11):
    paths, logs = every_path(model, sequence, cut_last_stay)
    assert model.log_likelihood(sequence) == pytest.approx(logsumexp(logs), rel=rtol)
    expected = np.column_stack([softmax(logs) @ (paths == k) for k in range(len(model.states))])
    np.testing.assert_allclose(model.posteriors(sequence), expected, atol=1e-9)
    assert (model.decode(sequence, method="posterior") == expected.argmax(axis=1)).all()
    (found,) = logs[(paths == model.decode(sequence)).all(axis=1)]
    assert found == pytest.approx(logs.max(), rel=rtol)
    return expected


@pytest.mark.parametrize(("shape", "family"), list(zip(SHAPES, itertools.cycle(FAMILIES))))
def test_algorithms_match_enumeration(isa, shape, family):
    model = random_model(np.random.default_rng(1), family, **SHAPES[shape])
    for length in (1, 2, 6):
        sequence = model.sample(length, seed=length)
        posteriors = assert_matches_enumeration(model, sequence, shape != "whole stays")
        joint = model.forward(sequence) + model.backward(sequence)
        np.testing.assert_allclose(np.exp(joint - model.log_likelihood(sequence)), posteriors, atol=1e-10)


def test_forward_and_backward_match_their_definitions(isa):
    model = random_model(np.random.default_rng(2), "diagonal", zeros=0.3)
    sequence = model.sample(5)
    forward, backward = model.forward([sequence[:2], sequence])[1], model.backward([sequence, sequence[:2]])[0]
    for i, k in np.ndindex(4, 3):
        paths, logs = every_path(model, sequence[: i + 1])
        assert np.exp(forward[i, k]) == pytest.approx(np.exp(logs[paths[:, -1] == k]).sum(), rel=1e-10, abs=0)
        onward = ht.HMM(model.transitions[k], model.transitions, model.emissions)
        assert backward[i, k] == pytest.approx(logsumexp(every_path(onward, sequence[i + 1 :])[1]))
    assert (backward[-1] == 0).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_each_kind_of_score_matches_enumeration(isa, family):
    model = random_model(np.random.default_rng(3), family, order=2, ends=True)
    sequences = model.sample(5, count=40)
    odds = every_path(model, sequences[0])[1] - model.background.log_probability(model.encode(sequences[0])[0], 1)
    expected = {
        "forward": logsumexp(odds),
        "max": odds.max(),
        "free": 0.01 * logsumexp(odds / 0.01),
        "average": softmax(odds / 0.01) @ odds,
    }
    for kind, score in expected.items():  # many sequences of symbols take the graph kernels
        for batch in (sequences[:1], sequences):
            assert model.score(batch, kind=kind, temperature=0.01)[0] == pytest.approx(score, abs=1e-9)


@pytest.mark.parametrize(
    ("family", "states"),
    [("categorical", 19), ("poisson", 19), ("spherical", 3), ("diag", 1), ("tied", 5), ("full", 9)],
)
def test_long_sequences_match_hmmlearn(isa, family, states):
    """With 19 states the sequence spans more than one checkpoint."""
    rng = np.random.default_rng(states)
    data = rng.poisson(3, (400 * states, 1 if family == "categorical" else 2))
    kinds = {"categorical": hmmlearn.CategoricalHMM, "poisson": hmmlearn.PoissonHMM}
    options = {"n_components": states, "n_iter": 1, "random_state": 0, "implementation": "scaling"}
    if family in kinds:
        theirs = kinds[family](**options).fit(data)
    else:
        data = data + rng.normal(size=data.shape)
        theirs = hmmlearn.GaussianHMM(covariance_type=family, init_params="stc", **options)
        theirs.means_ = data[:states]
        theirs.fit(data)
    model = ht.from_hmmlearn(theirs)
    assert model.log_likelihood(data) == pytest.approx(theirs.score(data), rel=1e-11)
    np.testing.assert_allclose(model.posteriors(data), theirs.predict_proba(data), atol=1e-9)
    path, emitted = model.decode(data), log_emissions(model, data[:, 0] if family == "categorical" else data)
    steps = np.log(np.append(model.initial[path[0]], model.transitions[path[:-1], path[1:]]))
    assert steps.sum() + emitted[range(len(path)), path].sum() == pytest.approx(theirs.decode(data)[0], rel=1e-11)


def test_a_state_that_falls_out_of_range_can_come_back(isa):
    """Two states that never meet. The first leads by 1,000 digits halfway, and loses by one symbol."""
    model = ht.HMM([0.5, 0.5], np.eye(2), [[0.99, 0.01], [0.01, 0.99]], "ab")
    sequence = "a" * 500 + "b" * 501
    expected = np.log(0.5) + 500 * np.log(0.0099)
    assert model.log_likelihood(sequence) == pytest.approx(expected, rel=1e-12)
    np.testing.assert_allclose(model.log_likelihood([sequence] * 20), expected, rtol=1e-12)
    np.testing.assert_allclose(model.posteriors(sequence), np.tile([0.01, 0.99], (1001, 1)), rtol=1e-8)


@pytest.mark.parametrize("outlier", [1e3, 1e12, -1e60])
def test_an_outlier_leaves_the_rest_of_the_sequence_accurate(isa, outlier):
    """The wide state is by far the likelier to emit it, but cannot come first. So both its places are certain."""
    model = ht.HMM([1, 0], [[0.7, 0.3], [0.4, 0.6]], ht.Gaussian([0, 1], [1, 4]))
    sequence = np.array([outlier, 0.3, 2.5, outlier, -0.4, 0.1])
    paths, logs = every_path(model, np.where(sequence == outlier, 0, sequence))
    paths, logs = paths[paths[:, 3] == 1], logs[paths[:, 3] == 1]
    np.testing.assert_allclose(model.posteriors(sequence)[:, 1], softmax(logs) @ paths, atol=1e-9)
    assert (model.decode(sequence) == paths[logs.argmax()]).all()
    assert model.log_likelihood(sequence) == pytest.approx(logsumexp(every_path(model, sequence)[1]), rel=1e-12)
    assert all(np.isfinite(model.score(sequence, kind=kind)) for kind in ("forward", "max", "average"))


@pytest.mark.parametrize("scale", [1e-55, 1e55])
def test_units_change_no_posterior_and_no_score(scale):
    model = random_model(np.random.default_rng(4), "full")
    emissions = ht.Gaussian(model.emissions.means * scale, model.emissions.variances * scale**2)
    scaled, sequence = ht.HMM(model.initial, model.transitions, emissions), model.sample(50)
    np.testing.assert_allclose(scaled.posteriors(sequence * scale), model.posteriors(sequence), atol=1e-10)
    assert scaled.score(sequence * scale) == pytest.approx(model.score(sequence))


def test_large_counts_and_zero_rates_match_scipy(isa):
    model = ht.HMM([0.5, 0.3, 0.2], np.full((3, 3), 1 / 3), ht.Poisson([0, 280, 1e6]))
    assert_matches_enumeration(model, [0, 255, 256, 1_000_900], rtol=1e-9)


def test_an_ambiguous_base_is_any_of_its_bases():
    model = ht.HMM([0.3, 0.7], [[0.8, 0.2], [0.4, 0.6]], [[0.1, 0.2, 0.3, 0.4], [0.4, 0.3, 0.2, 0.1]], "ACGT")
    either = [f"A{any_base}C{purine}" for any_base in "ACGT" for purine in "AG"]
    assert model.log_likelihood("ANCR") == pytest.approx(logsumexp(model.log_likelihood(either)))
    assert model.score("NNN") == pytest.approx(0, abs=1e-12)


def test_impossible_and_empty_sequences(isa):
    model = ht.HMM([1, 0], [[0, 1], [1, 0]], [{"yes": 1}, {"no": 1}])
    sequences = [["yes", "no"], [], ["yes", "yes"]]
    assert model.log_likelihood(sequences).tolist() == [0, 0, -np.inf]
    assert model.score(sequences[2], kind="average") == -np.inf
    assert [path.tolist() for path in model.decode(sequences[:2])] == [[0, 1], []]
    for call in (model.decode, model.posteriors):
        with pytest.raises(ht.InputError, match="sequence 3: has probability zero"):
            call(sequences)


def test_threads_change_nothing():
    model = random_model(np.random.default_rng(5), "diagonal", 6)
    sequences = [model.sample(length, seed=length) for length in range(1, 4000, 100)]
    for call in (model.posteriors, model.decode):
        assert np.array_equal(*(np.concatenate(call(sequences, threads=threads)) for threads in (1, 3)))
    one, three = (ht.fit(model, sequences, iterations=2, threads=threads).model for threads in (1, 3))
    assert one.describe() == three.describe()


@pytest.mark.parametrize("shape", ["third order with ends", "durations", "whole stays"])
def test_samples_follow_the_enumerated_distribution(shape):
    model = random_model(np.random.default_rng(6), **SHAPES[shape])
    sequences, states = model.sample(4, count=20_000, with_states=True)
    every = list(itertools.product(range(3), repeat=4))
    paths = np.array([path_probability(model, path, shape != "whole stays") for path in every])
    for drawn, chances in ((states, paths), (sequences, np.exp(model.log_likelihood(every)))):
        seen, expected = np.bincount(np.array(drawn) @ [27, 9, 3, 1], minlength=81), 20_000 * chances / chances.sum()
        assert not seen[expected == 0].any()
        assert stats.chisquare(seen[expected > 0], expected[expected > 0]).pvalue > 1e-3


@pytest.mark.parametrize(
    ("shape", "family"), [("second order", "full"), ("durations", "poisson"), ("durations", "full")]
)
def test_the_default_background_has_the_moments_of_a_long_sample(shape, family):
    model = random_model(np.random.default_rng(7), family, **SHAPES[shape])
    sample, background = model.sample(200_000), model.background.emissions
    np.testing.assert_allclose(background.means[0], sample.mean(axis=0), atol=0.04)
    if family == "full":
        np.testing.assert_allclose(background.variances[0], np.cov(sample.T), atol=0.06)


def test_the_default_background_of_special_chains():
    periodic = ht.HMM([1, 0], [[0, 1], [1, 0]], np.eye(2), "ab")
    ending = ht.HMM([1, 0], [[0.75, 0.25], [0, 0]], np.eye(2), "ab", ends=[0, 1])
    absorbing = ht.HMM([1, 0], [[0.5, 0.5], [0, 1]], np.eye(2), "ab")
    shares = [model.background["a"] for model in (periodic, ending, absorbing)]
    assert shares == pytest.approx([0.5, 0.8, 0], abs=1e-9)
    assert np.isfinite(absorbing.score("aab"))
    assert casino().background["6"] == pytest.approx(2 / 3 / 6 + 0.5 / 3)


def test_what_counts_as_one_sequence():
    one, two = (ht.HMM([1], [[1]], ht.Gaussian([[0] * d], [[1] * d])) for d in (1, 2))
    shapes = [np.shape(one.score(x)) for x in ([1, 2], np.ones((3, 1)), np.ones((3, 2)), [[1], [2, 3]], [])]
    assert shapes == [(), (), (3,), (2,), (0,)]
    shapes = [
        np.shape(two.score(x)) for x in ([[1, 2], [3, 4]], np.ones((3, 2)), np.ones((4, 3, 2)), [np.ones((3, 2))])
    ]
    assert shapes == [(), (), (4,), (1,)]


def saved_models():
    rng = np.random.default_rng(8)
    yield from (random_model(rng, family, **SHAPES[shape]) for shape, family in zip(SHAPES, itertools.cycle(FAMILIES)))
    yield casino(background=ht.MarkovBackground.fit("1234566543211", order=2))
    yield random_model(rng, "mixture", columns=["heat", "load"])
    yield casino(background=dict.fromkeys("123456", 1 / 6))
    yield random_model(rng, "diagonal", background=ht.Gaussian([[0, 1]], [[2, 3]]))


def test_saving_and_pickling_change_nothing(tmp_path):
    for model in saved_models():
        model.save(tmp_path / "model.json")
        sequence = model.sample(7)
        for copy in (ht.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
            assert (copy.describe(), copy.fingerprint) == (model.describe(), model.fingerprint)
            assert copy.score(sequence) == model.score(sequence)


def test_the_saved_format_opens_whole(tmp_path):
    path = Path(__file__).parents[1] / "data" / "hmm-1.json"
    model = ht.load(path)
    model.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(path.read_text())
    assert model.log_likelihood(["on", "on"]) == pytest.approx(np.log(0.5 * 0.75**2 * 0.125))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"initial": [1]}, "initial must have the shape 2"),
        ({"transitions": [[0.5, 0.4], [0, 1]]}, "row 0 of transitions is no distribution"),
        ({"transitions": [[1, 0], [1]]}, "rows of equal length"),
        ({"ends": [0.1, 0.1]}, "with its end"),
        ({"alphabet": "abc"}, "2 columns, but the alphabet has 3"),
        ({"states": ["x", "x"]}, "repeats the name 'x'"),
        ({"background": [1, 0]}, "no chance to '1'"),
        ({"durations": {"z": MIXED[0]}}, "'z', which is not one of the states"),
        ({"durations": {0: MIXED[2]}}, "cannot move to itself"),
        ({"durations": dict.fromkeys([0, 1], ht.MinimumDuration(10**6))}, "above the limit"),
        ({"emissions": ht.Poisson([1, 2]), "background": ht.Gaussian(0, 1)}, "a Poisson of one state"),
    ],
)
def test_a_bad_model_is_refused_by_field(change, message):
    with pytest.raises(ht.InputError, match=message):
        ht.HMM(**{"initial": [1, 0], "transitions": np.eye(2), "emissions": np.eye(2)} | change)


@pytest.mark.parametrize(
    ("emissions", "sequences", "message"),
    [
        (ht.Gaussian(0, 1), [[1], [], [2, np.inf]], "sequence 3: inf at position 2"),
        (ht.Gaussian(0, 1), [1e300], "at most 1e\\+60"),
        (ht.Gaussian(0, 1), "123", "must be numbers"),
        (ht.Poisson(1), [1, 2.5], "2.5 at position 2 is not a count"),
        (ht.Poisson([[1, 1]]), np.ones((4, 3)), "expected length x 2"),
        ([[1]], [np.array([0]), np.array([0, -256])], "sequence 2: -256 at position 2"),
    ],
)
def test_a_bad_sequence_is_refused_by_position(emissions, sequences, message):
    with pytest.raises(ht.InputError, match=message):
        ht.HMM([1], [[1]], emissions).log_likelihood(sequences)


@pytest.mark.parametrize(
    "variances", [[[1, 0]], [[[1, 1], [1, 1]]], [[[1, 0.5], [0, 1]]], [[[1, np.inf], [0, 1]]], [1]]
)
def test_a_bad_covariance_is_refused(variances):
    with pytest.raises(ht.InputError, match="variances"):
        ht.Gaussian([[0, 0]], variances)


def best_stays(model, emitted):
    """The log probability of the best path of states, by trying every length of every stay."""
    length, count = emitted.shape
    stays = np.array([[stay_probability(model, k, m) for m in range(1, 4 * length)] for k in range(count)])
    moves = model.transitions * (1 - np.eye(count)) / (1 - np.diag(model.transitions))[:, None]
    with np.errstate(divide="ignore"):
        entries, whole, cut, moves = (
            [np.log(model.initial)],
            *map(np.log, (stays, stays[:, ::-1].cumsum(1)[:, ::-1], moves)),
        )
    for end in range(1, length + 1):
        lengths = (cut if end == length else whole)[:, :end].T
        exits = (np.array(entries[::-1]) + emitted[:end][::-1].cumsum(axis=0) + lengths).max(axis=0)
        entries.append((exits[:, None] + moves).max(axis=0))
    return exits.max()


@pytest.mark.parametrize("seed", range(6))
def test_decoding_finds_the_best_stays_of_a_long_sequence(seed):
    rng = np.random.default_rng(seed)
    durations = {0: ht.NegativeBinomialDuration(4), 1: ht.NegativeBinomialDuration(2), 2: MIXED[seed % 3]}
    transitions = np.full((4, 4), 0.1) + 0.6 * np.eye(4)
    transitions[2] = [0.3, 0.3, 0, 0.4] if seed % 3 == 2 else transitions[2]
    model = ht.HMM(np.full(4, 0.25), transitions, distributions(rng, (4, 3), 0.15 * (seed % 2)), durations=durations)
    sequence = model.sample(150, seed=seed)
    path, emitted = model.decode(sequence), log_emissions(model, sequence)
    found = np.log(path_probability(model, tuple(path))) + emitted[range(150), path].sum()
    assert found == pytest.approx(best_stays(model, emitted), rel=1e-9)


def test_an_outlier_does_not_disturb_the_stays_after_it():
    model = ht.HMM([1, 0], [[0.7, 0.3], [0.4, 0.6]], ht.Gaussian([0, 1], [1, 4]), durations={0: MIXED[1], 1: MIXED[1]})
    paths = [model.decode(np.insert(model.sample(200), 50, outlier)) for outlier in (100, 1e12, 1e60)]
    assert paths[0].tolist() == paths[1].tolist() == paths[2].tolist()


def test_a_dense_model_over_the_limit_is_refused_before_it_is_copied():
    transitions = np.broadcast_to(1 / 5000, (5000, 5000))
    tracemalloc.start()
    for make in (lambda: ht.HMM(transitions[0], transitions, np.ones((5000, 1))), lambda: ht.fit(5000, "ab")):
        with pytest.raises(ht.InputError, match="25,000,000, above the limit"):
            make()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
