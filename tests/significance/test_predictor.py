"""The predictor, against a plain restatement of cpp/null/predictor.hpp and periods.hpp."""

from dataclasses import replace

import numpy as np
import pytest

from hmmtail.arrays import normalized
from hmmtail.models.alignment.substitution import ROBINSON, Substitution
from hmmtail.models.alphabet import DNA, PROTEIN, Alphabet
from hmmtail.models.batch import Batch
from hmmtail.significance.predictor import _similarity, _substitutions, predictor_for


def periods(repeats, alphabet, codes):
    """Each lag, with the share of identical pairs in its run. Every run of chunks is tried."""
    size, length, (scores, unknown) = len(alphabet), len(codes), _similarity(alphabet)
    chunks, lags = -(-length // 16), np.arange(1, repeats.longest + 1)
    table = np.pad(scores.astype(int), (0, 1), constant_values=unknown)
    padded, places = (
        np.append(np.minimum(codes, size), [size] * (16 + repeats.longest)),
        np.arange(16 * chunks)[:, None],
    )
    sums = table[padded[places], padded[places + lags]].reshape(chunks, 16, len(lags) // 8, 8).sum(axis=1)
    excess = (sums - sums.sum(axis=2, keepdims=True) // 8 - repeats.toll).reshape(chunks, len(lags))
    for _ in range(4):
        totals = np.vstack([0 * lags, excess.cumsum(axis=0)])
        runs = (totals - np.minimum.accumulate(totals)) * (lags >= repeats.shortest) * (lags < length)
        if runs.max() < repeats.lowest:
            return
        lag = runs.max(axis=0).argmax() + 1
        end = runs[:, lag - 1].argmax()
        first = np.flatnonzero(runs[:end, lag - 1] == 0)[-1]
        pairs = padded[np.arange(16 * first, 16 * end)[:, None] + [0, lag]]
        yield lag, np.mean([a == b for a, b in pairs if max(a, b) < size])
        excess[first:end, lags % lag == 0] = excess[:, lag - 1] = 0


def one_direction(experts, reset, codes, base):
    """Each expert is a period, a table and its constants, and counts afresh at each residue. The base gets the rest of
    the prior weight."""
    prior, size = np.array([expert.prior for *_, expert in experts]), base.shape[1]
    weights = prior = np.append(prior, 1 - prior.sum())
    rows = base.copy()
    for i in np.flatnonzero(codes < size):
        guesses = []
        for period, table, expert in experts:
            before = codes[np.arange(i - period, -1, -period)]
            before = before[before < size]
            fades = expert.fade ** np.arange(len(before))
            guesses.append(
                (fades @ table[before] + expert.pseudocounts * base[i]) / (fades.sum() + expert.pseudocounts)
            )
        guesses = np.array([*guesses, base[i]])
        rows[i] = weights @ guesses
        weights = (1 - reset) * weights * guesses[:, codes[i]] / rows[i, codes[i]] + reset * prior
    return rows


def both_directions(experts, reset, codes, base, power):
    forward, backward = (one_direction(experts, reset, codes[::step], base[::step])[::step] for step in (1, -1))
    return normalized(base * (forward * backward / base**2) ** power, 0)


def restated(predictor, alphabet, f, codes):
    """The predictions, and the lags that were taken."""
    identity, spread, total = np.eye(len(f)), _substitutions(alphabet), sum(e.prior for e in predictor.compositions)
    experts = [(1, identity, each._replace(prior=each.prior / total)) for each in predictor.compositions]
    rows, kept, taken = (
        both_directions(experts, predictor.reset, codes, np.tile(f, (len(codes), 1)), 1),
        f @ np.diag(spread),
        set(),
    )
    for repeats in predictor.repeats:
        base, margin = rows.copy(), repeats.longest
        for start in range(0, max(len(codes) - 2 * margin, 1), 2 * margin):
            stretch, experts = slice(start, start + 4 * margin), []
            for lag, same in periods(repeats, alphabet, codes[stretch]):
                sharpness = min(repeats.longest_sharp / lag, 1) * (same - kept) / (1 - kept) if same > kept else 0
                experts.append((lag, spread + sharpness * (identity - spread), repeats.expert))
                taken.add(lag)
            found = both_directions(experts, predictor.reset, codes[stretch], base[stretch], 1 - repeats.halved / 2)
            skipped = margin if start else 0  # the next stretch overwrites this one's other margin
            rows[stretch][skipped:] = found[skipped:]
    return rows, taken


@pytest.fixture(scope="module", params=[PROTEIN, DNA, Alphabet("abcdefg")], ids=len)
def case(request):
    """Three repeats, of which two have diverged, and some unknown residues. Shorter stretches keep it quick."""
    alphabet, rng, size = request.param, np.random.default_rng(0), len(request.param)
    f, predictor = rng.dirichlet(np.full(size, 9)), predictor_for(alphabet)
    predictor = replace(predictor, repeats=tuple(r._replace(longest=min(r.longest, 80)) for r in predictor.repeats))
    parts = [rng.integers(size, size=30)]
    for unit, copies, changed in (7, 9, 0), (71, 4, 0.2), (14, 6, 0.3):
        repeat = np.tile(rng.integers(size, size=unit), copies)
        parts.append(np.where(rng.random(len(repeat)) < changed, rng.integers(size, size=len(repeat)), repeat))
    codes = np.concatenate(parts).astype(np.uint8)
    codes[[3, 50, *range(200, 220)]] = size
    sequences = [codes, codes[:0], codes[:1], codes[25:90]]
    rows, taken = zip(*(restated(predictor, alphabet, f, each) for each in sequences), strict=True)
    assert {7, 14, 71} <= taken[0]
    return predictor, alphabet, f, sequences, np.vstack(rows)


def test_predictions_match_counting_afresh(case, isa):
    predictor, alphabet, f, sequences, expected = case
    found = predictor.predict(Batch.of_arrays(sequences), alphabet, f, 2)
    np.testing.assert_allclose(found.predictions[:, : len(alphabet)], expected, rtol=1e-4)  # floats, over 500 residues


def test_a_sequence_without_repeats_is_predicted_by_its_composition(isa):
    batch, f = Batch.of_rows(np.random.default_rng(1).integers(20, size=(40, 300)).astype(np.uint8)), np.full(20, 0.05)
    whole = predictor_for(PROTEIN)
    a, b = (each.predict(batch, PROTEIN, f, 1).predictions.reshape(40, -1) for each in (whole, whole.without_repeats))
    assert np.mean((a == b).all(axis=1)) > 0.8  # a chance period costs time, and next to no score


def test_the_predictor_has_biopythons_blosum62():
    odds = _substitutions(PROTEIN) / ROBINSON
    scores = Substitution.of("BLOSUM62").scores[:20, :20]
    np.testing.assert_allclose(2 * np.log2(odds / odds[:, :1]), scores - scores[:, :1], atol=1e-9)
