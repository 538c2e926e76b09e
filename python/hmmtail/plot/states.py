"""A picture of the states' posterior probabilities along sequences."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.output.figure import OutputPath, check_path, label, new_figure, save

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PANELS = 4
_BINS = 2000  # at most, along one sequence
_LABELS = 40  # states that can be named on one axis


class PosteriorPlot:
    """A panel for each sequence, with a band for each state that is full where the state is certain."""

    def __init__(self, model: HMM, path: OutputPath) -> None:
        check_path(path)
        self._model, self._path = model, path
        self._panels: list[tuple[str, Floats, Floats]] = []

    def add(self, names: Sequence[str], batch: Batch, threads: int | None) -> None:
        """Takes as many of the sequences as there is room for."""
        for i in np.flatnonzero(batch.lengths)[: PANELS - len(self._panels)]:
            table = self._model.posteriors_batch(batch.take(slice(i, i + 1)), threads)
            edges = np.linspace(0, len(table), min(len(table), _BINS) + 1).round().astype(int)
            means = np.array([table[start:end].mean(axis=0) for start, end in itertools.pairwise(edges)])
            self._panels.append((names[i], edges + 0.5, means))

    def save(self) -> "Figure":
        states, count = self._model.states, max(len(self._panels), 1)
        figure = new_figure(10, count * (0.9 + min(0.45 * len(states), 6)))
        shown = range(0, len(states), len(states) // _LABELS + 1)
        for row, (name, edges, means) in enumerate(self._panels, 1):
            axes = figure.add_subplot(count, 1, row, xlim=edges[[0, -1]], ylim=(len(states), 0))
            for k, band in enumerate(means.T):
                axes.stairs(k + 1 - 0.9 * band, edges, baseline=k + 1, fill=True)
            axes.set_yticks(np.add(shown, 0.55), [label(states[k], 30) for k in shown])
            axes.set_title(label(name), loc="left")
        figure.supxlabel("position")
        figure.supylabel("posterior probability")
        return save(figure, self._path)


def posteriors(model: HMM, sequences: Any, path: OutputPath = None, *, threads: int | None = None) -> "Figure":
    """The probability of each state along the first four of the sequences."""
    picture, (batch, _) = PosteriorPlot(model, path), model.encode(sequences, threads)
    picture.add([f"sequence {number + 1}" for number in range(len(batch))], batch, threads)
    return picture.save()
