"""Hits in nucleotide sequences of any length: a row for each location on either strand.

Overlapping tiles are scored, and the best path through each promising one gives locations. These are masked, and the
tile is tried again. Each location is then scored in a window of one fixed length, with its neighbours masked.
"""

import math

import numpy as np

from hmmtail.arrays import Bools, Floats, Ints, best_of_each
from hmmtail.models.base import Model
from hmmtail.models.batch import Batch
from hmmtail.models.locator import Domains, Locator
from hmmtail.search.hits import Hit
from hmmtail.search.judge import Origins, Search, Verdicts
from hmmtail.search.targets import Chunk

_WINDOWS_A_TILE = 8
_MARGIN = 1.5  # nats that a location may score less in its tile than in its window, beyond the cost of entry


def has_strands(model: Model) -> bool:
    return isinstance(model, Locator) and model.alphabet is not None and model.alphabet.molecule == "nucleotide"


def window_of(model: Model) -> int | None:
    """None where a hit is the whole target. A power of two, which calibration samples itself."""
    if not (has_strands(model) and isinstance(model, Locator) and model.window()):
        return None
    return int(2 ** math.ceil(math.log2(1.5 * model.size + 64)))


def both_strands(model: Model, batch: Batch) -> tuple[Batch, Origins]:
    """The sequences, and then their reverse complements."""
    assert model.alphabet is not None
    used = batch.values.copy()
    used[used >= len(model.alphabet.complements)] = 0  # what encoding left between the sequences
    reverse = Batch(model.alphabet.complements[used[::-1]], len(used) - batch.starts - batch.lengths, batch.lengths)
    targets = np.arange(len(batch))
    origins = Origins(np.tile(targets, 2), np.append(0 * targets, batch.lengths), np.repeat([1, -1], len(batch)))
    return Batch.join([batch, reverse]), origins


