"""What the pictures of a family show."""

import numpy as np
import pytest

import hmmtail as ht
from hmmtail.models.base import Tilt


@pytest.mark.parametrize(("mode", "named"), [(None, "one whole domain"), ("local", "fragments")])
def test_sensitivity_is_the_share_of_the_named_foreground_that_passes(mode, named):
    profile = ht.build("m.hmm", ga=30)
    source = ht.load("m.hmm", mode=mode or "glocal", multihit=bool(mode))
    _, axes = ht.plot.rates(profile, 100, down_to=-2, points=2, foreground=source if mode else None).axes
    drawn = source.sampler(Tilt(), 100, source.background).draw(2000, 1, 1)
    # Three standard errors of the curve's 3% and of 2,000 draws.
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(np.mean(profile.score(list(drawn)) >= 30), abs=0.08)
    assert named in axes.get_legend().get_texts()[0].get_text()
