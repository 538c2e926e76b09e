"""An HMM's parameters, as a table to read."""

from collections.abc import Iterator, Sequence

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.errors import escaped
from hmmtail.models.ordinary.categorical import Categorical
from hmmtail.models.ordinary.dynamics import Dynamics
from hmmtail.models.ordinary.emissions import Emissions

_STATES, _NUMBERS = 20, 6  # that are shown, in all and in a cell


def state_table(dynamics: Dynamics, emissions: Emissions, columns: Sequence[str] | None) -> Iterator[str]:
    """A line for each state: its share of a long run, the chances of the next state, and what it emits."""
    names = list(emissions.alphabet) if isinstance(emissions, Categorical) else columns
    if names:
        yield f"{'symbols' if emissions.alphabet else 'columns'}: {_some([escaped(name) for name in names])}"
    parts = {"share": dynamics.occupancy} | ({"next state": dynamics.transitions} if dynamics.order == 1 else {})
    parts |= emissions.parameters
    rows = [["state", *parts]]
    rows += [
        [escaped(name), *(_cell(part[k]) for part in parts.values())]
        for k, name in enumerate(dynamics.states[:_STATES])
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield from ("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    if len(dynamics.states) > _STATES:
        yield "..."


def _cell(numbers: Floats) -> str:
    return _some([f"{number:.3g}" for number in np.ravel(numbers)[: _NUMBERS + 1]])


def _some(texts: Sequence[str]) -> str:
    return " ".join(texts[:_NUMBERS]) + " ..." * (len(texts) > _NUMBERS)
