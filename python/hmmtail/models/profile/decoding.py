"""Posterior decoding of profiles: domains, their alignments, and HMMER's bias-corrected scores.

The definitions are HMMER's, since curators set their cut-offs on its scores. docs/which-score.md describes them.
"""

import math
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np

from hmmtail import _core, limits
from hmmtail.arrays import LN2, Bools, Floats, Ints, scale_scores
from hmmtail.engine import engine
from hmmtail.errors import whole_number
from hmmtail.models.base import Scoring
from hmmtail.models.batch import Batch
from hmmtail.models.locator import Domains, Rows
from hmmtail.models.profile.profile import Profile

_MATRIX_CELLS = 1 << 22  # at 24 or 40 bytes each; a larger matrix is recomputed in blocks
_LOG_OMEGA = -8 * LN2  # HMMER's prior probability of null2
_LOWER_CASE = 32  # the bit of an ASCII letter
_NHMMER_MARGIN = 20  # bases by which nhmmer lets an envelope pass its alignment


@dataclass(frozen=True)
class Paths:
    """For each sequence, the alignment of one hit that has the most residues expected to be in the right state.

    Ranges count from 0, exclude their end, and run from the first match to the last.
    """

    forward: Floats  # nats, over all ways to place the hit; where it is -inf, every state is 0
    null2: Floats  # the log odds of the residues under null2
    accuracy: Floats  # the mean confidence of the residues
    start: Ints
    end: Ints
    model_start: Ints
    model_end: Ints
    states: Batch  # for each residue: k for node k's match state, from 1; -k for its insert state; 0 outside the hit
    confidence: Batch  # for each residue, the posterior probability of that state
    shifts: Floats  # for each code, the nats that were added to its match emissions

    def take(self, which: Ints | Bools) -> Self:
        columns = (getattr(self, field.name) for field in fields(self))
        taken: list[Any] = [column.take(which) if isinstance(column, Batch) else column[which] for column in columns]
        return type(self)(*taken)


class Regions(NamedTuple):
    """How a target's domains were found: the columns exp, reg, clu, ov and env of HMMER's table."""

    expected: float  # the posterior mean of the number of hits
    regions: int
    clustered: int  # regions that were split by sampling paths
    overlaps: int  # envelopes that overlap the one before
    envelopes: int


@dataclass(frozen=True)
class Decoding:
    """Of a batch. Scores are HMMER's, in bits, and have had the null2 term `bias` taken off."""

    # For each sequence:
    scores: Floats
    biases: Floats
    regions: list[Regions]
    # For each domain, by sequence and position. Every possible sequence has at least one.
    domains: Domains
    envelopes: Domains
    domain_scores: Floats
    domain_biases: Floats
    paths: Paths  # through the envelopes


def align_paths(profile: Profile, batch: Batch, *, threads: int | None = None) -> Paths:
    """One hit in each whole sequence. With a local profile, this is what hmmalign does."""
    return _align(profile, batch, batch.lengths, threads=threads)


def decode(
    profile: Profile, batch: Batch, *, longest_target: int | None = None, null2: bool = True, threads: int | None = None
) -> Decoding:
    """With the scores of hmmsearch. Domains are scored as if no sequence were longer than `longest_target`."""
    lengths = np.minimum(batch.lengths, longest_target or batch.lengths)
    surveys, found = _survey(profile, batch, threads)
    envelopes = _as_domains(found)
    paths = _align(profile, envelopes.within(batch), lengths[envelopes.sequence], threads=threads)
    sampled = ~np.isnan(found["null2"])
    odds = np.where(sampled, found["null2"], paths.null2) * null2

    def summed(values: Floats | Ints, where: Bools) -> Floats:
        return np.bincount(envelopes.sequence[where], values[where], len(batch)).astype(float)

    def bias(odds: Floats) -> Floats:
        return np.logaddexp(0, _LOG_OMEGA + odds) * null2

    # Residues outside an envelope are emitted by N, J or C, at the multihit model's rate.
    loop, offset = -np.log1p(3 / np.maximum(lengths, 1)), profile.offset(lengths)
    sizes, owner = envelopes.end - envelopes.start, envelopes.sequence
    alone = paths.forward + (lengths[owner] - sizes) * loop[owner] - offset[owner]

    # A target scores as a whole, or as the sum of its domains that beat null2, whichever is more.
    whole, whole_bias = (
        surveys["forward"] - profile.offset(batch.lengths),
        bias(surveys["sampled_null2"] + summed(odds, ~sampled)),
    )
    good = paths.forward > odds
    parts = summed(paths.forward, good) + (lengths - summed(sizes, good)) * loop - offset
    parts_bias = bias(summed(odds, good))
    by_parts = (summed(sizes, good) > 0) & (parts - parts_bias > whole - whole_bias) & profile.multihit
    biases = np.where(by_parts, parts_bias, whole_bias)
    return _assemble(
        profile,
        surveys,
        envelopes,
        paths,
        targets=(np.where(by_parts, parts, whole) - biases, biases),
        domains=(alone - bias(odds), bias(odds)),
    )


