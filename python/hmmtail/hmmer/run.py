"""Gathers what the tasks of HMMER's programs find into a result for each query."""

import contextlib
import itertools
import math
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hmmtail.errors import InputError
from hmmtail.hmmer.locations import chances, distinct, search_locations
from hmmtail.hmmer.plan import Job, Part, Plan
from hmmtail.hmmer.results import Result
from hmmtail.hmmer.stream import Stream, can_reread, first_header
from hmmtail.hmmer.targets import search_targets
from hmmtail.io.load import load_all
from hmmtail.models.profile.profile import Profile
from hmmtail.search.by_target import Entry
from hmmtail.search.columns import Found, runs
from hmmtail.search.database import Slab
from hmmtail.search.hits import Hit, hits_of
from hmmtail.search.library import Block, Library, Models, only_profiles
from hmmtail.search.tasks import by_block, marking_last
from hmmtail.significance.fdr import Discoveries

_NODES = 8192  # of a block: about 0.1 s against a proteome, and ten times the cost of reading the targets again


class _Owner(NamedTuple):
    """What is kept of a profile that has a row."""

    entry: Entry
    chances: Callable[[int], float] | None  # for locations


def by_profile(plan: Plan, profiles: Any, sequences: Any) -> Iterator[Result]:
    models = _checked(plan, profiles)
    with _stream(plan, models, sequences) as stream:
        yield from search_stream(plan, models, stream, last=True)


def search_stream(plan: Plan, models: Models, stream: Stream, last: bool) -> Iterator[Result]:
    """Each block of profiles takes one pass. `last` says that no other search will use the stream."""
    jobs = marking_last(_jobs(plan, models, stream))
    with _searched(plan, ((job, stream.slabs(last and is_last)) for job, is_last in jobs)) as done:
        for job, parts in done:
            found, passed = list[Found](), np.zeros((len(job.block), 4), np.int64)
            for part in parts:
                found, passed = found + [part.found] * bool(len(part.found.rows)), passed + part.passed
            owners = {model: _owner(job, model) for model in range(len(job.block))}
            size, given = stream.residues * plan.strands, plan.thresholds.database_size
            trials = (given * 1e6 * plan.strands if given else size) if plan.locations else given or stream.count
            hits = _hits(Found.join(found), "model", owners, trials)
            for model, profile in enumerate(job.block.models):
                pairs = _pairs(plan, hits.get(model, []), owners, trials)
                yield _result(plan, owners[model].entry, pairs, stream.count, size, passed[model], profile)


def by_sequence(plan: Plan, profiles: Any, sequences: Any) -> Iterator[Result]:
    """Each slab of the queries meets the whole library in turn."""
    if not (can_reread(profiles) or isinstance(profiles, Library)):
        profiles = Library(_local(profiles))
    models: Models | None = _checked(plan, profiles)
    assert models
    with _stream(plan, models, sequences) as stream:
        for slab in stream.slabs(last=True):
            yield from _scan_slab(plan, _jobs(plan, models or _checked(plan, profiles), stream), slab)
            models = None


def _stream(plan: Plan, models: Models, sequences: Any) -> "contextlib.closing[Stream]":
    assert models.first.alphabet
    return contextlib.closing(Stream(sequences, models.first.alphabet, plan.threads))


def _scan_slab(plan: Plan, jobs: Iterable[Job], slab: Slab) -> Iterator[Result]:
    found, owners, count, nodes = list[Found](), dict[int, _Owner](), 0, 0
    passed = np.zeros((len(slab.batch), 4), np.int64)
    with _searched(plan, ((job, [slab]) for job in jobs)) as done:
        for job, (part,) in done:
            owners |= {job.before + model: _owner(job, model) for model in set(part.found.rows["model"].tolist())}
            part.found.rows["model"] += job.before
            found.append(part.found)
            passed, count, nodes = passed + part.passed, count + len(job.block), nodes + int(job.block.sizes.sum())
    trials = count if plan.locations else plan.thresholds.database_size or count
    hits = _hits(Found.join(found), "index", owners, trials)
    for i, ((name, description), length) in enumerate(zip(slab.names(), slab.batch.lengths.tolist(), strict=True)):
        bases = length * plan.strands
        pairs = _pairs(plan, hits.get(slab.first + i, []), owners, trials * bases if plan.locations else trials)
        query = Entry(first_header(name), "", first_header(description), length)
        yield _result(plan, query, pairs, count, nodes, passed[i], None)


