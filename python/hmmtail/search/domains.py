"""Where in a target its hits lie, and what each is worth alone."""

from collections.abc import Iterator

import numpy as np

from hmmtail.arrays import Bools, Floats, Ints
from hmmtail.models.batch import Batch
from hmmtail.models.locator import Domains, Locator
from hmmtail.search.hits import Domain
from hmmtail.search.plan import Search
from hmmtail.search.view import Pieces, cut
from hmmtail.significance.pipeline import Pipeline, PValues

# Only the bias made a domain if, without it, p is above 0.01 and at least ten times what it was.
_CHANCE_LOG10_P, _BIASED_LOG10_RATIO = -2, 1


def find_domains(pipeline: Pipeline, batch: Batch, which: Ints) -> Domains:
    """Of these sequences of the batch. A model without positions has none."""
    if not isinstance(pipeline.model, Locator) or not len(which):
        return Domains(*np.zeros((5, 0), np.int64))
    domains = pipeline.model.find_domains(batch.take(which), pipeline.threads)
    return domains._replace(sequence=which[domains.sequence])


def describe_domains(
    search: Search, pipeline: Pipeline, pieces: Pieces, domains: Domains
) -> tuple[dict[int, tuple[int, int]], dict[int, list[Domain]]]:
    """By piece: its best domain's range on the target, and all its domains if the search wants them."""
    batch, model = pieces.batch, search.model
    if not isinstance(model, Locator) or not len(domains.sequence):
        return {}, {}
    scores, bias = np.zeros((2, len(domains.sequence)))
    needed = (np.bincount(domains.sequence)[domains.sequence] > 1) | search.domains  # a lone domain is the best
    if needed.any():
        scores[needed] = model.score_domains(
            batch, domains.take(needed), pipeline.calibration.scoring, pipeline.threads
        )
        bias[needed] = domain_bias(pipeline, batch, domains.take(needed))
    best = domains.best(scores - bias)
    starts, ends = pieces.on_target(domains.sequence[best], domains.start[best], domains.end[best])
    places = dict(zip(domains.sequence[best].tolist(), zip(starts.tolist(), ends.tolist(), strict=True), strict=True))
    if not search.domains:
        return places, {}

    found = pipeline.look_up(batch.take(domains.sequence), scores, bias)
    shown = ~_only_bias(found)
    shown[best] = True
    details: dict[int, list[Domain]] = {}
    described = _described(search, model, pieces, domains.take(shown), found.take(shown))
    for piece, domain in zip(domains.sequence[shown].tolist(), described, strict=True):
        details.setdefault(piece, []).append(domain)
    return places, details


def domain_bias(pipeline: Pipeline, batch: Batch, domains: Domains) -> Floats:
    """The bias of each domain's own residues, as their whole sequence predicts them."""
    bias = np.zeros(len(domains.sequence))
    if pipeline.null == "background":
        return bias
    for part, predicted in pipeline.predict(batch, np.unique(domains.sequence)):
        own = np.isin(domains.sequence, part)
        sequence, start, end, *_ = domains.take(own)
        residues = cut(predicted, np.searchsorted(part, sequence), start, end - start)
        bias[own] = pipeline.bias(residues, pipeline.score(residues))
    return bias


def _only_bias(found: PValues) -> Bools:
    return (found.log10_p > _CHANCE_LOG10_P) & (found.log10_p - found.log10_p_background >= _BIASED_LOG10_RATIO)


def _described(search: Search, model: Locator, pieces: Pieces, domains: Domains, found: PValues) -> Iterator[Domain]:
    starts, ends = pieces.on_target(domains.sequence, domains.start, domains.end)
    for i, codes in enumerate(domains.within(pieces.batch)):
        first, last, log10_p = int(domains.model_start[i]), int(domains.model_end[i]), float(found.log10_p[i])
        yield Domain(
            start=int(starts[i]),
            end=int(ends[i]),
            model_start=first + 1,
            model_end=last,
            model_coverage=(last - first) / model.size,
            score=float(found.score[i]),
            bias=float(found.bias[i]),
            log10_p=log10_p,
            log10_p_background=float(found.log10_p_background[i]),
            log10_evalue=log10_p + search.log10_trials,
            alignment=model.align(codes, first, last) if search.alignments else None,
        )
