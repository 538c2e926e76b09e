"""The scores and p-values of locations whose hits may change their frame."""

from collections.abc import Callable

import numpy as np

from hmmtail.arrays import LN2, Floats, Ints
from hmmtail.calibration.calibration import Tail
from hmmtail.models.batch import Batch
from hmmtail.models.frameshift import Frameshifted
from hmmtail.models.profile.profile import Profile
from hmmtail.search.columns import Table, ranges
from hmmtail.search.nucleotides import by_frame, codons_of, frames_of
from hmmtail.search.stages import copied
from hmmtail.search.translated import TranslatedTail
from hmmtail.significance.predictor import predictor_for
from hmmtail.significance.significance import Significance, noise_frequencies

_PADDING = 30  # bases on each side of a location, into which the paths of its score may run on


class ShiftedTail(TranslatedTail):
    """Of a profile with frameshifts. A p-value is for one frame of a window, so that E-values count as without them."""

    frames = 3

    def __init__(self, significance: Significance, genetic_code: int, seed: int, error_rate: float) -> None:
        super().__init__(significance, genetic_code, seed)
        assert isinstance(self.model, Profile)
        self.shifted = Frameshifted(self.model, error_rate)
        self.shift, self.stop_odds = self.shifted.shift, error_rate

    def weigh(self, windows: Batch, firsts: Ints, spans: Batch) -> tuple[Floats, Floats]:
        """The sum in nats and the bias in bits of each span, which starts so many bases into its window."""
        shifted, threads = self.shifted, self.significance.threads
        sums = shifted.sums(spans, threads)
        if self.significance.null == "background":
            return sums, np.zeros(len(sums))
        windows, spans = copied(windows), copied(spans)
        frames = frames_of(windows, by_frame(np.pad(windows.values, (0, 3 - len(windows.values) % 3))))
        noise = noise_frequencies(self.model.background)
        predicted = predictor_for(self.alphabet).predict(frames, self.alphabet, noise, threads)
        places, owner = ranges(firsts, spans.lengths), np.arange(len(spans)).repeat(spans.lengths)
        rows = predicted.starts[3 * owner + places % 3] + places // 3
        adjusted = shifted.sums(spans, threads, predicted.predictions.take(rows, axis=0, mode="clip"))
        return sums, np.maximum(sums - adjusted, 0) / LN2

    def score_draws(self, bases: Batch) -> tuple[Floats, Callable[[Ints], Floats]]:
        windows = codons_of(bases, self.table)
        found = self.shifted.locate(windows, self.significance.threads)
        firsts, spans = padded(windows, found.start, found.end)
        scores = self.shifted.to_scores(self.shifted.sums(spans, self.significance.threads), windows.lengths // 3)
        return scores, lambda some: self.weigh(windows.take(some), firsts[some], spans.take(some))[1]

    def gene_credits(self, scored: Table, codons: Ints) -> Floats:
        """A protein's score does not pay for staying in the flanks where its hit lies."""
        return np.asarray((scored["end"] - scored["start"] + 1) / 3 * np.log2(1 + 3 / np.maximum(codons, 1)))

    def protein_tail(self, windows: Batch, scores: Floats, gains: Floats) -> Tail:
        lengths = np.maximum(windows.lengths // 3, 1)
        return self.significance.calibration.look_up(scores + gains, lengths, threads=self.significance.threads)

    def proposal(self) -> tuple[Floats, Floats]:
        return self.shifted.transitions, self.shifted.odds


def padded(batch: Batch, start: Ints, end: Ints) -> tuple[Ints, Batch]:
    """Where each padded range starts, and its values."""
    firsts = np.maximum(start - _PADDING, 0)
    return firsts, batch.cut(slice(None), firsts, np.minimum(end + _PADDING, batch.lengths) - firsts)
