"""A bounded store of what was computed last."""

from collections import deque
from collections.abc import Hashable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


class Recent(Generic[T]):
    """A value stays until newer ones have taken its places. There is no lock, which a fork could leave held."""

    def __init__(self, places: int) -> None:
        self._places: deque[T] = deque(maxlen=places)
        self._values: WeakValueDictionary[Hashable, T] = WeakValueDictionary()

    def get(self, key: Hashable) -> T | None:
        return self._values.get(key)

    def put(self, key: Hashable, value: T, places: int) -> T:
        self._values[key] = value
        self._places.extend([value] * places)
        return value