def _searched(
    plan: Plan, blocks: Iterable[tuple[Job, Iterable[Slab]]]
) -> "contextlib.closing[Generator[tuple[Job, Iterator[Part]], None, None]]":
    return contextlib.closing(
        by_block(search_locations if plan.locations else search_targets, blocks, None, plan.threads)
    )


def _jobs(plan: Plan, models: Models, stream: Stream) -> Iterator[Job]:
    for block, before in models.numbered(_NODES, lambda _: plan.locations):
        if not (first := block.models[0]).alphabet.has_codes_of(stream.alphabet):
            raise InputError(f"{first.name} has another alphabet than the profiles before it")
        if (first.mode, first.multihit) != ("local", True):
            raise InputError(f"{plan.program} needs profiles in local multihit mode, and {first.name} is not")
        yield Job(plan, block, before)


def _checked(plan: Plan, profiles: Any) -> Models:
    def has_cutoffs(block: Block) -> None:
        if (cutoff := plan.thresholds.cutoff) and (lacking := np.isnan(block.cutoffs(cutoff)[:, 0])).any():
            raise InputError(f"profile {block.models[lacking.argmax()].name} has no {cutoff.upper()} line")

    return Models(_local(profiles), only_profiles(plan.program, "nucleotide" if plan.locations else None), has_cutoffs)


def _local(profiles: Any) -> Any:
    """HMMER knows no other mode."""
    return load_all(profiles, mode="local", multihit=True) if isinstance(profiles, str | os.PathLike) else profiles


def _owner(job: Job, model: int) -> _Owner:
    profile = job.block.models[model]
    return _Owner(Entry.of(profile), chances(job) if job.plan.locations else None)


def _hits(found: Found, query: str, owners: Mapping[int, _Owner], trials: float) -> dict[int, list[tuple[int, Hit]]]:
    """By the rows' field `query`, each with its model."""
    found = found.take(np.lexsort((found.rows["model"], found.rows[query])))
    places, log10_trials, log10_q = runs(found.rows[query]), math.log10(max(trials, 1e-300)), np.zeros(len(found.rows))
    for _, own in places:
        (discoveries := Discoveries(log10_trials)).add(found.rows["log10_p"][own])
        log10_q[own] = discoveries.log10_q(found.rows["log10_p"][own])
    entries = {model: owner.entry for model, owner in owners.items()}
    pairs = list(zip(found.rows["model"].tolist(), hits_of(found, entries, log10_trials, log10_q), strict=True))
    return {key: pairs[own] for key, own in places}


def _pairs(
    plan: Plan, hits: Sequence[tuple[int, Hit]], owners: Mapping[int, _Owner], trials: float
) -> list[tuple[Entry, Hit]]:
    """Each hit beside its profile. For locations, `trials` counts bases."""
    if not plan.locations or not hits:
        return [(owners[model].entry, hit) for model, hit in hits]
    pairs = []
    for model, own in itertools.groupby(hits, lambda pair: pair[0]):
        entry, bases = owners[model]
        assert bases
        pairs += [(entry, hit.among(math.log10(trials / bases(hit.length)))) for hit in distinct([h for _, h in own])]
    (discoveries := Discoveries(0)).add(log10_evalues := np.array([hit.log10_evalue for _, hit in pairs]))
    log10_q = discoveries.log10_q(log10_evalues).tolist()
    return [(entry, replace(hit, log10_qvalue=q)) for (entry, hit), q in zip(pairs, log10_q, strict=True)]


def _result(
    plan: Plan,
    query: Entry,
    pairs: list[tuple[Entry, Hit]],
    targets: int,
    size: int,
    passed: Any,
    profile: Profile | None,
) -> Result:
    return Result(
        program=plan.program,
        query=query,
        matches=plan.thresholds.select(pairs, plan.scans),
        targets=targets,
        size=size,
        strands=plan.strands,
        database_size=plan.thresholds.database_size,
        domain_database_size=plan.thresholds.domain_database_size,
        passed=tuple(passed.tolist()),
        levels=plan.levels[:3],
        profile=profile,
    )
