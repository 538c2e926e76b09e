"""Keeps the engine's tables of the profiles that were used last, so that a call on a few sequences is cheap.

They are kept here and not in the models, which therefore pickle, and stay small when a whole library is in memory.
"""

from collections import deque
from collections.abc import Callable, Hashable
from weakref import WeakValueDictionary

from hmmtail import _core

# A profile holds one place for every 64 nodes, which take 20 to 60 kB. There is no lock, which a fork could leave held.
_NODES_A_PLACE = 64
_places: deque[_core.Plan7] = deque(maxlen=512)
_kept: WeakValueDictionary[Hashable, _core.Plan7] = WeakValueDictionary()


def prepared(key: Hashable, nodes: int, make: Callable[[], _core.Plan7]) -> _core.Plan7:
    """What `make` gave for this key, unless newer profiles have pushed it out."""
    profile = _kept.get(key)
    if profile is None:
        profile = _kept[key] = make()
        _places.extend([profile] * (nodes // _NODES_A_PLACE + 1))
    return profile
