"""Missing values, mixtures, and the shapes in which people have their data."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hmmlearn import hmm as hmmlearn
from scipy import stats
from scipy.special import logsumexp

import hmmtail as ht
from support.hmms import every_path, random_model
from support.rounding import alone_or_batched

NAN = np.nan


@pytest.mark.parametrize("family", ["diagonal", "full", "poisson", "mixture"])
def test_missing_numbers_are_integrated_out(isa, family):
    """The oracle takes scipy's density of the features that are present."""
    model = random_model(np.random.default_rng(1), family, order=2)
    sequence = model.sample(5).astype(float)
    sequence[[0, 1, 1, 3], [0, 0, 1, 1]] = NAN
    paths, logs = every_path(model, sequence)
    assert model.log_likelihood(sequence) == pytest.approx(logsumexp(logs), rel=1e-11)
    assert (model.decode(sequence) == paths[logs.argmax()]).all()
    assert model.score(np.full((9, 2), NAN)) == pytest.approx(0, abs=1e-12)


def test_every_pattern_of_a_correlated_gaussian_matches_scipy():
    rng = np.random.default_rng(2)
    root, mean, point = rng.normal(size=(4, 4)) * [[1e-3], [1], [10], [1e4]], rng.normal(size=4), rng.normal(size=4)
    covariance, point = root @ root.T, mean + root @ point
    model = ht.HMM([1], [[1]], ht.Gaussian([mean], [covariance]))
    for kept in map(np.array, list(itertools.product([True, False], repeat=4))[:-1]):
        law = stats.Covariance.from_cholesky(np.linalg.cholesky(covariance[kept][:, kept]))
        expected = stats.multivariate_normal(mean[kept], law).logpdf(point[kept])
        assert model.log_likelihood(np.where(kept, point, NAN)[None]) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("family", ["diagonal", "full", "poisson", "mixture"])
def test_training_with_gaps_reaches_a_maximum(family):
    rng = np.random.default_rng(3)
    start = random_model(rng, family, 2)
    data = np.where(rng.random((600, 2)) < 0.3, NAN, start.sample(600))
    fitted = ht.fit(start, data, tolerance=1e-7, pseudocount=0, fixed=["initial", "transitions"], iterations=3000)
    assert (np.diff(fitted.log_likelihoods) > -1e-8).all()
    found = fitted.model.emissions
    for _ in range(20):
        moved = {name: p * (1 + 2e-3 * rng.normal(size=p.shape)) for name, p in found.parameters.items()}
        if family == "full":
            moved["variances"] = (moved["variances"] + moved["variances"].mT) / 2
        if family == "mixture":
            moved["weights"] /= moved["weights"].sum(axis=1, keepdims=True)
        nearby = ht.HMM(start.initial, start.transitions, type(found)(**moved))
        assert nearby.log_likelihood(data) < fitted.log_likelihoods[-1] + 1e-4


def test_missing_symbols_are_summed_over_and_unseen_ones_are_impossible():
    plain = random_model(np.random.default_rng(4))
    words = ht.HMM(plain.initial, plain.transitions, plain.emissions.probabilities, ["on", "off", "idle"])
    letters = ht.HMM(plain.initial, plain.transitions, plain.emissions.probabilities, "abc")
    expected = logsumexp(plain.log_likelihood([[k, 1, 2] for k in range(3)]))
    for model, gapped in [
        (plain, [NAN, 1, 2]),
        (plain, [None, 1, 2]),
        (plain, np.ma.array([0, 1, 2], mask=[1, 0, 0])),
        (plain, pd.Series([None, 1, 2], dtype="Int64")),
        (words, [None, "off", "idle"]),
        (words, pd.Series([None, "off", "idle"])),
        (words, ",off,idle"),
        (letters, ",b,c"),
        (letters, pd.Series([None, "b", "c"])),
    ]:
        assert model.log_likelihood(gapped) == pytest.approx(expected)
    assert np.isinf(plain.score([[0, 1], [0, 3], np.array([700]), "0 12 1"])).tolist() == [False, True, True, True]
    assert np.isinf(words.score([["on"], ["on", "fire"]])).tolist() == [False, True]
    with pytest.raises(ht.InputError, match="none of its words"):
        words.score("ACGT")


@pytest.mark.parametrize("covariance", ["spherical", "diag", "tied", "full"])
def test_mixtures_match_hmmlearn(covariance):
    rng = np.random.default_rng(5)
    data = np.concatenate([rng.normal(mean, 1, (60, 2)) for mean in (0, 4, -5, 9)])
    theirs = hmmlearn.GMMHMM(2, n_mix=3, covariance_type=covariance, random_state=0, n_iter=1).fit(data)
    model = ht.from_hmmlearn(theirs)
    assert model.log_likelihood(data) == pytest.approx(theirs.score(data))
    np.testing.assert_allclose(model.posteriors(data), theirs.predict_proba(data), atol=1e-9)
    best = model.score(data, kind="max") - model.score(data) + model.log_likelihood(data)
    assert best == pytest.approx(theirs.decode(data)[0])