def decode_windows(
    profile: Profile, batch: Batch, hit_length: int, *, null2: bool = True, threads: int | None = None
) -> Decoding:
    """With the scores of nhmmer, for pieces of long nucleotide sequences. A piece scores as its best domain.

    Each domain is aligned against a background that leans to its own composition, which takes the place of null2. It is
    scored as if in a sequence of `hit_length` bases, which for nhmmer is `longest_hit(profile)`.
    """
    surveys, found = _survey(profile, batch, threads)
    envelopes = _as_domains(found)

    def aligned(envelopes: Domains) -> Paths:
        codes = envelopes.within(batch)
        shifts = _composition_shifts(profile, codes, batch.lengths[envelopes.sequence]) if null2 else None
        return _align(profile, codes, codes.lengths, shifts=shifts, threads=threads)

    paths = aligned(envelopes)
    start = np.maximum(envelopes.start + paths.start - _NHMMER_MARGIN, envelopes.start)
    end = np.minimum(envelopes.start + paths.end + _NHMMER_MARGIN, envelopes.end)
    if (end - start < envelopes.end - envelopes.start).any():
        envelopes = envelopes._replace(start=start, end=end)
        paths = aligned(envelopes)
    mode = profile.engine_mode
    unihit = _core.Plan7(profile.transition_scores, profile.emission_scores[:-1], mode, False, 1)
    plain = unihit.score(_core.Reduction.sum, envelopes.within(batch), engine(threads))
    corrected = np.minimum(plain, paths.forward)
    biases = np.subtract(plain, corrected, out=np.zeros(len(plain)), where=corrected > -np.inf)

    # The N and C states' weights for the envelope's length give way to those for the longest hit.
    size, matched, window = end - start, paths.end - paths.start, hit_length
    span = np.maximum(size, window)
    scores = corrected + 2 * np.log((size + 2) / (window + 2)) + (size - matched) * np.log1p(2 / size)
    scores -= (span - matched) * np.log1p(2 / window) + profile.offset(span)

    best, targets = envelopes.best(scores), (np.full(len(batch), -np.inf), np.zeros(len(batch)))
    targets[0][envelopes.sequence[best]], targets[1][envelopes.sequence[best]] = scores[best], biases[best]
    return _assemble(profile, surveys, envelopes, paths, targets=targets, domains=(scores, biases))


def score_envelopes(
    profile: Profile, batch: Batch, domains: Domains, envelopes: Domains, scoring: Scoring, threads: int | None
) -> Floats:
    """The plain score, of any kind, that each domain's sequence would have if that were its only hit.

    One hit is placed in the envelope between free flanks, which then get the weights that they have in the sequence.
    """
    lengths, tilt, mode = batch.lengths[domains.sequence], scoring.tilt, profile.engine_mode
    transitions = scale_scores(profile.transition_scores, tilt.transition)
    single = _core.Plan7(transitions, profile.emission_weights(tilt)[:-1], mode, False, 0)
    nats = single.score(scoring.reduction, envelopes.within(batch), engine(threads)) * scoring.temperature
    if profile.mode != "global":
        loops, outside = 2 + profile.multihit, lengths - (domains.end - domains.start)
        nats -= 2 * np.log1p(lengths / loops) + outside * np.log1p(loops / lengths) + LN2 * profile.multihit
    return (nats - profile.offset(lengths)) / LN2


