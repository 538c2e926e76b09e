"""The screen may never drop a sequence that reaches its cut-off. The oracle is the log-space reference."""

import platform

import numpy as np
import pytest

import hmmtail as ht
from hmmtail.engine import INSTRUCTION_SETS, engine
from hmmtail.models.base import Tilt
from hmmtail.models.batch import Batch
from hmmtail.models.profile.profile import Profile
from hmmtail.search.stages import Targets
from support import data
from support.models import random_hmm
from support.stages import search_of

SCREENING = [name for name in ("avx2", "avx512") if name in INSTRUCTION_SETS] or ["baseline"]


def awkward_batch(rng, model):
    """Noise, biased noise, ambiguous codes and stops, and noise with up to four weak or strong pieces of the model."""
    symbols, codes = len(model.alphabet), len(model.alphabet.all_symbols)
    consensus, rows = model.emission_scores[:-1, :symbols].argmax(axis=1), []
    for length in np.append(rng.integers(40, 80, 48), rng.integers(0, 12, 32)):
        shares = rng.dirichlet(np.full(codes, rng.choice([0.2, 20])) * np.where(np.arange(codes) < symbols, 1, 0.1))
        row = rng.choice(codes, length, p=shares)
        for _ in range(rng.integers(5) * (length > 0)):
            piece = consensus[rng.integers(model.nodes) :: rng.integers(1, 3)][: rng.integers(1, 30)]
            place = row[rng.integers(length) :][: len(piece)]
            place[:] = piece[: len(place)]
        rows.append(row.astype(np.uint8))
    return Batch.of_arrays(rows)


@pytest.mark.parametrize("seed", range(24))
def test_no_sequence_that_reaches_its_cutoff_is_dropped(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    shape = {"sharpness": rng.uniform(0.2, 3), "gaps": rng.choice([1e-4, 0.03, 0.7]), "zeros": 0.01 * (seed % 4 == 3)}
    hmm = random_hmm(rng, int(rng.choice([1, 4, 30, 160])), molecule=("amino", "dna")[seed % 2], **shape)
    model = Profile(hmm, multihit=seed % 3 > 0)
    batch = awkward_batch(rng, model)
    scoring = model.scoring(
        *[("forward",), ("forward",), ("max",), ("free", 0.7), ("free", 2), ("average", 3)][seed // 4]
    )
    monkeypatch.setenv("HMMTAIL_ISA", "reference")
    scores = model.score_batch(batch, scoring, 1)
    forward = model.score_batch(batch, model.scoring("forward"), 1) * np.log(2) + model.offset(batch.lengths)
    for isa in SCREENING:
        monkeypatch.setenv("HMMTAIL_ISA", isa)
        stages = search_of([model], kind=scoring.kind, temperature=scoring.temperature).stages(0)
        for length in np.unique(batch.lengths):  # a bar is for all the sequences of one length
            own = np.flatnonzero(batch.lengths == length)
            bar = np.median(scores[own]) - 1e-3
            rows = stages.select(Targets(batch.take(own.repeat(8)), model.alphabet), np.array(bar), adjust=False)
            assert set(rows["piece"] // 8) >= set(np.flatnonzero(scores[own] > bar + 5e-4))
        assert (model.tilted(Tilt()).bound(batch, engine(1)) >= forward - 1e-9).all()


@pytest.fixture(scope="module")
def real():
    model = ht.load(data.DEHYDROGENASE)
    batch = model.encode(list(data.read_fasta(data.PROTEOME).values()))[0]
    return model, batch, model.score_batch(batch, model.scoring("forward"), 1)


@pytest.mark.parametrize("isa", SCREENING, indirect=True)
def test_the_bound_drops_most_real_proteins_and_no_hit(real, isa):
    if (isa, platform.machine()) == ("baseline", "x86_64"):
        pytest.skip("without a byte shuffle, the bound is no quicker than the score")
    model, batch, scores = real
    kept = model.tilted(Tilt()).bound(batch, engine(2)) - model.offset(batch.lengths) >= 10 * np.log(2)
    assert (scores >= 10).sum() > 5 and kept[scores >= 10].all() and kept.mean() < 0.1
