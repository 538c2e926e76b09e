"""Scans, against hmmsearch's results, planted hits, and each other."""

import os
import re
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pyhmmer
import pytest
from scipy.stats import poisson

import hmmtail as ht
from hmmtail.demo import demo_profile, demo_targets
from hmmtail.models.profile.profile import Profile
from hmmtail.search import database as slabs
from support import data
from support.exact import counter, log10_binomial
from support.models import random_hmm, random_text


def assert_same(hits, others):
    """But for the rounding of floats, which differs with a sequence's neighbours in its vector."""
    for hit, other in zip(hits, others, strict=True):
        assert (hit.model, hit.target, hit.start, hit.end) == (other.model, other.target, other.start, other.end)
        assert (hit.score, hit.log10_evalue) == pytest.approx((other.score, other.log10_evalue), abs=1e-4)


@pytest.fixture(scope="module")
def database():
    return {target.name: target.text for target in demo_targets(demo_profile())}


@pytest.fixture(scope="module")
def real():
    """Our hits and hmmsearch's, for a real profile and proteome."""
    hmm = data.read_hmm(data.DEHYDROGENASE)
    with pyhmmer.easel.SequenceFile(data.PROTEOME, digital=True, alphabet=hmm.alphabet) as file:
        (theirs,) = pyhmmer.hmmsearch([hmm], file.read_block(), cpus=1)
    return {hit.target: hit for hit in ht.scan(data.DEHYDROGENASE, data.PROTEOME)}, theirs


def test_it_finds_what_hmmsearch_finds_and_where(real):
    ours, theirs = real
    strong = [hit for hit in theirs if hit.evalue < 1e-5]
    assert len(strong) >= 5
    for hit in strong:
        found, best = ours[hit.name], hit.best_domain.alignment
        assert found.evalue < 1e-3 and found.score == pytest.approx(hit.pre_score, abs=0.05)
        assert min(found.end, best.target_to) - max(found.start, best.target_from) > 0.7 * (found.end - found.start)
    assert [hit.log10_p for hit in ours.values()] == sorted(hit.log10_p for hit in ours.values())


def test_gathering_cut_offs_select_hmmsearchs_targets(real):
    _, theirs = real
    expected = {hit.name for hit in theirs if hit.score >= theirs.query.cutoffs.gathering1}
    assert {hit.target for hit in ht.scan(data.DEHYDROGENASE, data.PROTEOME, cutoff="ga")} == expected != set()


def test_a_fast_scan_gives_the_strong_hits_their_exact_rows(real):
    fast = {hit.target: hit for hit in ht.scan(data.DEHYDROGENASE, data.PROTEOME, 1e-3, fast=True)}
    assert_same(fast.values(), [hit for hit in real[0].values() if hit.evalue <= 1e-3])


def test_planted_members_are_found_in_place(database):
    hits = {hit.target: hit for hit in ht.scan(demo_profile(), database, evalue=0.01, alignments=True)}
    truths = {target.name: target.truth for target in demo_targets(demo_profile())}
    assert len(hits) >= 3
    for name, hit in hits.items():
        start, end = map(int, re.findall(r"\d+", truths[name]))
        (domain,) = hit.domains
        assert start - 5 <= hit.start == domain.start < domain.end == hit.end <= end + 5
        assert domain.alignment.target.replace("-", "").upper() == database[name][hit.start - 1 : hit.end]
        assert hit.evalue == pytest.approx(len(database) * 10**hit.log10_p, rel=1e-9, abs=0)
        assert hit.score - 1 < domain.score < hit.score + 0.05


def test_every_cut_off_selects_from_the_rows_of_all(database):
    model, part = demo_profile(), dict(list(database.items())[:700]) | {"empty": ""}
    everything = list(ht.scan(model, part, all_targets=True))
    assert [hit.target for hit in everything] == list(part)
    expected = ht.pvalues(model, list(part.values()))
    np.testing.assert_allclose([hit.log10_p for hit in everything], expected.log10_p, atol=1e-4)

    def rows(hits):
        return {hit.target: round(hit.log10_p, 4) for hit in hits}

    for evalue in 0.1, 30:
        assert rows(ht.scan(model, part, evalue)) == rows(hit for hit in everything if hit.evalue <= evalue)
    biased = min((hit for hit in everything if hit.score > 2 and hit.bias > 0.1), key=lambda hit: hit.score)
    for score in 2, biased.score - biased.bias / 2:  # which its plain score reaches, and its adjusted score does not
        passing = rows(hit for hit in everything if hit.score - hit.bias >= score)
        assert rows(ht.scan(model, part, score=score)) == passing != {}
    assert rows(ht.scan(model, part, 1, database_size=70.1)) == rows(hit for hit in everything if hit.evalue <= 10)
    fallback = ht.scan(model, part, 30, cutoff="ga")
    assert len(list(fallback)) > 10 and fallback.summary.without_cutoff == ["demo"]
    assert (fallback.summary.targets, fallback.summary.empty_targets) == (701, 1)


@pytest.mark.parametrize(("length", "count"), [(1000, 100), (10_000, 4)])
def test_biased_noise_is_a_hit_only_under_the_plain_background(length, count):
    """These residues suit the profile so well that scores grow with the length."""
    hmm, rng = demo_profile().hmm, np.random.default_rng(0)
    emissions = np.asarray(hmm.match_emissions)
    emissions[1:] = 0.6 * emissions[1:] + 0.1 * np.isin(list(hmm.alphabet.symbols[:20]), list("EKLQ"))
    model, decoys = Profile(hmm), [random_text(rng, "EKLQ", length) for _ in range(count)]
    assert len(list(ht.scan(model, decoys, 0.01, null="background"))) > count / 5
    assert list(ht.scan(model, decoys, 0.01)) == []


