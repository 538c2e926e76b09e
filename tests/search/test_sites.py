"""Sites against every window listed, and their p-values against every word."""

import numpy as np
import pytest

import hmmtail as ht
from hmmtail.models.batch import Batch
from support.models import random_text
from support.seam import every_sequence

AMINO = "ACDEFGHIKLMNPQRSTVWY"


def listed_sites(motif, background, targets):
    """{(target, start, strand): (score, p, match)} for every window, with p summed over all words."""
    width, words = motif.width, every_sequence(len(motif.alphabet), motif.width)
    chances = np.exp(motif.check_background(background).log_probability(Batch.of_rows(words), 1))
    found = {}
    for strand, read in (("+", words), ("-", 3 - words[:, ::-1]))[: 1 + motif.both_strands]:
        scores = motif.scores[np.arange(width), read].sum(axis=1)
        order = np.argsort(-scores)
        tails = chances[order].cumsum()[
            np.searchsorted(-scores[order], -scores + 1e-4 + 1e-6 * abs(scores.clip(-1e9)), "right") - 1
        ]
        for name, text in targets.items():
            codes = np.array([str(motif.alphabet).find(letter) for letter in text.ljust(width, "-")])
            windows = np.lib.stride_tricks.sliding_window_view(codes, width)
            indexes = windows.clip(0) @ len(motif.alphabet) ** np.arange(width)[::-1]
            for start in np.flatnonzero((windows >= 0).all(axis=1) & (scores[indexes] > -np.inf)).tolist():
                word = indexes[start]
                found[name, start + 1, strand] = scores[word], tails[word], read[word]
    return found


def check_sites(motif, targets, pvalue, background=None, widest=0.01):
    every = listed_sites(motif, background, targets)
    sites = list(ht.scan_sites(motif, targets, pvalue=pvalue, background=background, threads=2))
    keys = [(site.target, site.start, site.strand) for site in sites]
    assert keys == sorted(set(keys)) and len(keys) > 10
    assert {key for key, (_, p, _) in every.items() if p <= pvalue / 10**widest} <= set(keys)
    for key, site in zip(keys, sites, strict=True):
        score, p, match = every[key]
        assert (site.end - site.start + 1, site.match) == (motif.width, motif.alphabet.decode(match))
        assert abs(site.score - score) < 1e-9 and site.log10_p <= np.log10(pvalue) + 1e-9
        assert site.log10_p - site.log10_p_error - 1e-9 <= np.log10(p) <= site.log10_p + 1e-9
        assert site.log10_p_error <= widest


@pytest.mark.parametrize("width", [5, 8])
def test_dna_sites_on_both_strands(isa, width):
    rng = np.random.default_rng(width)
    motif = ht.Motif(rng.normal(size=(width, 4)), both_strands=True)
    best = motif.alphabet.decode(motif.scores.argmax(axis=1))
    # The best word spans two targets, holds an N, ends a target, and straddles two blocks of the search.
    targets = {"a": best[:3], "b": best[3:] + best[:2] + "N" + best[3:] + best, "c": ""}
    targets["d"] = random_text(rng, "ACGT", 2**14 - 3 * width - 2) + best + random_text(rng, "ACGTN", 999) + best
    check_sites(motif, targets, 0.01)


def test_whole_scores_are_exact_under_a_markov_chain():
    rng = np.random.default_rng(1)
    chain = ht.MarkovBackground("ACGT", rng.dirichlet([5] * 16), rng.dirichlet([2] * 4, 16))
    scores = rng.integers(-5, 4, (7, 4)).astype(float)
    scores[0, 0], scores[3, 1] = -np.inf, -1e8
    check_sites(ht.Motif(scores, both_strands=True), {"a": random_text(rng, "ACGT", 3000)}, 0.02, chain, widest=1e-12)


@pytest.mark.parametrize(("alphabet", "width", "pvalue"), [(AMINO, 3, 0.02), ("ab", 11, 0.02), ("abc", 1, 1)])
def test_other_alphabets(isa, alphabet, width, pvalue):
    rng = np.random.default_rng(2)
    motif = ht.Motif(rng.normal(size=(width, len(alphabet))), alphabet=alphabet)
    check_sites(motif, {"a": random_text(rng, alphabet, 3000)}, pvalue)


def test_p_values_below_the_range_of_a_double():
    (site,) = ht.scan_sites(ht.Motif([[1, 0, 0, 0]] * 600), ["A" * 600], pvalue=1e-300)
    assert site.log10_p == pytest.approx(-600 * np.log10(4))


def test_several_motifs_give_the_sites_of_each():
    rng = np.random.default_rng(3)
    motifs = [ht.Motif(rng.normal(size=(4 + i, 4)), both_strands=bool(i % 2), name=f"m{i}") for i in range(5)]
    targets = {"a": random_text(rng, "ACGT", 70_000)}  # more than is searched at once at this p-value
    apart = [site for motif in motifs for site in ht.scan_sites(motif, targets, pvalue=0.25)]
    assert list(ht.scan_sites(motifs, targets, pvalue=0.25)) == sorted(apart, key=lambda site: site.start)


def test_q_values_and_the_other_cut_offs_against_scipy():
    from scipy.stats import false_discovery_control

    rng = np.random.default_rng(4)
    motif = ht.Motif(rng.integers(-9, 9, (7, 4)), both_strands=True)
    best = motif.alphabet.decode(motif.scores.argmax(axis=1))
    targets = {
        f"t{i}": "N" * (i % 3) + random_text(rng, "ACGT" * 9 + "N", 40) + best * (i % 2) + "N*"[: i % 3]
        for i in range(60)
    }
    every = listed_sites(motif, None, {name: text.rstrip("*") for name, text in targets.items()})
    q = dict(zip(every, false_discovery_control([min(p, 1) for _, p, _ in every.values()]), strict=True))

    def found(**cut):
        return {(site.target, site.start, site.strand): site.qvalue for site in ht.scan_sites(motif, targets, **cut)}

    # p-values are rounded up to 1e-4 in log10.
    assert found(fdr=0.2) == pytest.approx({key: value for key, value in q.items() if value <= 0.2}, rel=3e-4)
    assert len(found(fdr=0.2)) >= 30
    assert all(value >= q[key] for key, value in found(pvalue=0.01).items())
    assert found(score=20).keys() == {key for key, (score, _, _) in every.items() if score >= 20}
    assert found(score=20, pvalue=1e-3).keys() == found(score=20).keys() & found(pvalue=1e-3).keys()


@pytest.mark.parametrize(
    ("motifs", "options", "message"),
    [
        ([], {}, "motifs is empty"),
        (ht.Alignment("BLOSUM62"), {}, "must be motifs"),
        (ht.Motif([[1, 0, 0, 0]]), {"pvalue": 0}, "pvalue"),
        ([ht.Motif([[1, 0, 0, 0]]), ht.Motif([[1, 0]], alphabet="ab")], {}, "different alphabets"),
    ],
)
def test_refusals_name_the_cause(motifs, options, message):
    with pytest.raises(ht.InputError, match=message):
        ht.scan_sites(motifs, ["ACGT"], **options)
