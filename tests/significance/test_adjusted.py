"""The adjusted score, against a plain restatement; and the null, against counted noise."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import binom

import hmmtail as ht
from hmmtail import _core
from hmmtail.arrays import scale_scores
from hmmtail.demo import demo_profile
from hmmtail.engine import engine
from hmmtail.models.alphabet import PROTEIN
from hmmtail.models.batch import Batch
from hmmtail.models.profile.profile import Profile
from hmmtail.significance import significance
from hmmtail.significance.predictor import predictions_of, predictor_for
from support import data
from support.models import random_hmm, random_text


def by_general_graph(model, scoring, f, codes, q):
    """Every position becomes a symbol of its own, whose scores are adjusted here."""
    tilt, size = 1 / scoring.temperature, len(f)
    beta = model.natural_beta if scoring.kind == "max" else min(model.natural_beta, tilt)
    logs = scale_scores(model.emission_scores[:, :size], beta)
    with np.errstate(invalid="ignore"):
        drop = logsumexp(logs[:, None], axis=2, b=q[None, :, :size]) - logsumexp(logs, axis=1, b=f)[:, None]
    drop = np.maximum(np.nan_to_num(drop) / beta, -_core.LARGEST_RISE / model.natural_beta)
    emissions = model.emission_scores[:, codes] - np.where(codes < size, drop, 0)
    graph, positions = model.graph(len(codes)), Batch.of_rows(np.arange(len(codes))[None])
    logs = _core.score_graph(graph, tilt * graph.scores, tilt * emissions, scoring.reduction, positions, engine(1))
    return model.to_scores(logs, positions.lengths, scoring)[0]


MODELS = {
    "local": lambda rng: Profile(random_hmm(rng, 19, zeros=0.1)),
    "glocal": lambda rng: Profile(random_hmm(rng, 19), mode="glocal", multihit=False),
    "global": lambda rng: Profile(random_hmm(rng, 30, molecule="rna", sharpness=6), mode="global"),
    "query": lambda rng: ht.Alignment("BLOSUM62", query=random_text(rng, "ACDEKLQX", 25)),
}


@pytest.mark.parametrize("name", MODELS)
def test_adjusted_scores_match_the_general_graph(name, isa):
    rng = np.random.default_rng(1)
    model = MODELS[name](rng)
    alphabet, f = model.alphabet, model.background.probabilities[0]
    texts = [random_text(rng, [*alphabet, *alphabet[:2] * 5, "X"], length) for length in rng.integers(1, 60, 10)]
    batch = predictor_for(alphabet).predict(alphabet.encode(texts)[0], alphabet, f, 1)
    # The coldest loses range in plain doubles.
    for kind, temperature in ("forward", 1), ("max", 1), ("free", 0.02), ("free", 5), ("average", 2), ("average", 0.5):
        scoring, rows = model.scoring(kind, temperature), np.split(batch.predictions.astype(float), batch.starts[1:])
        expected = [by_general_graph(model, scoring, f, codes, q) for codes, q in zip(batch, rows, strict=True)]
        found = model.evaluate_adjusted(batch, scoring, f, predictions_of(batch, alphabet, f), 2)
        np.testing.assert_allclose(model.to_scores(found, batch.lengths, scoring), expected, rtol=1e-6, atol=1e-6)


def liked_residues(model, count):
    liking = np.exp(model.natural_beta * model.emission_scores[:-1, :20]).mean(axis=0)
    return [model.alphabet[int(code)] for code in np.argsort(liking)[-count:]]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (demo_profile(), {}),
        (demo_profile(), {"kind": "free", "temperature": 2}),
        (Profile(demo_profile().hmm, mode="glocal"), {}),
        (Profile(random_hmm(np.random.default_rng(0), 120), mode="global"), {}),
        (ht.Alignment("BLOSUM62", query="EAAKKAEEAKKLAEEQAKKAEAEKQAAEAKKKAE"), {}),
    ],
    ids=["local", "hot", "glocal", "global", "query"],
)
def test_biased_noise_reaches_a_p_value_no_more_often_than_it_says(model, options):
    rng = np.random.default_rng(2)
    noise = [random_text(rng, [*PROTEIN, *liked_residues(model, 4) * 10], 128) for _ in range(1000)]
    found, allowed = ht.pvalues(model, noise, **options), binom.ppf(0.999, 1000, 0.01)
    assert np.sum(found.log10_p <= -2) <= allowed < np.sum(found.log10_p_background <= -2) / 2
    plain = ht.pvalues(model, noise, null="background", **options)
    assert not plain.bias.any() and np.array_equal(plain.log10_p, found.log10_p_background)


def test_a_short_repeat_is_no_hit_though_each_copy_suits_the_profile():
    model = demo_profile()
    consensus = model.hmm.consensus.upper()
    unit = max((consensus[i : i + 9] for i in range(len(consensus) - 8)), key=lambda unit: model.score(unit * 28))
    repeat, member = ht.pvalues(model, unit * 28), ht.pvalues(model, consensus)
    assert repeat.log10_p_background < -10 and repeat.log10_p > -3
    assert member.bias < 0.1 * member.score


def test_another_model_keeps_what_the_order_of_the_residues_earns():
    """Both kinds of sequence are two thirds G and C, but only one has them in islands."""
    emissions, rng = [[0.02, 0.48, 0.48, 0.02], [0.25] * 4], np.random.default_rng(3)
    model = ht.HMM([0.5, 0.5], [[0.98, 0.02], [0.02, 0.98]], emissions, "ACGT", background=[0.25] * 4)
    mixed = ht.pvalues(model, [random_text(rng, "ACCGGT", 256) for _ in range(200)], null="composition")
    assert np.sum(mixed.log10_p <= -3) < np.sum(mixed.log10_p_background <= -3) / 4
    island = random_text(rng, "ACGT", 170) + random_text(rng, "CG", 86)
    assert ht.pvalues(model, island, null="composition").log10_p < -10


def test_slabs_change_no_domains_bias(monkeypatch):
    model, rng = ht.Alignment("BLOSUM62", query="EAAKKAEEAKKLAEEQAKKAEAEKQ"), np.random.default_rng(4)
    texts = [random_text(rng, "EAKQ", length) for length in (64, 0, 128, 32, 64)]

    def biases():
        return [domain.bias for hit in ht.scan(model, texts, score=-1000) for domain in hit.domains]

    expected = biases()
    monkeypatch.setattr(significance, "_PREDICTED_AT_ONCE", 1000)
    np.testing.assert_allclose(biases(), expected, atol=1e-5)
    assert len(expected) == 4 and min(expected) > 1


def word_motif(word):
    return ht.Motif([[1.0 if base == letter else -np.inf for base in "ACGT"] for letter in word])


@pytest.mark.parametrize(
    "model",
    [
        word_motif("ACCGAGTC"),
        ht.Motif(np.random.default_rng(0).normal(size=(8, 4)) - 1),
        ht.Alignment({a: {b: 2 if a == b else -3 for b in "ACGTN"} for a in "ACGTN"}, query="ACGTAC" + "N" * 12),
        ht.Grammar(
            {
                "format": "hmmtail-grammar/1",
                "alphabet": list("ACGT"),
                "start": "S",
                "rules": [
                    {
                        "from": "S",
                        "to": ["S"],
                        "probability": 0.9,
                        "left": {"A": 0.05, "C": 0.45, "G": 0.45, "T": 0.05},
                    },
                    {"from": "S", "to": [], "probability": 0.1},
                ],
            }
        ),
    ],
    ids=["word", "motif", "query", "grammar"],
)
def test_unknown_bases_are_no_evidence(model):
    rng = np.random.default_rng(5)
    found = ht.pvalues(model, [random_text(rng, "ACGT", 12) + "N" * 20 for _ in range(300)], null="background")
    assert np.sum(found.log10_p <= -2) <= binom.ppf(0.999, 300, 0.01)


def test_a_known_site_keeps_its_p_value_among_unknown_bases():
    model = ht.Motif(
        [[1.0 if base == letter else -1.0 if base != "T" else -np.inf for base in "ACGT"] for letter in "ACCGAGGC"]
    )
    found = ht.pvalues(model, ["ACCGAGGC" + "N" * 24, "ACCGAGGC" + "T" * 24])
    assert found.log10_p[0] == found.log10_p[1] < -3


def test_a_bias_does_not_depend_on_what_was_predicted_before():
    """Predictions are kept for a few sequences at a time, and not for many."""
    model, proteins = ht.load(data.THIOESTERASE), list(data.read_fasta(data.PROTEOME).values())[:1200]
    expected = ht.pvalues(model, proteins).bias
    ht.pvalues(model, proteins[:2], background=dict.fromkeys(model.alphabet, 0.05))
    for few in slice(0, 40, 3), slice(0, 40):
        np.testing.assert_allclose(ht.pvalues(model, proteins[few]).bias, expected[few], atol=1e-4)