def readable(profile: Profile, batch: Batch, decoding: Decoding) -> list[tuple[Rows, str]]:
    """The alignments of its domains, each with a row of confidences as `confidence_marks` writes them."""
    hmm = profile.hmm
    if hmm.consensus is None:
        hmm.set_consensus()
    letters = np.frombuffer("".join(profile.alphabet.all_symbols).encode(), np.uint8)
    consensus = np.frombuffer(hmm.consensus.encode(), np.uint8)
    domains, paths, results = decoding.domains, decoding.paths, []
    for index, codes in enumerate(domains.within(batch)):
        hit, first = slice(paths.start[index], paths.end[index]), domains.model_start[index]
        states = paths.states[index][hit]
        inserted, nodes = states < 0, np.abs(states) - 1
        columns = nodes - first + np.cumsum(inserted)
        rows = np.empty((4, domains.model_end[index] - first + inserted.sum()), np.uint8)
        rows[:] = np.frombuffer(b". -.", np.uint8)[:, None]
        rows[0, np.delete(np.arange(rows.shape[1]), columns[inserted])] = consensus[first : domains.model_end[index]]
        between = np.where(profile.emission_scores[nodes, codes] + paths.shifts[index, codes] > 0, ord("+"), ord(" "))
        between = np.where(letters[codes] | _LOWER_CASE == consensus[nodes] | _LOWER_CASE, consensus[nodes], between)
        rows[1, columns] = np.where(inserted, ord(" "), between)
        rows[2, columns] = letters[codes] | np.where(inserted, _LOWER_CASE, 0)
        rows[3, columns] = list(confidence_marks(paths.confidence[index][hit]).encode())
        *alignment, marks = (row.tobytes().decode() for row in rows)
        results.append((Rows(*alignment), marks))
    return results


def confidence_marks(confidence: Floats) -> str:
    """Each probability in tenths, to the nearest: 0 to 9, or * from 0.95 up."""
    return np.frombuffer(b"0123456789*", np.uint8)[np.clip(confidence * 10 + 0.5, 0, 10).astype(int)].tobytes().decode()


def _decoder(profile: Profile) -> _core.Decoder:
    """Under null2, an ambiguous residue has the mean odds of those that it stands for, and a stop has odds of 1."""
    emissions, members = profile.emission_scores[:-1], profile.alphabet.membership
    odds = np.exp(emissions[:, : len(profile.alphabet)])
    odds = np.hstack([odds, 1 + (odds - 1) @ members.T / np.maximum(members.sum(axis=1), 1)])
    mode = profile.engine_mode
    return _core.Decoder(profile.transition_scores, emissions, odds, mode, profile.multihit, _MATRIX_CELLS)


def _check_length(batch: Batch) -> int:
    return whole_number(
        "the length of a sequence to decode", int(batch.lengths.max(initial=0)), 0, limits.DECODED_LENGTH
    )


