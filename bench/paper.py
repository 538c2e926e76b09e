"""The experiment of Newberg (2009), Figure 3, and its guess that curves for two lengths differ by an affine map.

python bench/paper.py [FIGURE.png]

The paper's profile is not published. Like it, this one has 100 nodes and is random. Its emissions are Dirichlet(0.5),
chosen to be about as sharp as the paper's rates imply. Scores are raw nats, as the paper's seem to be.
"""

import sys
import time

import numpy as np

import hmmtail as ht
from hmmtail.demo import random_profile
from hmmtail.models.profile.profile import Profile
from hmmtail.output.figure import new_axes, save
from hmmtail.plot.curves import draw_estimates

LENGTH, TOP = 200, 250


def paper_profile():
    rng, hmm = np.random.default_rng(2009), random_profile(100).hmm
    np.asarray(hmm.match_emissions)[1:] = rng.dirichlet(np.full(20, 0.5), 100)
    hmm.name = "A random profile of 100 nodes"
    return Profile(hmm)


def in_bits(model, nats):
    return (nats - model.offset(np.array([LENGTH]))[0]) / model.unit


def figure_3(model, path):
    nats, rates = np.arange(1, 1001) * TOP / 1000 - 10, {}
    for name, rate in ("true", ht.true_positive_rate), ("false", ht.false_positive_rate):
        for kind in "forward", "max":
            start = time.perf_counter()
            found = rates[f"{kind}: {name} positive rate"] = rate(
                model, in_bits(model, nats), LENGTH, kind=kind, threads=1
            )
            print(
                f"{kind}, {name} positives: {time.perf_counter() - start:.0f} s for 1,000 thresholds, "
                f"{sum(estimate.converged for estimate in found)} converged; "
                f"log10 {found[np.searchsorted(nats, 100)].log10:.1f} at 100 nats",
                flush=True,
            )
    figure, (axes,) = new_axes(f"{model.name}, length {LENGTH}", "threshold (raw nats)", "log10 rate")
    for label, estimates in rates.items():
        draw_estimates(axes, nats, estimates, label=label, linestyle="--" if "true" in label else "-")
    axes.legend(frameon=False, loc="lower left")
    save(figure, path)


def the_papers_recipe(model):
    """Its estimator 3, with the 1,000 draws of its figure, beside ours."""
    for nats in 50, 100, 125, 150, 200:
        recipe, ours = (
            ht.true_positive_rate(model, in_bits(model, nats), LENGTH, **options).log10
            for options in ({"method": "paper3", "samples": 1000}, {})
        )
        print(f"log10 true positive rate at {nats} nats: {recipe:.2f} by the paper's recipe, {ours:.2f} by ours")


def affine_map(model):
    """The map takes (median score, log 1/2) and (top score, its rate) to the same points at the other length."""
    calibration = ht.calibrate(model, kind="max")

    def ends(length):
        top = ht.threshold(model, length=length, log10_rate=-2.0 * length, kind="max", samples=2048).score
        return (
            calibration.threshold(0.5, length),
            top,
            ht.false_positive_rate(model, top - 0.01, length, kind="max").log10,
        )

    for short, long in (16, 32), (32, 64), (64, 256):
        (low, high, deepest), (other_low, other_high, other_deepest) = ends(short), ends(long)
        cells = []
        for share in 0.03, 0.1, 0.3, 0.6, 0.9:
            mapped = calibration.log10_p(low + share * (high - low), short)[0] * other_deepest / deepest
            sampled = ht.false_positive_rate(
                model, other_low + share * (other_high - other_low), long, kind="max"
            ).log10
            cells.append(f"{mapped:.1f} / {sampled:.1f}")
        print(f"length {short} to {long}, log10 mapped / sampled:", *cells, sep="   ", flush=True)


if __name__ == "__main__":
    figure_3(paper_profile(), sys.argv[1] if sys.argv[1:] else "paper.png")
    the_papers_recipe(paper_profile())
    affine_map(paper_profile())