@pytest.mark.parametrize(
    ("covariance", "covars"),
    [("spherical", [1, 2]), ("diag", [[1, 2], [3, 4]]), ("tied", [[2, 1], [1, 2]]), ("full", [np.eye(2)] * 2)],
)
def test_a_gaussian_hmm_built_by_hand_converts(covariance, covars):
    theirs = hmmlearn.GaussianHMM(2, covariance_type=covariance)
    theirs.startprob_, theirs.transmat_, theirs.means_ = [0.6, 0.4], np.full((2, 2), 0.5), np.eye(2)
    theirs.covars_, data = np.array(covars, float), np.random.default_rng(6).normal(size=(9, 2))
    assert ht.from_hmmlearn(theirs).log_likelihood(data) == pytest.approx(theirs.score(data))


def test_data_frames_are_matched_by_name():
    rng = np.random.default_rng(7)
    frame = pd.DataFrame({"heat": rng.normal(size=50), "load": rng.normal(100, 9, 50)})
    model = ht.fit(["low", "high"], frame, labels=pd.Series(["low", "high"] * 25, index=range(7, 57))).model
    shuffled = frame.assign(note="ok")[["note", "load", "heat"]]
    assert model.columns == ("heat", "load")
    assert model.score([shuffled, frame]).tolist() == alone_or_batched([model.score(frame.to_numpy())] * 2)
    with pytest.raises(ht.InputError, match="has no column 'load'"):
        model.score(frame.rename(columns={"load": "work"}))


EVENTS = ["on", "off", "off"] * 40
TABLE = np.random.default_rng(8).poisson(3, (40, 2))


@pytest.mark.parametrize(
    ("data", "options", "symbols", "lengths"),
    [
        (EVENTS, {"emissions": "words"}, ["off", "on"], [120]),
        (pd.Series(EVENTS), {"emissions": "words"}, ["off", "on"], [120]),
        ([EVENTS, EVENTS[:5]], {}, ["off", "on"], [120, 5]),
        (",".join(EVENTS), {"emissions": "words"}, ["off", "on"], [120]),
        (["on off", "off off on"], {"emissions": "words"}, ["off", "on"], [2, 3]),
        (["door open", "door shut"] * 9, {"emissions": "words"}, ["door open", "door shut"], [18]),
        ("a,b,b,a", {}, ["a", "b"], [4]),
        (["abba", "bab"], {}, ["a", "b"], [4, 3]),
        (["ab", "ba"] * 9, {"alphabet": "ab"}, ["a", "b"], [2] * 18),
        ([0, 1, None, 1], {}, ["0", "1"], [4]),
        (TABLE % 2, {"emissions": "categorical"}, ["0", "1"], [2] * 40),
        (TABLE, {"emissions": "poisson"}, None, [40]),
        (list(TABLE + 0.5), {}, None, [2] * 40),
        ([1, 2.5, 3], {}, None, [3]),
    ],
)
def test_training_and_scoring_read_the_data_alike(data, options, symbols, lengths):
    fitted = ht.fit(1, data, **options)
    assert (fitted.model.alphabet and list(fitted.model.alphabet)) == symbols
    assert fitted.model.encode(data)[0].lengths.tolist() == lengths
    assert np.sum(fitted.model.log_likelihood(data)) == pytest.approx(fitted.log_likelihoods[-1])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (EVENTS, "may be the words of one sequence, such as 'off', 'on'"),
        (",".join(EVENTS), "may be words between separators"),
        (" ".join(EVENTS), "may be words between separators"),
        (list("abba"), "each of the 4 sequences has one step"),
        ([[0.5], [1.5], [2.5]], "each of the 3 sequences has one step"),
        (TABLE, "a matrix of integers"),
        (TABLE.tolist(), "a matrix of integers"),
        ([TABLE, TABLE], "a matrix of integers"),
        (pd.DataFrame(TABLE), "a matrix of integers"),
        ((TABLE + 0.5).tolist(), "may be sequences or the steps of one"),
        (TABLE.T + 0.5, "more features than steps"),
        (np.array([[1.0, NAN]] * 3), "feature 2 is missing at every position"),
        ([NAN, NAN], "nothing to train on"),
    ],
)
def test_data_with_two_readings_is_refused(data, message):
    with pytest.raises(ht.InputError, match=message):
        ht.fit(2, data)
