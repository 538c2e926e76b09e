"""q-values, against scipy's Benjamini-Hochberg."""

import numpy as np
import pytest
from scipy.stats import false_discovery_control

import hmmtail as ht
from hmmtail.demo import demo_profile
from hmmtail.search import database
from hmmtail.significance.fdr import Discoveries

BIN = 2.4e-4  # a p-value is rounded up by at most 1e-4 in log10


def test_q_values_match_scipy_though_added_in_parts():
    rng = np.random.default_rng(0)
    p = np.concatenate([rng.random(900), rng.random(80) ** 9, np.full(20, 1e-3)])
    discoveries = Discoveries(np.log10(len(p)))
    for part in np.array_split(rng.permutation(p), 3):
        discoveries.add(np.log10(part))
    np.testing.assert_allclose(10 ** discoveries.log10_q(np.log10(p)), false_discovery_control(p), rtol=BIN)


@pytest.mark.parametrize("chunk", [1 << 23, 5000])
def test_a_scan_lists_what_the_rule_accepts_among_all_targets(chunk, monkeypatch):
    """Weak members are many, so that the rule accepts p-values far beyond any usual E-value."""
    monkeypatch.setattr(database, "_SLAB", chunk)
    model = demo_profile()
    members = model.sampler(ht.models.base.Tilt(0.8, 0.8), 32, model.background).draw(300, 0, 1)
    texts = [model.alphabet.decode(codes) for codes in (*members, *model.background.draw(300, 32, 1, 1))]
    everything = list(ht.scan(model, texts, all_targets=True, domains=False))
    expected = false_discovery_control([10**hit.log10_p for hit in everything])
    np.testing.assert_allclose([hit.qvalue for hit in everything], expected, rtol=BIN)

    listed = list(ht.scan(model, texts, fdr=0.2, domains=False))
    assert sorted(hit.index for hit in listed) == np.flatnonzero(expected <= 0.2).tolist()
    np.testing.assert_allclose([hit.qvalue for hit in listed], expected[[hit.index for hit in listed]], rtol=2 * BIN)
    assert listed[-1].evalue > 10
    assert list(ht.scan(model, texts, 1, fdr=0.2, domains=False)) == [hit for hit in listed if hit.evalue <= 1]
    assert all(hit.qvalue >= expected[hit.index] * (1 - BIN) for hit in ht.scan(model, texts, 1, domains=False))
