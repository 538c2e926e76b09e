"""Lower tails that are drawn symbol by symbol, against exact distributions."""

import numpy as np
import pytest
from scipy.special import logsumexp

import hmmtail as ht
from hmmtail.rates import stepwise
from hmmtail.rates.arguments import experiment_of
from hmmtail.sampling.experiment import lowest_tie
from support.exact import best_path_tail, best_run, best_run_tails, looping_model
from support.hmms import random_model
from support.models import graph_model
from support.seam import check_estimate, every_sequence

MOVES = np.array([[-2, -1, 0], [-1, -4, -2], [0, -3, -1]])
SCORES = np.array([[-1, 2], [1, 0], [-2, 3]])


def tangled():
    """Many paths emit each sequence."""
    names = "xyz"
    steps = [{"from": u, "to": v, "score": int(MOVES[i, j])} for i, u in enumerate(names) for j, v in enumerate(names)]
    steps += [step for name in names for step in ({"from": "in", "to": name}, {"from": name, "to": "out"})]
    states = {
        name: {"emit": dict(zip("ab", row.tolist(), strict=True))} for name, row in zip(names, SCORES, strict=True)
    }
    fields = {"alphabet": "ab", "background": {"a": 0.4, "b": 0.6}, "start": "in", "end": "out"}
    return graph_model(fields | {"states": states | {"in": {}, "out": {}}, "transitions": steps})


def estimate(model, threshold, length, source=None, seed=0):
    experiment = experiment_of(model, model.scoring("max"), length, source or model.background, seed, 1)
    return stepwise.lower_tail(experiment.branch("lower", -1), np.nextafter(-lowest_tie(threshold), np.inf), 0.1)


def test_a_far_tail_of_many_paths_matches_the_exact_distribution():
    scores, chances = best_path_tail(MOVES, SCORES, [0.4, 0.6], 400)
    threshold = scores[np.searchsorted(chances.cumsum(), 1e-50)]
    check_estimate(estimate(tangled(), threshold, 400), np.log10(chances[scores < threshold].sum()))


def test_a_local_score_matches_its_running_sum():
    check_estimate(estimate(best_run(), 3, 300), best_run_tails(3, 300)[1])


def test_a_sequence_that_the_model_cannot_emit_is_in_the_tail():
    model = looping_model({"H": 1, "T": -1}, {"H": 0.5, "T": 0.4999, "E": 1e-4})
    check_estimate(estimate(model, -90, 100), np.log10(1 - 0.9999**100))


@pytest.mark.parametrize("source", ["foreground", "markov"])
def test_other_sources_match_enumeration(source):
    model, every = random_model(np.random.default_rng(1), ends=True), every_sequence(3, 9)
    noise = ht.MarkovBackground.fit("0120012210211", order=2)
    batch, scores = model.encode(every)[0], model.score(every, kind="max")
    logs = model.log_likelihood(every) if source == "foreground" else noise.log_probability(batch, 1)
    threshold = np.quantile(scores, 0.01)
    found = estimate(model, threshold, 9, model if source == "foreground" else noise)
    check_estimate(found, (logsumexp(logs[scores < lowest_tie(threshold)]) - logsumexp(logs)) / np.log(10))
