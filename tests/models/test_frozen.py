"""A model cannot change, so its fingerprint cannot go stale."""

import pickle

import numpy as np
import pytest

import hmmtail as ht
from hmmtail.demo import demo_profile
from support.exact import counter

MODELS = [
    demo_profile(),
    counter(),
    ht.Alignment("BLOSUM62", query="MKVLA"),
    ht.Motif(np.eye(4)),
    ht.HMM([1], [[1]], [[0.5, 0.5]]),
]


@pytest.mark.parametrize("made", MODELS, ids=repr)
@pytest.mark.parametrize("copy", [lambda model: model, lambda model: pickle.loads(pickle.dumps(model))])
def test_no_attribute_or_array_can_be_changed(made, copy):
    model = copy(made)
    assert model.fingerprint == made.fingerprint
    for owner in model, model.background:
        for name, value in [("multihit", False), *vars(owner).items()]:
            if not name.startswith("_"):
                with pytest.raises(AttributeError, match="cannot be changed"):
                    setattr(owner, name, value)
                assert not isinstance(value, np.ndarray) or not value.flags.writeable


def test_a_profiles_hmm_is_a_copy():
    model = demo_profile()
    model.hmm.name = "other"
    assert model.hmm.name == model.name
