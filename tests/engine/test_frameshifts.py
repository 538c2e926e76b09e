"""The recurrence with frameshifts, against every path listed one by one; and its sampler, against every sequence."""

import itertools
import math

import numpy as np
import pytest

from hmmtail import _core
from hmmtail.engine import engine
from hmmtail.models.alphabet import PROTEIN
from hmmtail.models.batch import Batch
from hmmtail.models.frameshift import Frameshifted
from hmmtail.models.profile.profile import DD, DM, ENTRY, II, IM, MD, MI, MM, Profile
from hmmtail.search import random_dna
from hmmtail.search.nucleotides import codon_table, codons_of
from support.models import random_hmm

TABLE = codon_table(1, PROTEIN)
FLOATS = 2e-5  # a few hundred roundings of 6e-8


def paths(model, codes, divisors=None):
    """The weight, steps, first base, last base and first node of every local path."""
    t, odds, size = model.transitions, model.odds, len(codes)

    def enter(state, k, i, weight, steps):
        if state == "M":
            for bases in (n for n in (2, 3, 4) if i + n <= size):
                whole = odds[k, codes[i]] / (1 if divisors is None else divisors[i, k])
                yield from leave("M", k, i + bases, weight * (whole if bases == 3 else model.shift), f"{steps}{bases}")
        elif state == "D" or i + 3 <= size:
            yield from leave(state, k, i + 3 * (state == "I"), weight, steps + state)

    def leave(state, k, i, weight, steps):
        if state != "I":
            yield weight, steps, i
        moves = {"M": {"M": MM, "I": MI, "D": MD}, "I": {"M": IM, "I": II}, "D": {"M": DM, "D": DD}}[state]
        for to, move in moves.items() if k + 1 < len(t) else ():
            yield from enter(to, k + (to != "I"), i, weight * t[k, move], steps)

    for start, k in itertools.product(range(size), range(len(t))):
        yield from ((weight, steps, start, end, k) for weight, steps, end in enter("M", k, start, t[k, ENTRY], ""))


def log_sum(found):
    total = math.fsum(path[0] for path in found)
    return math.log(total) if total else -math.inf


def small_model(seed):
    rng = np.random.default_rng(seed)
    return rng, Frameshifted(Profile(random_hmm(rng, 1 + seed % 4, zeros=0.15 * (seed % 2), gaps=0.4)), 0.05)


@pytest.mark.parametrize("seed", range(4))
def test_plain_and_adjusted_sums_match_enumeration(isa, seed):
    rng, model = small_model(seed)
    batch = Batch.of_arrays([rng.integers(25, size=size, dtype=np.uint8) for size in rng.permutation(18) % 15])
    expected = [log_sum(paths(model, codes)) for codes in batch]
    np.testing.assert_allclose(model.sums(batch, 1), expected, atol=FLOATS)
    np.testing.assert_allclose(model.locate(batch, 1).log_odds, expected, atol=1e-12)

    predictions = rng.dirichlet(np.ones(20) / 2, len(batch.values)).astype(np.float32)
    shares = model.odds[:, :20] / (model.odds[:, :20] @ model.profile.background.probabilities.T)
    divisors = np.maximum(predictions @ shares.T, math.exp(-0.36))
    expected = [
        log_sum(paths(model, codes, divisors[start:])) for codes, start in zip(batch, batch.starts, strict=True)
    ]
    np.testing.assert_allclose(model.sums(batch, 1, predictions), expected, atol=FLOATS)


@pytest.mark.parametrize("seed", range(8))
def test_an_alignment_is_the_best_of_the_paths_between_its_ends(seed):
    rng, model = small_model(seed)
    codes, best = rng.integers(25, size=14, dtype=np.uint8), {}
    for weight, steps, start, end, k in paths(model, codes):
        if weight and steps[-1] != "D":
            best.setdefault((start, end, k, k + len(steps) - steps.count("I")), {})[steps] = weight
    start, end, first, last = np.array(list(best)).T
    found = model._native.align(Batch(codes, start, end - start), first.tolist(), last.tolist(), engine(1))
    assert [each[steps] for each, steps in zip(best.values(), found, strict=True)] == pytest.approx(
        [max(each.values()) for each in best.values()], rel=1e-12, abs=0
    )


@pytest.mark.parametrize("nodes", [12, 120, 420], ids=["floats", "doubles", "wide"])
def test_a_hit_of_any_strength_has_the_sum_and_the_place_of_the_reference(isa, monkeypatch, nodes):
    rng = np.random.default_rng(nodes)
    model = Frameshifted(Profile(random_hmm(rng, nodes, sharpness=8, gaps=0.01)), 0.01)
    hit = np.repeat(model.odds[:, :20].argmax(axis=1), 3)
    hit[np.arange(len(hit)) % 3 > 0] = 23  # stops, in the other frames
    codes = np.concatenate([np.full(100, 23), np.delete(hit, 3 * (nodes // 2) + 1), np.full(7, 23)]).astype(np.uint8)
    batch = Batch(codes, np.array([0, 0]), np.array([len(codes), 50]))
    sums, found = model.sums(batch, 1), model.locate(batch, 1)
    assert np.searchsorted([88, 709], sums[0]) == [12, 120, 420].index(nodes)  # the nats that each type can hold
    assert [column[0] for column in found[1:]] == [100, 99 + 3 * nodes, 0, nodes]
    monkeypatch.setenv("HMMTAIL_ISA", "reference")
    np.testing.assert_allclose([sums, found.log_odds], [model.sums(batch, 1)] * 2, atol=FLOATS)


@pytest.mark.parametrize("shift", [0, 0.1])
def test_weighted_draws_give_the_probabilities_of_random_dna(monkeypatch, shift):
    monkeypatch.setattr(random_dna, "_DRAWS", 20_000)
    model = Frameshifted(Profile(random_hmm(np.random.default_rng(0), 3, sharpness=2, gaps=0.4)), 0.05)
    draws = random_dna.draw(model.transitions, model.odds, shift, TABLE, 0.3, 3, seed=1)
    every = np.indices([4] * 9, np.uint8).reshape(9, -1).T
    chances = random_dna.base_frequencies(0.3)[every].prod(axis=1)
    scores, drawn = (model.sums(codons_of(each, TABLE), 1) for each in (Batch.of_rows(every), draws.bases))
    for bar in np.quantile(scores, [0.5, 0.9, 0.99]):
        terms = draws.weights * (drawn > bar)
        error = math.hypot(terms.std() * math.sqrt(len(terms)), 0.01 * terms.sum())  # the second is that of Z
        assert terms.sum() == pytest.approx(chances[scores > bar].sum(), abs=4 * error) and error < 0.15 * terms.sum()


def test_the_odds_of_a_gene_are_those_of_each_place_where_it_may_end():
    assert _core.gene_odds(np.ones((1, 50)), 0.02, 0.1) == pytest.approx([1])
    ratios = np.array([[2, 9, 9, 3, 9, 9, 0, 9, 9, 5.0]])
    assert _core.gene_odds(ratios, 0, 0.1) == pytest.approx([0.1 * (1 + 0.9 * 2 + 0.81 * 6)])
