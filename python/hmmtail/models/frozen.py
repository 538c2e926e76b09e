"""Objects that cannot change once they are made, so that a fingerprint always describes its owner."""

from abc import ABCMeta
from typing import Any, Self

import numpy as np


class _FreezesAfterInit(ABCMeta):
    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        return super().__call__(*arguments, **options).freeze()


class Frozen(metaclass=_FreezesAfterInit):
    """After `__init__`, public attributes cannot be set, and the arrays among them cannot be written to."""

    _is_frozen = False

    def freeze(self) -> Self:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray) and not name.startswith("_"):
                value.flags.writeable = False
        self._is_frozen = True
        return self

    def __setattr__(self, name: str, value: object) -> None:
        self._check_changeable(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._check_changeable(name)
        super().__delattr__(name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.freeze()  # a copied array is writable again

    def _check_changeable(self, name: str) -> None:
        if self._is_frozen and not name.startswith("_"):
            raise AttributeError(f"a {type(self).__name__} cannot be changed; make a new one with another {name}")
