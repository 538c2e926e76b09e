"""The windows of sequences that are still arriving."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmtail.arrays import Ints
from hmmtail.io.observations import Chunk
from hmmtail.models.batch import Batch
from hmmtail.models.ordinary.recordings import Times
from hmmtail.significance.anomaly import WindowDetector, Windows


@dataclass
class _Tail:
    """The latest steps of a sequence: a window's worth, and those that are new."""

    values: NDArray[Any]
    times: Times | None
    steps: int = 0  # of the whole sequence so far
    judged: int = 0  # windows

    def extend(self, values: NDArray[Any], times: Times | None, window: int) -> None:
        self.values, self.steps = np.concatenate([self.values[-window:], values]), self.steps + len(values)
        if self.times is not None and times is not None:
            self.times = np.concatenate([self.times[-window:], times])


def follow_windows(detector: WindowDetector, parts: Iterable[Chunk]) -> Iterator[list[tuple[str, Windows, Ints]]]:
    """For each part, the windows that it completes in each sequence, with the lines on which they end.

    After the last part come the windows that end with their sequences. Together they are those of `judge_windows`.
    """
    window, step, tails = detector.window, detector.step, dict[str, _Tail]()

    def judged(starts: dict[str, Ints]) -> Iterator[tuple[str, Windows]]:
        if not starts:
            return
        held = [tails[name] for name in starts]
        dropped = [tail.steps - len(tail.values) for tail in held]
        places = [each - before for each, before in zip(starts.values(), dropped, strict=True)]
        found = detector.judge_at(
            Batch.of_arrays([tail.values for tail in held]), places, [tail.times for tail in held]
        )
        for name, each, before in zip(starts, found, dropped, strict=True):
            yield name, replace(each, start=each.start + before, end=each.end + before)

    for names, batch, times, lines in parts:
        if names and not lines:  # whole sequences
            yield [
                (name, each, 0 * each.end)
                for name, each in zip(names, detector.judge_windows(batch, times), strict=True)
            ]
            continue
        starts, endings = {}, []
        for name, values, own, numbers in zip(names, batch, times, lines, strict=True):
            tail = tails.setdefault(name, _Tail(values[:0], None if own is None else own[:0]))
            tail.extend(values, own, window)
            if len(ready := np.arange(tail.judged * step, tail.steps - window + 1, step)):
                starts[name], tail.judged = ready, tail.judged + len(ready)
                endings.append(numbers[ready + window - 1 - tail.steps])
        yield [(name, each, ends) for (name, each), ends in zip(judged(starts), endings, strict=True)]
    unfinished = (
        name for name, tail in tails.items() if 0 < tail.steps < window or (tail.steps and (tail.steps - window) % step)
    )
    yield [
        (name, each, 0 * each.end)
        for name, each in judged({name: np.array([max(tails[name].steps - window, 0)]) for name in unfinished})
    ]