def test_chunks_threads_and_executors_change_no_row(database, monkeypatch):
    models = [demo_profile(), Profile(demo_profile().hmm, multihit=False)]
    expected = list(ht.scan(models, database, threads=1))
    monkeypatch.setattr(slabs, "_SLAB", 200_000)
    in_chunks = list(ht.scan(models, database, threads=3))
    assert_same(in_chunks, expected)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert list(ht.scan(models, database, executor=pool)) == in_chunks


def test_a_dask_cluster_gives_the_same_rows_though_a_worker_dies(database, monkeypatch):
    from distributed import Client, LocalCluster

    monkeypatch.setattr(slabs, "_SLAB", 100_000)
    models, killed = [demo_profile()] * 8, []
    expected = list(ht.scan(models, database))
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        victim = next(iter(client.run(os.getpid).values()))

        def kill_once(done, total):
            if not killed:
                killed.append(os.kill(victim, signal.SIGKILL))

        assert list(ht.scan(models, database, executor=client.get_executor(pure=False), progress=kill_once)) == expected
    assert killed


def test_a_task_that_the_executor_loses_is_tried_again(database):
    class Flaky(ThreadPoolExecutor):
        losses = 2

        def submit(self, work, *arguments):
            self.losses -= 1
            return super().submit(work, *arguments) if self.losses < 0 else super().submit(int, "lost")

    with Flaky(1) as pool:
        assert list(ht.scan(demo_profile(), database, executor=pool)) == list(ht.scan(demo_profile(), database))
        pool.losses = 3
        with pytest.raises(ValueError, match="lost"):
            list(ht.scan(demo_profile(), database, executor=pool))


def test_any_model_of_symbols_can_scan():
    (hit,) = ht.scan(counter(), {"fair": "HT" * 20, "loaded": "H" * 36 + "T" * 4}, evalue=0.01)
    assert (hit.target, hit.start, hit.domains) == ("loaded", None, ())
    assert hit.log10_p == pytest.approx(log10_binomial(np.arange(36, 41), 40, 0.5), abs=0.2)


@pytest.fixture(scope="module")
def element():
    return Profile(random_hmm(np.random.default_rng(1), 40, molecule="dna", sharpness=3))


def reverse_complement(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


def test_each_copy_on_either_strand_is_one_row(element):
    """With windows of 128 and tiles of 1,024 every 896, these lie across each kind of edge, and side by side."""
    copy, genome = element.hmm.consensus.upper(), list(random_text(np.random.default_rng(2), "ACGT", 9000))
    places = {1: "+", 880: "+", 1000: "+", 1780: "-", 3000: "+", 3040: "+", 3080: "-", 7085: "-", 8961: "+"}
    for start, strand in places.items():
        genome[start - 1 : start + 39] = copy if strand == "+" else reverse_complement(copy)
    genome[4000:6500] = "N" * 2500
    hits = list(ht.scan(element, {"chromosome": "".join(genome)}, evalue=1e-4))
    assert len(hits) == len(places)
    for hit, (start, strand) in zip(sorted(hits, key=lambda hit: hit.start), places.items(), strict=True):
        assert (hit.strand, hit.length) == (strand, 9000)
        assert start <= hit.start <= start + 2 and start + 37 <= hit.end <= start + 39
    scores = {hit.start: hit.score for hit in hits}
    assert max(scores[3000], scores[3040]) < np.median(list(scores.values())), "a neighbour adds nothing to a score"
    assert list(ht.scan(element, {"chromosome": "".join(genome).replace("T", "u")}, evalue=1e-4)) == hits


def test_the_evalue_of_a_location_counts_hits_in_random_dna(element):
    genome = random_text(np.random.default_rng(3), "ACGT", 1_000_000)
    evalues = [hit.evalue for hit in ht.scan(element, [genome], evalue=100, null="background")]
    for expected in 20, 100:
        assert (
            poisson.ppf(0.001, expected / 1.25)
            <= np.sum(np.less(evalues, expected))
            <= poisson.ppf(0.999, expected * 1.25)
        )


@pytest.mark.parametrize("mode", ["local", "global"])
def test_all_gives_every_nucleotide_target_a_row(element, mode):
    copy = reverse_complement(element.hmm.consensus.upper())
    sequences = {"empty": "", "copy": copy, "noise": random_text(np.random.default_rng(4), "ACGT", 45), "gap": "NNN"}
    hits = list(ht.scan(Profile(element.hmm, mode=mode), sequences, evalue=1e-3, all_targets=True))
    assert [hit.target for hit in hits] == list(sequences)
    assert [hit.evalue < 1e-3 for hit in hits] == [False, True, False, False] and hits[1].strand == "-"


def test_a_looser_cut_off_only_adds_locations(element):
    genome = {"genome": random_text(np.random.default_rng(5), "ACGT", 30_000)}
    strict, loose = (list(ht.scan(element, genome, evalue)) for evalue in (5, 1e4))
    assert len(loose) > 10 * len(strict) > 0
    assert_same(strict, [hit for hit in loose if hit.evalue <= 5])
    assert list(ht.scan(element, ["A"], 1)) == []
