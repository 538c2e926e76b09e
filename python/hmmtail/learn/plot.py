"""A picture of the states' posterior probabilities along sequences."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.errors import one_of
from hmmtail.io.output import replacing
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.hmm import HMM

PANELS = 4
_BINS = 2000  # at most, along one sequence
_LABELS = 40  # states that can be named on one axis


class PosteriorPlot:
    """A panel for each sequence, with a band for each state that is full where the state is certain."""

    def __init__(self, model: HMM, path: str | os.PathLike[str]) -> None:
        from matplotlib.figure import Figure

        self._model, self._path, self._figure = model, path, Figure(layout="constrained")
        self._format = one_of("the plot's file type", Path(path).suffix[1:].lower(), ("png", "svg", "pdf"))
        self._panels: list[tuple[str, Floats, Floats]] = []

    def add(self, names: Sequence[str], batch: Batch, threads: int | None) -> None:
        """Takes as many of the sequences as there is room for."""
        for i in np.flatnonzero(batch.lengths)[: PANELS - len(self._panels)]:
            table = self._model.posteriors_batch(batch.take(slice(i, i + 1)), threads)
            edges = np.linspace(0, len(table), min(len(table), _BINS) + 1).round().astype(int)
            means = np.array([table[start:end].mean(axis=0) for start, end in itertools.pairwise(edges)])
            self._panels.append((names[i], edges + 0.5, means))

    def save(self) -> None:
        states, count = self._model.states, max(len(self._panels), 1)
        self._figure.set_size_inches(10, count * (0.9 + min(0.45 * len(states), 6)))
        named = range(0, len(states), len(states) // _LABELS + 1)
        for row, (name, edges, means) in enumerate(self._panels, 1):
            axes = self._figure.add_subplot(count, 1, row, xlim=edges[[0, -1]], ylim=(len(states), 0))
            for k, band in enumerate(means.T):
                axes.stairs(k + 1 - 0.9 * band, edges, baseline=k + 1, fill=True)
            axes.set_yticks(np.add(named, 0.55), [states[k][:30] for k in named], parse_math=False)
            axes.set_title(name[:80], loc="left", parse_math=False)
        self._figure.supxlabel("position")
        self._figure.supylabel("posterior probability")
        with replacing(self._path, "wb") as file:
            self._figure.savefig(file, format=self._format, dpi=150)
