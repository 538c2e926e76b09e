"""The filter's kernels, against their recurrence in whole numbers; and how strict it is on real proteins."""

import numpy as np
import pytest

import hmmtail as ht
from hmmtail.engine import engine
from hmmtail.models.batch import Batch
from hmmtail.models.profile.profile import Profile
from hmmtail.search import filter
from hmmtail.search.library import Block
from hmmtail.search.stages import Targets
from support import data
from support.models import random_hmm
from support.stages import search_of


def whole_unit_profile(rng, nodes):
    """Its scores and gap costs are whole units, so that no rounding is in doubt."""
    hmm = random_hmm(rng, nodes)
    background = Profile(hmm).background.frequencies
    units = rng.integers(-30, -2, (nodes, 20))
    units[np.arange(nodes), rng.integers(20, size=nodes)] = rng.integers(4, 14, nodes)
    opening, extending = rng.integers(-30, -12, nodes), rng.integers(-3, 0, nodes)
    np.asarray(hmm.match_emissions)[1:] = background * np.exp(units / 8)
    moves = np.asarray(hmm.transition_probabilities)
    moves[1:] = 0.1, 0, 0, 0.5, 0, 0.5, 0
    moves[1:, 1], moves[1:, 4] = 2 * np.exp(opening / 8), np.exp(extending * 5 / 8)
    return Profile(hmm), units, opening - 8, extending * 6


def by_recurrence(units, opening, extending, codes, gapped):
    nodes = len(units) + len(units) % 2
    scores = np.zeros((21, nodes + 1), int)  # a last row for no residue, and a first column for no node
    scores[:20, 1 : len(units) + 1] = units.T
    opening, extending = (np.pad(each, (0, nodes - len(units))) for each in (opening, extending))
    h, w, best = np.zeros(nodes, int), np.zeros(nodes // 2, int), 0
    for x, y in np.append(codes, [20] * (len(codes) % 2)).astype(int).reshape(-1, 2):
        first = np.where(np.arange(nodes) < len(units), scores[x, :-1], 0)
        m = np.clip(np.append([0, 0], h)[:nodes] + first + scores[y, 1:], 0, 255)
        g = np.max([np.append([0] * back, w)[: len(w)] for back in range(3)], axis=0).repeat(2).astype(int) * gapped
        h, w = np.maximum(m, g), np.maximum(m + opening, g + extending).clip(0).reshape(-1, 2).max(axis=1)
        best = max(best, m.max())
    return best


@pytest.mark.parametrize("gapped", [False, True])
@pytest.mark.parametrize("nodes", [1, 14, 64, 65, 130, 201, 384, 385, 1100])
def test_scores_match_the_recurrence(nodes, gapped, isa):
    rng = np.random.default_rng(nodes)
    model, units, opening, extending = whole_unit_profile(rng, nodes)
    best = units.argmax(axis=1)
    pieces = [best[start : start + 12] for start in rng.integers(nodes, size=4)]
    broken = [np.delete(best[start : start + 20], np.s_[10 : 10 + gap]) for start, gap in ((0, 1), (nodes // 2, 4))]
    rows = [rng.integers(20, size=length) for length in (0, 1, 2, 31, 300)] + [*pieces, *broken, best]
    expected = [by_recurrence(units, opening, extending, codes, gapped) / 8 for codes in rows]
    for copies in 1, 30:  # many residues have their pairs' scores summed beforehand
        batch = Batch.of_arrays([codes.astype(np.uint8) for codes in rows] * copies)
        assert Block([model]).native.filter_scores(0, gapped, batch, engine(1)).tolist() == expected * copies


def test_the_filter_grows_stricter_with_the_cutoff():
    model = ht.load(data.DEHYDROGENASE)
    batch = model.encode(list(data.read_fasta(data.PROTEOME).values()))[0]
    scores, stages, counts = model.score_batch(batch, model.scoring("forward"), 1), search_of([model]).stages(0), []
    for cutoff in 5.0, 14.0, 30.0:
        margins = filter.margins(np.array([cutoff]), None, bounded=True)
        kept = stages.select(Targets(batch, model.alphabet), np.array(-np.inf), margins=margins, adjust=False)["piece"]
        assert set(kept) >= set(np.flatnonzero(scores >= cutoff + 5))
        counts.append(len(kept))
    assert len(batch) / 2 > counts[0] > 2 * counts[1] > 4 * counts[2] > 0
