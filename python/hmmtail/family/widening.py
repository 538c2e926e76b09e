"""The profile for an iterated search's next round, which must find members that are further away than those it has."""

from typing import Literal

import numpy as np

from hmmtail.models.msa import MultipleAlignment, build_hmm
from hmmtail.models.profile.profile import Profile

# Members were found by the last profile and aligned to it, so they have fewer and shorter gaps than the rest of their
# family. These were chosen with 200 queries from half of SCOP's folds; bench/iterate.py draws on the other half.
_OPENING_FACTOR = 2.5
_CLOSING_FACTOR = 0.7
_MOST_TREE_WEIGHTED = 500  # rows; weights from a tree found 3% more members, but take cubic time


def next_profile(alignment: MultipleAlignment, last: Profile) -> Profile:
    """As hmmbuild makes it from the marked columns, but with Gerstein's weights and more gaps."""
    weighting: Literal["gsc", "pb"] = "gsc" if len(alignment.names) <= _MOST_TREE_WEIGHTED else "pb"
    hmm = build_hmm(alignment.to_pyhmmer(), last.alphabet, hand=True, weighting=weighting)
    if len(alignment.names) > 1:
        moves = np.asarray(hmm.transition_probabilities)[1:-1]  # MM, MI, MD; IM, II; DM, DD
        moves[:, 1:3] *= _OPENING_FACTOR
        moves[:, :3] /= moves[:, :3].sum(axis=1, keepdims=True)
        moves[:, [3, 5]] *= _CLOSING_FACTOR
        moves[:, [4, 6]] = 1 - moves[:, [3, 5]]
    return Profile(hmm, mode=last.mode, multihit=last.multihit)
