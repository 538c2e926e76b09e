"""A picture of the states' posterior probabilities along sequences."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmtail.arrays import Floats
from hmmtail.errors import InputError
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.recordings import Recordings, Times
from hmmtail.output.figure import OutputPath, check_path, label, new_figure, save
from hmmtail.plot.traces import bins_of, draw_values, mark_steps

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PANELS = 4
_LABELS = 40  # states that can be named on one axis


class _Panel(NamedTuple):
    name: str
    values: NDArray[Any]
    times: Times | None
    edges: NDArray[Any]
    means: Floats  # bins x states


class PosteriorPlot:
    """Each sequence's values, above a band for each state that is full where the state is certain."""

    def __init__(self, model: HMM, path: OutputPath) -> None:
        if not isinstance(model, HMM):
            raise InputError(f"a picture of posteriors is for an ordinary HMM, not for a {type(model).__name__}")
        check_path(path)
        self._model, self._path = model, path
        self._panels: list[_Panel] = []

    def add(self, names: Sequence[str], batch: Batch, times: Sequence[Times | None], threads: int | None) -> None:
        """Takes as many of the sequences as there is room for."""
        for i in np.flatnonzero(batch.lengths)[: PANELS - len(self._panels)]:
            table = self._model.posteriors_batch(batch.take(slice(i, i + 1)), threads)
            edges = np.append(bins_of(len(table)), len(table))
            means = np.add.reduceat(table, edges[:-1]) / np.diff(edges)[:, None]
            self._panels.append(_Panel(names[i], batch[i], times[i], edges, means))

    def save(self) -> "Figure":
        states, count = self._model.states, max(len(self._panels), 1)
        heights = [1.5, min(0.45 * len(states), 6)]
        figure, shown = new_figure(10, count * (0.9 + sum(heights))), range(0, len(states), len(states) // _LABELS + 1)
        for part, panel in zip(figure.subfigures(count, squeeze=False)[:, 0], self._panels, strict=False):
            top, bottom = part.subplots(2, sharex=True, height_ratios=heights)
            top.set_title(label(panel.name), loc="left")
            draw_values(top, self._model, panel.values)
            for k, band in enumerate(panel.means.T):
                bottom.stairs(k + 1 - 0.9 * band, panel.edges, baseline=k + 1, fill=True)
            bottom.set_yticks(np.add(shown, 0.55), [label(states[k], 30) for k in shown])
            bottom.set(ylim=(len(states), 0), ylabel="P(state)")
            mark_steps(bottom, len(panel.values), panel.times)
        return save(figure, self._path)


def posteriors(model: HMM, sequences: Any, path: OutputPath = None, *, threads: int | None = None) -> "Figure":
    """The first four of the sequences, each above the probability of each state."""
    picture, given = PosteriorPlot(model, path), Recordings.of(sequences, model.columns)
    batch, _ = model.emissions.encode(given.sequences, threads)
    names = [str(name) for name in given.names] or [f"sequence {number + 1}" for number in range(len(batch))]
    picture.add(names, batch, [given.times_of(i, length) for i, length in enumerate(batch.lengths)], threads)
    return picture.save()
