"""Where in a target its hits lie, and what each is worth alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmmtail.arrays import Bools, Floats, Ints
from hmmtail.models.batch import Batch
from hmmtail.models.locator import Domains, Locator, Positional, Rows
from hmmtail.models.profile.decoding import Regions, decode, decode_windows, readable, score_envelopes
from hmmtail.models.profile.profile import Profile
from hmmtail.search.hits import Domain
from hmmtail.search.hmmer_options import HmmerOptions
from hmmtail.search.plan import Search
from hmmtail.search.view import Pieces, cut
from hmmtail.significance.pipeline import Pipeline, PValues

# Only the bias made a domain if, without it, p is above 0.01 and at least ten times what it was.
_CHANCE_LOG10_P, _BIASED_LOG10_RATIO = -2, 1


class Decoded(NamedTuple):
    """What a domain has besides its place. All but the alignment are for profiles only."""

    alignment: Rows | None
    confidence: str | None = None
    accuracy: float | None = None
    hmmer_score: float | None = None
    hmmer_bias: float | None = None
    # Of the row that it belongs to:
    row_score: float | None = None
    row_bias: float | None = None
    regions: Regions | None = None


class Located(NamedTuple):
    """The domains of a batch, by sequence and position. A query's envelopes are its alignments."""

    domains: Domains
    envelopes: Domains
    decoded: list[Decoded]

    def take(self, which: Ints | Bools) -> "Located":
        decoded = [self.decoded[i] for i in np.arange(len(self.decoded))[which].tolist()]
        return Located(self.domains.take(which), self.envelopes.take(which), decoded)

    def moved(self, sequence: Ints, offsets: Ints | int = 0) -> "Located":
        """Into other sequences, which start at these places of the present ones."""
        domains, envelopes = (
            each._replace(sequence=sequence, start=each.start - offsets, end=each.end - offsets) for each in self[:2]
        )
        return Located(domains, envelopes, self.decoded)

    def is_curated(self, search: Search) -> Bools:
        """For each domain, whether its row meets the cut-off on HMMER's score, if there is one."""
        curated = search.cutoff.curated
        return np.array([not curated or (each.row_score or 0) >= curated[0] for each in self.decoded], bool)


def locate(search: Search, pipeline: Pipeline, batch: Batch) -> Located:
    """By posterior decoding for a profile, and by the best path for a query. Other models have no domains."""
    model = search.model
    if isinstance(model, Profile) and len(batch):
        return _decode(search, model, batch, pipeline.threads)
    if not isinstance(model, Locator) or not len(batch):
        none = Domains(*np.zeros((5, 0), np.int64))
        return Located(none, none, [])
    domains = model.find_domains(batch, pipeline.threads)
    parts = zip(domains.within(batch), domains.model_start.tolist(), domains.model_end.tolist(), strict=True)
    return Located(domains, domains, [Decoded(model.align(*part) if search.alignments else None) for part in parts])


def _decode(search: Search, profile: Profile, batch: Batch, threads: int | None) -> Located:
    hmmer, view = search.hmmer or HmmerOptions(), search.view
    if view.window and view.genetic_code is None:
        found = decode_windows(profile, batch, hmmer.hit_length(profile), null2=hmmer.null2, threads=threads)
    else:
        found = decode(profile, batch, longest_target=view.window, null2=hmmer.null2, threads=threads)
    owner, own = found.domains.sequence, (found.domain_scores, found.domain_biases)
    shown = readable(profile, batch, found) if search.alignments else [(None, None)] * len(owner)
    of_rows = own if view.window else (found.scores[owner], found.biases[owner])  # a location is one domain
    numbers = np.array([found.paths.accuracy, *own, *of_rows]).T.tolist()
    regions = (found.regions[sequence] for sequence in owner.tolist())
    decoded = [Decoded._make((*a, *b, c)) for a, b, c in zip(shown, numbers, regions, strict=True)]
    return Located(found.domains, found.envelopes, decoded)


def best_domains(pieces: Pieces, located: Located) -> dict[int, tuple[int, int, Decoded]]:
    """By piece: the range on the target of its domain with the best of HMMER's scores. A query has only one."""
    domains, best = located.domains, _best(located)
    starts, ends = pieces.on_target(domains.sequence[best], domains.start[best], domains.end[best])
    found = zip(starts.tolist(), ends.tolist(), (located.decoded[i] for i in best.tolist()), strict=True)
    return dict(zip(domains.sequence[best].tolist(), found, strict=True))


def describe_domains(search: Search, pipeline: Pipeline, pieces: Pieces, located: Located) -> dict[int, list[Domain]]:
    """By piece. All but the best must meet the curated cut-off, if there is one.

    Otherwise those that only the bias made are left out, except for HMMER's programs.
    """
    batch, model, scoring = pieces.batch, search.model, pipeline.calibration.scoring
    if not search.domains or not isinstance(model, Positional) or not located.decoded:
        return {}
    if curated := search.cutoff.curated:
        kept = np.array([(each.hmmer_score or 0) >= curated[1] for each in located.decoded])
        kept[_best(located)] = True
        located = located.take(kept)
    domains, envelopes = (_clipped(each, batch) for each in (located.domains, located.envelopes))
    if isinstance(model, Profile):
        scores = score_envelopes(model, batch, domains, envelopes, scoring, pipeline.threads)
    else:
        scores = pipeline.score(envelopes.within(batch))
    found = pipeline.look_up(batch.take(domains.sequence), scores, domain_bias(pipeline, batch, envelopes))
    shown = ~_only_bias(found) | bool(search.hmmer or curated)
    shown[_best(located)] = True
    details: dict[int, list[Domain]] = {}
    described = _described(search, model, pieces, located.take(shown), found.take(shown))
    for piece, domain in zip(domains.sequence[shown].tolist(), described, strict=True):
        details.setdefault(piece, []).append(domain)
    return details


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


def _best(located: Located) -> Ints:
    return located.domains.best(np.array([each.hmmer_score or 0 for each in located.decoded], float))


def _clipped(domains: Domains, batch: Batch) -> Domains:
    """A location may be longer than the window that it is scored in."""
    start, end = (np.clip(edge, 0, batch.lengths[domains.sequence]) for edge in (domains.start, domains.end))
    return domains._replace(start=start, end=end)


def _only_bias(found: PValues) -> Bools:
    return (found.log10_p > _CHANCE_LOG10_P) & (found.log10_p - found.log10_p_background >= _BIASED_LOG10_RATIO)


def _described(search: Search, model: Positional, pieces: Pieces, located: Located, found: PValues) -> Iterator[Domain]:
    domains = located.domains
    starts, ends = pieces.on_target(*domains[:3])
    envelope_starts, envelope_ends = pieces.on_target(*located.envelopes[:3])
    for i, decoded in enumerate(located.decoded):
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
            alignment=decoded.alignment,
            envelope_start=int(envelope_starts[i]),
            envelope_end=int(envelope_ends[i]),
            hmmer_score=decoded.hmmer_score,
            hmmer_bias=decoded.hmmer_bias,
            accuracy=decoded.accuracy,
            confidence=decoded.confidence,
        )
