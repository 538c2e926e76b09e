"""Where a sequence's values are missing, and the drawing of paths that emit nothing there."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmtail import _core, limits
from hmmtail.arrays import Bools, Floats, digest, log_sum
from hmmtail.errors import whole_number
from hmmtail.models.background import Chain
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.trellis import Indexes, Trellis


class Gaps:
    """`missing` has the shape of one encoded sequence. Position i lacks the features `patterns[pattern_at[i]]`."""

    def __init__(self, missing: Bools) -> None:
        self.missing, rows = missing, missing.reshape(len(missing), -1)
        packed = np.ascontiguousarray(np.packbits(rows, axis=1))
        keys = packed[:, 0] if packed.shape[1] == 1 else packed.view(f"V{packed.shape[1]}")[:, 0]
        _, firsts, pattern_at = np.unique(keys, return_index=True, return_inverse=True)
        self.patterns, self.pattern_at = rows[firsts], pattern_at.astype(np.int32)

    def __len__(self) -> int:
        return len(self.missing)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.missing.shape, np.packbits(self.missing).tobytes())


class GappedPaths:
    """Draws paths by their weights. `emitted` is patterns x states: the log weight of all that can be seen there."""

    def __init__(self, trellis: Trellis, emitted: Floats, gaps: Gaps) -> None:
        whole_number("length x states, with values missing,", len(gaps) * len(trellis.state), 1, limits.SAMPLED_LENGTH)
        self._trellis, self._observed = trellis, _core.Observed.symbols(emitted, Batch.of_rows(gaps.pattern_at[None]))
        self._forward = trellis.on(self._observed, 1).forward(True)
        self.log_z = float(log_sum(self._forward[-1:] + trellis.final)[0])

    def draw_rows(self, count: int, seed: int, threads: int | None) -> Indexes:
        """count x length states."""
        return self._trellis.state[self._trellis.on(self._observed, threads).draw_paths(self._forward, count, seed)]


def chain_paths(
    trellis: Trellis, weights: Floats, chain: Chain, steps: Floats, gaps: Gaps
) -> tuple[GappedPaths, NDArray[Any]]:
    """The paths of a trellis and a Markov chain together, and the code that each of their nodes emits.

    `weights` is states x symbols and `steps` is contexts x symbols, both logs. Node (v, c) is node v with the chain in
    context c. A missing symbol returns the chain to context 0, as it does when a background is scored.
    """
    (contexts, symbols), nodes = steps.shape, len(trellis.state)
    whole_number("the transitions with the background's", len(trellis.source) * steps.size, 0, limits.GRAPH_EDGES)
    following, steps = np.pad(chain.following, ((0, 0), (0, 1))), np.pad(steps, ((0, 0), (0, 1)))
    code = np.empty(contexts, np.int32)
    code[following] = np.arange(symbols + 1)
    columns = np.broadcast_arrays(
        trellis.source[:, None, None] * contexts + np.arange(contexts)[:, None],
        trellis.target[:, None, None] * contexts + following,
        trellis.weights[:, None, None] + steps,
    )
    source, target, scores = (column[columns[2] > -np.inf] for column in columns)
    order, opening = np.argsort(source, kind="stable"), np.full(contexts, -np.inf)
    opening[following[0]] = steps[0]
    product = Trellis(
        state=np.arange(nodes * contexts, dtype=np.int32),
        initial=(trellis.initial[:, None] + opening).ravel(),
        final=np.repeat(trellis.final, contexts),
        source=source[order].astype(np.int32),
        target=target[order].astype(np.int32),
        weights=scores[order],
    )
    own = np.pad(weights, ((0, 0), (0, 1)))[trellis.state][:, code]
    emitted = np.where(gaps.patterns[:, :, None] == (code == symbols), own, -np.inf)
    return GappedPaths(product, emitted.reshape(len(emitted), -1), gaps), np.tile(code, nodes)
