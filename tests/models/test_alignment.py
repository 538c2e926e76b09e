"""Smith-Waterman against listed alignments, parasail and counted sequences."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import parasail
import pytest

import hmmtail as ht
from hmmtail._core import Reduction
from hmmtail.models.base import KINDS, Tilt
from hmmtail.models.graph import GraphModel
from support.data import PROTEOME, read_fasta
from support.models import random_text
from support.seam import check_estimate, check_sampler, combine, every_sequence

DATA = Path(__file__).parents[1] / "data"
LOPSIDED = {"a": {"a": 1.3, "b": -0.9}, "b": {"a": -0.2, "b": 0.7}}
CHAIN = ht.MarkovBackground("ab", [0.4, 0.6], [[0.7, 0.3], [0.2, 0.8]])
TILTS = [Tilt(1, 1), Tilt(0.3, 1.5), Tilt(-0.4, -0.7)]


def dna(match, mismatch):
    return {a: {b: match if a == b else mismatch for b in "ACGT"} for a in "ACGT"}


def alignment_scores(matrix, gap_open, gap_extend, query, target):
    """Of every alignment: any k places of the query, paired in order with any k of the target."""
    for k in range(min(len(query), len(target)) + 1):
        for places in itertools.product(*(itertools.combinations(range(len(s)), k) for s in (query, target))):
            gaps = [b - a - 1 for side in places for a, b in itertools.pairwise(side) if b > a + 1]
            pairs = sum(matrix[query[i]][target[j]] for i, j in zip(*places, strict=True))
            yield pairs - gap_open * len(gaps) - gap_extend * sum(gaps)


@pytest.mark.parametrize(
    ("kind", "temperature"), [("max", 1), ("forward", 1), ("free", 0.002), ("average", 2.5), ("average", 0.002)]
)
def test_scores_match_listed_alignments(isa, kind, temperature):
    rng = np.random.default_rng(0)
    pairs = [(random_text(rng, "ab", rng.integers(7)), random_text(rng, "ab", rng.integers(7))) for _ in range(19)]
    options = {"kind": kind, "temperature": temperature}

    def expected(pairs):
        return [combine(alignment_scores(LOPSIDED, 0.3, 0.1, *pair), kind, temperature) for pair in pairs]

    both = ht.Alignment(LOPSIDED, gap_open=0.3, gap_extend=0.1)
    np.testing.assert_allclose(both.score(pairs, **options), expected(pairs), atol=1e-9)
    assert both.score(pairs[3], **options) == pytest.approx(expected(pairs[3:4])[0])
    fixed, targets = ht.Alignment(LOPSIDED, gap_open=0.3, gap_extend=0.1, query="abbab"), [t for _, t in pairs]
    np.testing.assert_allclose(fixed.score(targets, **options), expected(("abbab", t) for t in targets), atol=1e-9)


@pytest.mark.parametrize(("gap_open", "gap_extend"), [(11, 1), (0, 2), (3, 0), (200, 30)])
def test_proteins_match_parasail(isa, gap_open, gap_extend):
    proteins = [text.rstrip("*") for text in read_fasta(PROTEOME).values() if len(text) < 400][:70]
    query = proteins[0][:150] + "XBZ"
    # The prefixes of the query score on both sides of what a byte can hold.
    targets = [*proteins, *(query[:end] for end in range(30, 70)), query[:40] + query[55:], "W", "AX*BZW"]
    expected = [parasail.sw(query, t, gap_open + gap_extend, gap_extend, parasail.blosum62).score for t in targets]
    model = ht.Alignment("blosum62", gap_open=gap_open, gap_extend=gap_extend, query=query)
    assert model.score(targets).tolist() == expected
    pairs = [*zip(targets, targets[::-1], strict=True), *zip(targets, targets, strict=True)]
    expected = [parasail.sw(a, b, gap_open + gap_extend, gap_extend, parasail.blosum62).score for a, b in pairs]
    assert ht.Alignment("blosum62", gap_open=gap_open, gap_extend=gap_extend).score(pairs).tolist() == expected


@pytest.mark.parametrize("match", [1, 100, 4000, 5000])
def test_scores_beyond_each_integer_width(isa, match):
    lengths = np.array([0, 1, 2, 3, 7, 8, 9, *range(245, 260), *range(322, 330), 700])
    model = ht.Alignment(dna(match, -1), gap_open=2, gap_extend=1, query="A" * 700)
    assert model.score(["C" + "A" * n for n in lengths]).tolist() == (match * lengths).tolist()


@pytest.mark.parametrize("reduction", [Reduction.max, Reduction.sum, Reduction.mean])
@pytest.mark.parametrize("tilt", [Tilt(0.3, 0.3), Tilt(2, 3), Tilt(-0.1, 0.2)])
def test_kernels_match_the_general_graph(isa, reduction, tilt):
    query = random_text(np.random.default_rng(1), "ACDEFGHIKLW", 90)
    model = ht.Alignment("BLOSUM62", query=query)
    batch, _ = model.encode([query, query[::-1], query[:30] + "X*" + query[45:], query[5:9], ""])
    expected = GraphModel.evaluate(model, batch, reduction, tilt, 1)
    np.testing.assert_allclose(model.evaluate(batch, reduction, tilt, 1), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("tilt", TILTS)
@pytest.mark.parametrize("background", [{"a": 0.3, "b": 0.7}, CHAIN], ids=["independent", "markov"])
def test_query_draws_match_enumeration(tilt, background):
    model = ht.Alignment(LOPSIDED, gap_open=0.3, gap_extend=0.1, query="abbab")
    check_sampler(model, tilt, 7, background, every_sequence(2, 7))


@pytest.mark.parametrize("tilt", TILTS)
@pytest.mark.parametrize("length", [(1, 1), (5, 4), (3, 8)])
def test_pair_draws_match_enumeration(tilt, length):
    model = ht.Alignment(LOPSIDED, gap_open=0.3, gap_extend=0.4)
    rows = np.insert(every_sequence(2, sum(length)), length[0], 2, axis=1)
    check_sampler(model, tilt, length, {"a": 0.3, "b": 0.7}, rows)


@pytest.mark.parametrize("kind", KINDS)
def test_pair_rates_match_enumeration(kind):
    model = ht.Alignment(LOPSIDED, gap_open=1, gap_extend=0.5)
    rows = every_sequence(2, 14)
    scores = model.score([(row[:6], row[6:]) for row in rows], kind=kind, temperature=0.5)
    threshold = np.quantile(scores, 0.997)
    estimate = ht.false_positive_rate(model, threshold, (6, 8), kind=kind, temperature=0.5)
    check_estimate(estimate, np.log10(np.mean(scores >= threshold - 1e-4)))


def test_rate_of_identical_sequences():
    model = ht.Alignment(dna(2, -3), gap_open=5, gap_extend=2)
    check_estimate(ht.false_positive_rate(model, 160, (80, 80)), -80 * np.log10(4))
    assert ht.false_positive_rate(model, 161, (80, 80)).log10 == -np.inf


def test_rate_of_the_whole_query_under_a_markov_chain():
    query = "abbabaaabbbbaababbaa" * 2
    model = ht.Alignment({"a": {"a": 1, "b": -2}, "b": {"a": -2, "b": 1}}, query=query, background=CHAIN)
    steps = [CHAIN.transitions["ab".index(x), "ab".index(y)] for x, y in itertools.pairwise(query)]
    check_estimate(ht.false_positive_rate(model, 40, 40), np.log10(0.4 * np.prod(steps)))


def test_lambda_of_blosum62_is_blasts():
    assert ht.Alignment("BLOSUM62").natural_beta == pytest.approx(0.3176, abs=1e-4)


def test_located_alignments_add_up_to_the_score(isa):
    rng = np.random.default_rng(2)
    query = random_text(rng, "ACGT", 40)
    model = ht.Alignment(dna(3, -4), gap_open=2, gap_extend=1, query=query)
    targets = ["NNN", *(random_text(rng, "ACGT", rng.integers(5, 60)) for _ in range(60))]
    batch, _ = model.encode(targets)
    domains = model.find_domains(batch, 2)
    assert domains.sequence.tolist() == list(range(1, 61))
    for i, start, end, query_start, query_end in zip(*domains, strict=True):
        above, between, below = model.align(batch[i][start:end], query_start, query_end)
        assert (above.replace("-", ""), below.replace("-", "")) == (query[query_start:query_end], targets[i][start:end])
        gaps = [len(list(run)) for row in (above, below) for key, run in itertools.groupby(row) if key == "-"]
        matches = len(between.replace(" ", ""))
        assert 3 * matches - 4 * (len(above) - matches - sum(gaps)) - 2 * len(gaps) - sum(gaps) == model.score(
            targets[i]
        )


@pytest.mark.parametrize(
    ("model", "sequences"),
    [
        (ht.Alignment("PAM30", gap_open=9, query="MKWXJ*A", name="q"), ["MKWJJ*B"]),
        (ht.Alignment(LOPSIDED, gap_extend=0.1, query="abba", background=CHAIN), ["abaa"]),
        (ht.Alignment(dna(1, -2), background={"A": 0.1, "C": 0.2, "G": 0.3, "T": 0.4}), [("ACNGT", "ACRGT")]),
        (ht.Alignment({"up": {"up": 2, "down": -1}, "down": {"up": -1, "down": 1}}), [(["up", "down"], ["up"])]),
    ],
)
def test_saving_and_pickling_change_nothing(model, sequences, tmp_path):
    model.save(tmp_path / "saved.json")
    for copy in (ht.load(tmp_path / "saved.json"), pickle.loads(pickle.dumps(model))):
        assert (type(copy), copy.name, copy.fingerprint) == (type(model), model.name, model.fingerprint)
        assert copy.score(sequences, kind="forward").tolist() == model.score(sequences, kind="forward").tolist()


def test_saved_sample_opens_whole():
    model = ht.load(DATA / "alignment-1.json")
    assert (model.name, model.query, model.gap_open, model.gap_extend) == ("sample", "abba", 0.5, 0.25)
    assert model.background.fingerprint == CHAIN.fingerprint
    assert model.score("abbba") == pytest.approx(1.3 + 0.7 + 0.7 + 1.3 - 0.75)


def test_matrix_from_a_file(tmp_path):
    path = tmp_path / "mine.txt"
    path.write_bytes(b"\xef\xbb\xbf# a title\r\n\r\n   a\tb\r\nb -0.2 0.7\r\na 1.3 -0.9\r\n")
    assert ht.Alignment(path, query="ab").score(["aa", "ab"]).tolist() == [1.3, 2.0]
    path.write_text("a b\na 1 2\nb 1\n")
    with pytest.raises(ht.InputError, match=r"mine\.txt: line 3"):
        ht.Alignment(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ht.Alignment("BLOSUM63"), "BLOSUM62"),
        (lambda: ht.Alignment({"a": {"a": 1}, "b": {"a": 1, "b": 1}}), r"\['a'\] has no score for 'b'"),
        (lambda: ht.Alignment({"a": {"a": float("nan")}}), "must be a number"),
        (lambda: ht.Alignment("BLOSUM62", gap_open=-11), "gap_open"),
        (lambda: ht.Alignment("BLOSUM62", query=""), "length of the query"),
        (lambda: ht.Alignment("BLOSUM62", query="MK!"), "query: '!' at position 3"),
        (lambda: ht.Alignment(LOPSIDED, background=CHAIN), "independent symbols"),
        (lambda: ht.Alignment(LOPSIDED).score("ab"), "pair of sequences"),
        (lambda: ht.Alignment(LOPSIDED).score(["a", "b", "a"]), "pair of sequences"),
        (lambda: ht.Alignment(LOPSIDED).score([("a", "b"), ("a", "c")]), "pair 2, sequence 2"),
        (lambda: ht.false_positive_rate(ht.Alignment(LOPSIDED), 5, 100), "must be a pair"),
        (lambda: ht.true_positive_rate(ht.Alignment("BLOSUM62", query="MKW"), 5, 100), "not log-odds in nats"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(ht.InputError, match=message):
        call()
