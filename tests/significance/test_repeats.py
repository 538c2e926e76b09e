"""Repeats under each null: unrelated ones make no hits, and a family that is a repeat keeps its members."""

import numpy as np
import pytest
from scipy.stats import binom

import hmmtail as ht
from hmmtail.demo import demo_profile
from hmmtail.models.profile.profile import Profile
from support.commands import fasta, run, table
from support.models import random_text

AMINO, BASES = "ACDEFGHIKLMNPQRSTVWY", "ACGT"


def diverged(rng, letters, text, changed):
    return "".join(np.where(rng.random(len(text)) < changed, list(random_text(rng, letters, len(text))), list(text)))


def family(rng, letters, text, changed):
    rows = [(str(number), diverged(rng, letters, text, changed)) for number in range(8)]
    return ht.build(rows, name="family", alphabet="dna" if letters == BASES else "protein")


def tandem(rng, letters, unit, length):
    return diverged(rng, letters, (unit * length)[:length], rng.choice([0, 0.05, 0.2]))


@pytest.mark.parametrize(
    ("letters", "mode", "units"),
    [(AMINO, "local", (3, 28)), (AMINO, "local", (28, 200)), (AMINO, "glocal", (28, 200)), (BASES, "local", (33, 200))],
    ids=["short", "long", "glocal", "dna"],
)
def test_the_copies_of_a_chance_match_do_not_add_up(letters, mode, units):
    rng = np.random.default_rng(1)
    model = Profile(family(rng, letters, random_text(rng, letters, 12 if mode == "glocal" else 40), 0.5).hmm, mode=mode)
    noise = [tandem(rng, letters, random_text(rng, letters, size), 1024) for size in rng.integers(*units, 1500)]
    found, allowed = ht.pvalues(model, noise), binom.ppf(0.999, 1500, 1e-3)
    assert np.sum(found.log10_p <= -3) <= allowed < np.sum(found.log10_p_background <= -3)
    assert found.log10_p.min() > -5


def test_a_repeat_is_found_far_into_a_long_protein():
    model, rng = demo_profile(), np.random.default_rng(2)
    units = (random_text(rng, AMINO, 45) for _ in range(1500))
    unit = max(units, key=lambda unit: model.score(unit * 4))
    others = [tandem(rng, AMINO, random_text(rng, AMINO, size), 1200) for size in (7, 11, 13, 17, 19)]
    found = ht.pvalues(model, ("".join(others) + unit * 25).rjust(8192, "X"))
    assert found.log10_p_background < -10 and found.log10_p > -2


def collagen(rng, triplets):
    return "".join(
        "G" + random_text(rng, "PPPPAELFSDIV", 1) + random_text(rng, "PPPPAKRQTSMN", 1) for _ in range(triplets)
    )


def test_a_family_that_is_a_repeat_keeps_its_members():
    rng = np.random.default_rng(3)
    model = ht.build([(str(number), collagen(rng, 20)) for number in range(30)], name="collagen")
    members = [random_text(rng, AMINO, 512 - 3 * count) + collagen(rng, count) for count in (40, 80, 160)]
    for each in model, ht.Alignment("BLOSUM62", query=collagen(rng, 160)):
        log10_p = ht.pvalues(each, members).log10_p
        assert -6 > log10_p[0] > log10_p[1] > log10_p[2]
    assert {domain.index for domain in ht.annotate(model, members)} == {0, 1, 2}


@pytest.mark.parametrize("kind", ["profile", "query"])
def test_a_domain_does_not_pay_for_resembling_its_neighbours(kind):
    rng = np.random.default_rng(4)
    unit = random_text(rng, AMINO, 32)
    model = family(rng, AMINO, unit, 0.3) if kind == "profile" else ht.Alignment("BLOSUM62", query=unit)
    shuffled = unit + "".join("".join(rng.permutation(list(unit))) for _ in range(7))
    repeat, single = (next(iter(ht.scan(model, [text], score=0))) for text in (unit * 8, shuffled))
    assert repeat.bias / repeat.score > 1.5 * repeat.domains[0].bias / repeat.domains[0].score
    assert len(repeat.domains) == (8 if kind == "profile" else 1)
    assert repeat.domains[0].bias == pytest.approx(single.domains[0].bias, abs=2)  # the neighbours' order differs


@pytest.mark.parametrize("size", [24, 40, 70])
def test_more_copies_of_a_true_domain_are_more_significant(size):
    rng = np.random.default_rng(8)
    unit = random_text(rng, AMINO, size)
    model, copy = family(rng, AMINO, unit, 0.3), diverged(rng, AMINO, unit, 0.2)
    one, twelve = ht.pvalues(model, [(copy * count).ljust(1024, "X") for count in (1, 12)]).log10_p
    assert twelve < one < -5


@pytest.mark.parametrize("unit", ["A", "CA", "GATA", "TTAGGG"])
def test_a_microsatellite_is_no_hit_of_a_family_that_holds_one(unit):
    rng = np.random.default_rng(5)
    model = family(rng, BASES, random_text(rng, BASES, 40) + (unit * 60)[:60], 0.2)
    targets = [
        random_text(rng, BASES, 300) + tandem(rng, BASES, unit, 200) + random_text(rng, BASES, 300) for _ in range(9)
    ]
    assert not list(ht.scan(model, targets, 1e-3))
    assert ht.pvalues(model, [text[272:528] for text in targets]).log10_p_background.max() < -6


def test_a_family_of_satellites_keeps_each_copy():
    rng = np.random.default_rng(6)
    unit = random_text(rng, BASES, 120)
    hits = list(ht.scan(family(rng, BASES, unit, 0.2), [diverged(rng, BASES, unit * 12, 0.1)], 1e-6))
    assert sorted(round(hit.start / 120) for hit in hits) == list(range(12))


@pytest.mark.parametrize(("letters", "letter"), [(BASES, "A"), (AMINO, "Q")], ids=["dna", "protein"])
def test_under_the_background_null_a_run_is_covered_by_its_hits(letters, letter):
    rng = np.random.default_rng(7)
    model = family(rng, letters, random_text(rng, letters, 30) + letter * 30, 0.1)
    text = random_text(rng, letters, 100) + letter * 300 + random_text(rng, letters, 100)
    hits = list(ht.scan(model, [text], 1e-3, null="background", alignments=True))
    domains = [domain for hit in hits for domain in hit.domains]
    assert min(each.end - each.start for each in hits + domains) >= 20
    assert len({i for each in domains for i in range(each.start, each.end + 1)} & set(range(101, 401))) > 290
    for each in domains:
        assert each.alignment.target.replace("-", "").upper() == text[each.start - 1 : each.end]


def test_annotate_takes_a_null(tmp_path):
    text = random_text(np.random.default_rng(0), "EKAQRL", 60)
    model = ht.build([("a", text), ("b", text)], name="biased")
    model.save(library := tmp_path / "biased.hmm")
    (proteins := tmp_path / "p.fa").write_bytes(fasta(records=[("p", text)]))
    (plain,), (adjusted,) = (ht.annotate(library, [text], null=null) for null in ("background", None))
    assert plain.log10_evalue < adjusted.log10_evalue
    (row,) = table(run(f"annotate {library} {proteins} --null background"))
    np.testing.assert_allclose(float(row["evalue"]), plain.evalue, rtol=0.01)  # printed to three figures
