"""What the pictures of a family show."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyhmmer
import pytest
from scipy.stats import entropy

import hmmtail as ht
from hmmtail.models.base import Tilt
from support.commands import refusal, run


@pytest.mark.parametrize(("mode", "named"), [(None, "one whole domain"), ("local", "fragments")])
def test_sensitivity_is_the_share_of_the_named_foreground_that_passes(mode, named):
    profile = ht.build("m.hmm", ga=30)
    source = ht.load("m.hmm", mode=mode or "glocal", multihit=bool(mode))
    _, axes = ht.plot.rates(profile, 100, down_to=-2, points=2, foreground=source if mode else None).axes
    drawn = source.sampler(Tilt(), 100, source.background).draw(2000, 1, 1)
    # Three standard errors of the curve's 3% and of 2,000 draws.
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(np.mean(profile.score(list(drawn)) >= 30), abs=0.08)
    assert named in axes.get_legend().get_texts()[0].get_text()


def stacks(figure):
    """The top of each column's highest letter."""
    tops = {}
    for axes in figure.axes:
        for box in (path.get_extents() for path in axes.collections[0].get_paths()):
            column = round((box.x0 + box.x1) / 2)
            tops[column] = max(tops.get(column, 0), box.y1)
    return tops


def test_a_logos_stacks_are_the_columns_information():
    hmm = ht.load("m.hmm").hmm
    background = pyhmmer.plan7.Background(hmm.alphabet).residue_frequencies
    bits = {node: entropy(hmm.match_emissions[node], background, base=2) for node in range(3, 59)}
    assert stacks(ht.plot.logo("m.hmm", columns=(3, 58))) == pytest.approx(bits, abs=1e-4)  # HMMER's floats
    motif = ht.Motif.from_counts([[8, 0, 0, 0], [4, 0, 0, 4]], pseudocount=0)
    assert stacks(ht.plot.logo(motif)) == pytest.approx({1: 2, 2: 1})
    run("plot m.hmm --logo --columns 1-5 -o logo.svg")
    assert Path("logo.svg").stat().st_size and "a logo is of a profile" in refusal("plot coin.json --logo -o logo.png")


def test_every_box_has_a_backbone_and_a_name():
    first = next(ht.annotate("m.hmm", "t.fa"))
    crowd = [replace(first, model=f"family{i}", start=1 + 9 * i, end=8 + 9 * i, length=2000) for i in range(25)]
    nested = [replace(first, target="other", start=start, end=end, length=900) for start, end in ((1, 800), (300, 500))]
    figure = ht.plot.architectures([*crowd, *nested])
    (axes,), (legend,) = figure.axes, figure.legends
    assert [text.get_text() for text in legend.get_texts()] == [domain.model for domain in crowd]
    assert len({(patch.get_facecolor(), patch.get_hatch()) for patch in legend.get_patches()}) == 25
    lines = [segment for lines in axes.collections for segment in lines.get_segments()]
    assert [(end[1], end[0]) for start, end in lines if end[0] > start[0]] == [(0, 2000.5), (1, 900.5), (2, 900.5)]


def test_posteriors_are_drawn_for_ordinary_hmms_alone():
    with pytest.raises(ht.InputError, match="not for a Motif"):
        ht.plot.posteriors(ht.Motif(np.eye(4)), "ACGT")


def test_a_calibration_is_drawn_at_one_length_as_at_a_list_of_one():
    calibration = ht.calibrate(ht.load("m.hmm"))
    one, listed = (calibration.plot(lengths=each, down_to=-3).axes[0].lines for each in (30, [30]))
    assert [line.get_label() for line in one] == ["length 30"]
    np.testing.assert_array_equal(one[0].get_xydata(), listed[0].get_xydata())