def search_locations(search: Search, chunk: Chunk) -> list[Hit]:
    model, window = search.model, window_of(search.model)
    assert isinstance(model, Locator) and window
    strands, origins = both_strands(model, chunk.batch)
    found, on_top = _locate(search, model, strands, origins.target, window)

    hits = []
    best: dict[int, Hit | None] = dict.fromkeys(range(len(chunk.batch)) if search.everything else ())
    step = max((1 << 24) // window, 1)
    for part in (np.arange(first, min(first + step, len(on_top))) for first in range(0, len(on_top), step)):
        windows, domains, offsets = _windows(model, strands, found, part, window)
        verdicts = Verdicts(
            search, windows, model.score_batch(windows, search.calibration.scoring, search.threads), domains
        )
        target, origin, strand = (column[found.sequence[part]] for column in origins)
        places = Origins(target, origin + strand * offsets, strand)
        shown = np.flatnonzero(verdicts.passing | (on_top[part] & search.everything))
        rows = verdicts.hits(shown, places, chunk.batch.lengths, chunk.names(target[shown]))
        for i, hit in zip(shown, rows, strict=True):
            if verdicts.passing[i]:
                hits.append((target[i], hit))
            else:
                best[target[i]] = hit

    # For `everything`: the best location of each target that has no hit, or a bare row if it has none.
    lacking = sorted(best.keys() - {target for target, _ in hits})
    for index, (name, description) in zip(lacking, chunk.names(lacking), strict=True):
        length = int(chunk.batch.lengths[index])
        bare = Hit(
            model.name, name, length, -math.inf, 0.0, 0.0, 0.0, search.log10_trials, None, None, None, description, ()
        )
        hits.append((index, best[index] or bare))
    return [hit for _, hit in sorted(hits, key=lambda pair: (pair[0], pair[1].start))]


def _locate(search: Search, model: Locator, strands: Batch, targets: Ints, window: int) -> tuple[Domains, Bools]:
    """The locations in order, and whether each is the best of its target."""
    size, stride = _WINDOWS_A_TILE * window, (_WINDOWS_A_TILE - 1) * window
    counts = np.maximum(-(-(strands.lengths - window) // stride), 1) * (strands.lengths > 0)
    owner = np.repeat(np.arange(len(strands)), counts)
    offset = (np.arange(len(owner)) - np.repeat(np.cumsum(counts) - counts, counts)) * stride
    tiles = Batch(strands.values, strands.starts[owner] + offset, np.minimum(size, strands.lengths[owner] - offset))

    bar = search.lowest_score
    if search.log10_p < 0:
        bar = max(bar, search.calibration.threshold(length=window, log10_rate=search.log10_p, threads=search.threads))
    margin = _MARGIN / model.natural_beta / model.unit
    bars = bar - margin - model.entry_cost(np.maximum(tiles.lengths / window, 1))
    scores = search.scores(tiles)
    chosen = scores >= bars
    if search.everything:
        chosen[best_of_each(targets[owner], scores)] = True

    rounds = [(Domains(*np.zeros((5, 0), np.int64)), np.zeros(0))]
    live = np.flatnonzero(chosen)
    tiles, blank = Batch.of_arrays(list(tiles.take(live))), _blank(model)
    while len(live):
        domains = model.find_domains(tiles, search.threads)
        fresh = np.array([(codes != blank).any() for codes in domains.within(tiles)], bool)
        domains = domains.take(fresh)
        tile = live[domains.sequence]
        placed = Domains(owner[tile], offset[tile] + domains.start, offset[tile] + domains.end, *domains[3:])
        rounds.append((placed, model.score_batch(domains.within(tiles), search.calibration.scoring, search.threads)))
        for codes in domains.within(tiles):
            codes[:] = blank
        again = np.unique(domains.sequence)
        again = again[search.scores(tiles.take(again)) >= bars[live[again]]]
        live, tiles = live[again], tiles.take(again)

    found = Domains(*map(np.concatenate, zip(*(domains for domains, _ in rounds), strict=True)))
    scores = np.concatenate([scores for _, scores in rounds])
    kept = _distinct(found, scores)
    on_top = np.zeros(len(kept), bool)
    on_top[best_of_each(targets[found.sequence[kept]], scores[kept])] = True
    return found.take(kept), on_top


def _blank(model: Model) -> int:
    assert model.alphabet is not None
    return model.alphabet.all_symbols.index("N")


def _distinct(found: Domains, scores: Floats) -> Ints:
    """In order of position. Of two that share half of the shorter, as copies from two tiles do, the better is kept."""
    sequence, start, end = (column.tolist() for column in found[:3])
    kept: list[int] = []
    for i in np.lexsort((found.start, found.sequence)).tolist():
        while kept and sequence[last := kept[-1]] == sequence[i]:
            if 2 * (min(end[last], end[i]) - start[i]) < min(end[last] - start[last], end[i] - start[i]):
                break
            i = max(kept.pop(), i, key=scores.__getitem__)
        kept.append(i)
    return np.array(kept, np.int64)


def _windows(model: Model, strands: Batch, found: Domains, part: Ints, size: int) -> tuple[Batch, Domains, Ints]:
    """A window around each of these locations, the locations within them, and where each starts on its strand."""
    rows = np.full((len(part), size), _blank(model), np.uint8)
    offsets = (found.start[part] + found.end[part] - size) // 2
    for row, i, offset in zip(rows, part.tolist(), offsets.tolist(), strict=True):
        codes, low, high = strands[found.sequence[i]], offset, offset + size
        # The window ends where the neighbouring locations begin.
        if i > 0 and found.sequence[i - 1] == found.sequence[i]:
            low = max(low, min(found.end[i - 1], found.start[i]))
        if i + 1 < len(found.start) and found.sequence[i + 1] == found.sequence[i]:
            high = min(high, max(found.start[i + 1], found.end[i]))
        low, high = max(low, 0), min(high, len(codes))
        row[low - offset : high - offset] = codes[low:high]
    start, end = (np.clip(column[part] - offsets, 0, size) for column in (found.start, found.end))
    domains = Domains(np.arange(len(part)), start, end, found.model_start[part], found.model_end[part])
    return Batch.of_rows(rows), domains, offsets
