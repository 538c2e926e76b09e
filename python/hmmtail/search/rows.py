"""From columns of numbers to hits."""

import math

from hmmtail.search.domains import Decoded, Located, best_domains, describe_domains
from hmmtail.search.hits import Hit
from hmmtail.search.plan import Search
from hmmtail.search.targets import Chunk
from hmmtail.search.view import Pieces
from hmmtail.significance.pipeline import Pipeline, PValues


def hits_of(
    search: Search, pipeline: Pipeline, chunk: Chunk, pieces: Pieces, found: PValues, located: Located
) -> list[Hit]:
    """One for each piece."""
    if not len(pieces.target):
        return []
    best, details = best_domains(pieces, located), describe_domains(search, pipeline, pieces, located)
    strand = ("+" if pieces.step > 0 else "-") if search.view.stranded else None
    hits = []
    for i, (target, (name, description)) in enumerate(zip(pieces.target, chunk.names(pieces.target), strict=True)):
        start, end, decoded = best.get(i, (None, None, Decoded(None)))
        hit = Hit(
            model=search.model.name,
            target=name,
            description=description,
            index=chunk.first + int(target),
            length=int(chunk.batch.lengths[target]),
            score=float(found.score[i]),
            bias=float(found.bias[i]),
            log10_p=float(found.log10_p[i]),
            log10_p_error=float(found.log10_p_error[i]),
            log10_p_background=float(found.log10_p_background[i]),
            log10_evalue=float(found.log10_p[i]) + search.log10_trials,
            converged=bool(found.converged[i]),
            start=start,
            end=end,
            strand=strand,
            domains=tuple(details.get(i, ())),
            hmmer_score=decoded.row_score,
            hmmer_bias=decoded.row_bias,
            regions=decoded.regions,
        )
        hits.append(hit)
    return hits


def no_hit(search: Search, chunk: Chunk, target: int, name: str, description: str) -> Hit:
    """The row of a target that has no location at all."""
    return Hit(
        model=search.model.name,
        target=name,
        description=description,
        index=chunk.first + target,
        length=int(chunk.batch.lengths[target]),
        score=-math.inf,
        bias=0.0,
        log10_p=0.0,
        log10_p_error=0.0,
        log10_p_background=0.0,
        log10_evalue=search.log10_trials,
        converged=True,
        start=None,
        end=None,
        strand=None,
        domains=(),
    )


def rank(hit: Hit) -> tuple[float, float]:
    """Sorts the best first."""
    return hit.log10_p, hit.bias - hit.score
