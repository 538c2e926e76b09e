"""The estimators in scikit-learn's own tools, against the models that they wrap."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import hmmtail as ht
from hmmtail.sklearn import HMMClassifier, HMMEstimator

SLOW, RESTLESS = (ht.HMM([0.5, 0.5], [[p, 1 - p], [1 - p, p]], ht.Gaussian([0, 4], [1, 1])) for p in (0.95, 0.2))
X = [model.sample(20 + seed, seed=seed) for model in (SLOW, RESTLESS) for seed in range(6)]
Y = ["slow"] * 6 + ["restless"] * 6


def test_a_grid_search_finds_the_number_of_states():
    for estimator, data in (HMMClassifier(), (X, Y)), (HMMEstimator(), (X[:6],)):
        assert GridSearchCV(estimator, {"states": [1, 2]}, cv=2).fit(*data).best_params_ == {"states": 2}


def test_the_classifier_follows_bayes_rule():
    classifier = pickle.loads(pickle.dumps(clone(HMMClassifier(1, lags=1)).fit(X[:9], Y[:9])))
    short = [sequence[:3] for sequence in X]
    joint = np.exp([ht.fit(1, part, lags=1).model.log_likelihood(short) for part in (X[6:9], X[:6])]).T * [3, 6]
    np.testing.assert_allclose(classifier.predict_proba(short), joint / joint.sum(axis=1, keepdims=True))
    assert is_classifier(classifier) and classifier.predict(X).tolist() == Y


@pytest.mark.parametrize(
    "data",
    [
        ["aaab", "aaba", "ccbc", "bccc"],
        np.array([[0, 0, 1], [0, 1, 0], [2, 2, 1], [1, 2, 2]]),
        [["up", "up"], ["up"], ["down"], ["down"]],
    ],
)
def test_classes_share_an_alphabet(data):
    classifier = HMMClassifier(1).fit(data, [0, 0, 1, 1])
    assert classifier.predict(data).tolist() == [0, 0, 1, 1]
    assert np.isfinite(classifier.predict_log_proba(data)).all()


def test_slips_are_named():
    with pytest.raises(NotFittedError):
        HMMClassifier().predict(X)
    with pytest.raises(ht.InputError, match="list of sequences"):
        HMMEstimator().fit(X[0])
    with pytest.raises(ht.InputError, match="12 sequences, but 3 labels"):
        HMMClassifier().fit(X, Y[:3])