def _survey(profile: Profile, batch: Batch, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
    _check_length(batch)
    return _decoder(profile).envelopes(batch, engine(threads))


def _as_domains(found: np.ndarray) -> Domains:
    return Domains(found["sequence"], found["start"], found["end"], *np.zeros((2, len(found)), np.int64))


def _align(
    profile: Profile, batch: Batch, target_lengths: Ints, *, shifts: Floats | None = None, threads: int | None
) -> Paths:
    longest = _check_length(batch)
    cells = math.isqrt(longest) * profile.nodes
    whole_number(f"the cells kept in aligning {longest:,} residues to {profile.name}", cells, 0, limits.DECODED_CELLS)
    shifts = np.zeros((len(batch), len(profile.alphabet.all_symbols))) if shifts is None else shifts
    found, states, confidence = _decoder(profile).align(batch, target_lengths, shifts, engine(threads))
    starts = np.cumsum(batch.lengths) - batch.lengths
    return Paths(
        **{name: found[name] for name in ("forward", "null2", "start", "end", "model_start", "model_end")},
        accuracy=found["accuracy"] / np.maximum(batch.lengths, 1),
        states=Batch(states, starts, batch.lengths),
        confidence=Batch(confidence, starts, batch.lengths),
        shifts=shifts,
    )


def _assemble(
    profile: Profile,
    surveys: np.ndarray,
    envelopes: Domains,
    paths: Paths,
    *,
    targets: tuple[Floats, Floats],
    domains: tuple[Floats, Floats],
) -> Decoding:
    """From scores and biases in nats. Of overlapping envelopes that hold the same alignment, the better stays."""
    owner, start, end = envelopes.sequence, envelopes.start + paths.start, envelopes.start + paths.end
    order = np.lexsort((-domains[0], end, start, owner))
    repeated = np.zeros(len(order), bool)
    repeated[order[1:]] = ~np.diff([owner[order], start[order], end[order]]).any(axis=0)
    kept = ~repeated & (paths.forward > -np.inf)

    nodes = (paths.model_start, paths.model_end)
    if profile.mode != "local":  # the hit deletes the nodes beyond its first and last match
        nodes = (np.zeros_like(owner), np.full_like(owner, profile.nodes))
    overlapping = (np.diff(owner) == 0) & (envelopes.start[1:] < envelopes.end[:-1])
    counts = [np.bincount(each, minlength=len(surveys)) for each in (owner[1:][overlapping], owner)]
    columns = (surveys["expected"], surveys["regions"], surveys["sampled_regions"], *counts)
    return Decoding(
        scores=targets[0] / LN2,
        biases=targets[1] / LN2,
        regions=list(map(Regions, *(column.tolist() for column in columns))),
        domains=Domains(owner, start, end, *nodes).take(kept),
        envelopes=Domains(*envelopes[:3], *nodes).take(kept),
        domain_scores=domains[0][kept] / LN2,
        domain_biases=domains[1][kept] / LN2,
        paths=paths.take(kept),
    )


def _composition_shifts(profile: Profile, envelopes: Batch, window_lengths: Ints) -> Floats:
    """For each envelope and code, the nats that a match gains when the background leans to the envelope's composition.

    The profile's background keeps a quarter of the weight, or up to a half in a short window.
    """
    alphabet, background = profile.alphabet, profile.background.frequencies
    members = np.vstack([np.eye(len(alphabet)), alphabet.membership])
    counts = np.array([np.bincount(codes, minlength=len(members)) for codes in envelopes]).reshape(-1, len(members))
    counts = counts @ (members / np.maximum(members.sum(axis=1, keepdims=True), 1)) + 1e-9
    weight = 25 / np.clip(window_lengths, 50, 100)[:, None]
    leaning = weight * background + (1 - weight) * counts / counts.sum(axis=1, keepdims=True)
    return np.asarray((leaning * np.log(background / leaning)) @ members.T / np.maximum(leaning @ members.T, 1e-300))


def longest_hit(profile: Profile, tail: float | None = None) -> int:
    """The length that this share of the passes through the whole model exceed. By default the file's MAXL, or 1e-7."""
    hmm = profile.hmm
    if tail is None and (stated := hmm.__getstate__()["max_length"]) > 0:  # pyhmmer has no attribute for it
        return int(stated)
    size = 4 * profile.nodes + 4096
    z = np.exp(-2j * np.pi * np.arange(size // 2 + 1) / size)  # the generating function, at the roots of unity
    match, delete = z, 0 * z
    for mm, mi, md, im, ii, dm, dd in np.array(hmm.transition_probabilities, float)[1:-1].tolist():
        insert = match * mi * z / (1 - min(ii, 0.999) * z)
        match, delete = (match * mm + insert * im + delete * dm) * z, match * md + delete * dd
    longer = np.cumsum(np.fft.irfft(match + delete, size)[::-1])[::-1]
    return max(int(np.count_nonzero(longer > max(tail or 1e-7, 1e-12) * longer[0])) - 1, 1)
