"""The general graph: enumerated paths check the reference, and the reference checks each instruction set."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import chisquare

from hmmtail import MarkovBackground
from hmmtail._core import Reduction
from hmmtail.models import graph
from hmmtail.models.base import Tilt
from support.models import graph_model, random_graph, random_text
from support.paths import all_texts, chance, combined, graph_paths

KINDS = [("max", 1), ("forward", 1), ("free", 0.3), ("free", 4), ("average", 0.7)]


@pytest.mark.parametrize("seed", range(12))
def test_scores_match_enumerated_paths(seed, isa):
    rng = np.random.default_rng(seed)
    description = random_graph(rng, 2 + seed % 3)
    texts = [random_text(rng, "abc", length) for length in (0, 1, 2, 3, 4, 4)]
    paths = [graph_paths(description, text).sum(axis=1) for text in texts]
    for kind, temperature in KINDS:
        expected = [combined(scores, kind, temperature) for scores in paths]
        found = graph_model(description).score(texts, kind=kind, temperature=temperature)
        np.testing.assert_allclose(found, expected, atol=1e-9)  # doubles throughout


@pytest.mark.parametrize("scale", [1, 30, 1e4])
def test_extreme_models_score_as_on_the_reference(scale, isa, monkeypatch):
    rng = np.random.default_rng(int(scale))
    for _ in range(10):
        model = graph_model(random_graph(rng, 6, zeros=0.1, scale=scale))
        texts = [random_text(rng, "abc", length) for length in rng.integers(400, size=11)]
        for kind, temperature in KINDS:
            found = model.score(texts, kind=kind, temperature=temperature)
            with monkeypatch.context() as patch:
                patch.setenv("HMMTAIL_ISA", "reference")
                expected = model.score(texts, kind=kind, temperature=temperature)
            assert not np.isnan(found).any()
            np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-5)  # a tenth of the tolerance for ties


def tilted_case(seed, tilt, length):
    """A model that can emit the length, all texts, and log Z(D) of each from its paths."""
    rng = np.random.default_rng(seed)
    while True:
        description, texts = random_graph(rng, 3, alphabet="ab", zeros=0.15), all_texts("ab", length)
        log_z = np.array([combined(graph_paths(description, text) @ tilt, "forward") for text in texts])
        if np.isfinite(log_z).sum() > 4:
            return graph_model(description), texts, log_z


@pytest.mark.parametrize("markov", [False, True])
@pytest.mark.parametrize("memory", [graph.SAMPLER_MEMORY, 1], ids=["matrix", "checkpoints"])
@pytest.mark.parametrize("tilt", [Tilt(1, 1), Tilt(0.5, 1.4), Tilt(1.2, -0.6)])
def test_z_and_draws_follow_equation_9(tilt, memory, markov, monkeypatch):
    monkeypatch.setattr(graph, "SAMPLER_MEMORY", memory)
    model, texts, log_z = tilted_case(3, tilt, 5)
    background, chances = model.background, [chance(model.background, text) for text in texts]
    if markov:
        steps = {"aa": 0.8, "ab": 0.2, "ba": 0.45, "bb": 0.55}
        background = MarkovBackground("ab", [0.3, 0.7], [[0.8, 0.2], [0.45, 0.55]])
        chances = [(0.3 if t[0] == "a" else 0.7) * chance(steps, [t[i : i + 2] for i in range(4)]) for t in texts]
    joint = log_z + np.log(chances)

    sampler = model.sampler(tilt, 5, background)
    assert sampler.log_z == pytest.approx(logsumexp(joint), abs=1e-9)
    assert model.log_normalizers(tilt, np.array([5]), background, 1) == pytest.approx(logsumexp(joint), abs=1e-9)
    np.testing.assert_allclose(model.evaluate(model.encode(texts)[0], Reduction.sum, tilt, 1), log_z, atol=1e-9)

    drawn = sampler.draw(40_000, 1, 2).values.reshape(-1, 5)
    counts, expected = np.bincount(drawn @ 2 ** np.arange(5)[::-1], minlength=32), np.exp(joint - logsumexp(joint))
    assert not counts[expected == 0].any()
    assert chisquare(counts[expected > 0], 40_000 * expected[expected > 0]).pvalue > 1e-4
    np.testing.assert_array_equal(drawn.ravel(), sampler.draw(40_000, 1, 1).values)


def test_z_keeps_its_range_at_a_low_temperature():
    model, texts, log_z = tilted_case(3, Tilt(900, 900), 5)
    expected = logsumexp(log_z + np.log([chance(model.background, text) for text in texts]))
    assert model.sampler(Tilt(900, 900), 5, model.background).log_z == pytest.approx(expected, rel=1e-12)
