"""The cache, and the files that users ship."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hmmtail as ht
from hmmtail.calibration.build import Builder
from hmmtail.calibration.cache import SAMPLING_VERSION
from hmmtail.calibration.plan import Plan
from hmmtail.demo import demo_profile, random_profile
from support import data
from support.exact import check_log10_p, counter, log10_binomial

SAMPLE = Path(__file__).parents[1] / "data/calibration-1.json"


def forbid_sampling(monkeypatch):
    monkeypatch.setattr(Builder, "extend", None)
    monkeypatch.setattr(Plan, "tails", None)


def test_the_cache_spares_a_second_run_all_sampling(cache, monkeypatch):
    first = ht.calibrate(counter()).log10_p([30, 45], 50)
    forbid_sampling(monkeypatch)
    np.testing.assert_array_equal(ht.calibrate(counter()).log10_p([30, 45], 50), first)


def test_the_cache_is_keyed_by_all_that_matters(cache):
    variants = [
        {},
        {"seed": 1},
        {"kind": "max"},
        {"kind": "free", "temperature": 2},
        {"background": {"H": 0.4, "T": 0.6}},
    ]
    for options in variants:
        ht.calibrate(counter(), **options).log10_p(5, 8)
    ht.calibrate(counter(0.5001)).log10_p(5, 8)
    assert len(list(cache.iterdir())) == 6


@pytest.mark.parametrize(
    "damage", [lambda data: data[:200], lambda data: data[:300] + b"?" + data[301:], lambda data: b""]
)
def test_a_damaged_entry_is_rebuilt(cache, damage):
    expected = ht.calibrate(counter()).log10_p(35, 50)
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert ht.calibrate(counter()).log10_p(35, 50) == expected
    assert entry.read_bytes() == whole


def test_an_unwritable_cache_does_not_stop_a_run(cache):
    cache.write_text("a file where the folder should be")
    assert ht.calibrate(counter()).log10_p(8, 8)[0] == pytest.approx(-8 * np.log10(2), abs=1e-5)


def test_a_user_without_a_home_gets_results_and_no_stray_folder(tmp_path):
    """As in a container that runs under a number that its /etc/passwd lacks."""
    script = """if True:
        import pwd, hmmtail as ht
        from hmmtail.demo import demo_profile
        pwd.getpwuid = {}.__getitem__
        print(*ht.calibrate(demo_profile()).log10_p(20, 300))"""
    bare = {
        name: value for name, value in os.environ.items() if name not in ("HOME", "HMMTAIL_CACHE", "XDG_CACHE_HOME")
    }
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=bare, text=True)
    assert float(printed.split()[0]) == pytest.approx(ht.calibrate(demo_profile()).log10_p(20, 300)[0])
    assert list(tmp_path.iterdir()) == []


def test_the_cache_keeps_to_its_limit_and_deletes_only_its_own_oldest_entries(cache, monkeypatch):
    def fill(seeds):
        for seed in seeds:
            ht.calibrate(counter(), seed=seed).log10_p(5, 8)

    fill([0])
    (oldest,) = cache.iterdir()
    others = [cache / "notes.txt", cache / ("0" * 32)]  # the second has a name like an entry's
    for path in others:
        path.write_text("a user's own file")
    for path in oldest, *others:
        os.utime(path, (0, 0))
    monkeypatch.setenv("HMMTAIL_CACHE_MB", "0.05")
    fill(range(1, 30))
    assert 8 <= len(list(cache.iterdir())) - 2 <= 50_000 / 4096
    assert not oldest.exists() and all(path.exists() for path in others)
    with monkeypatch.context() as patch:
        forbid_sampling(patch)
        fill([29])
    monkeypatch.setenv("HMMTAIL_CACHE_MB", "lots")
    with pytest.raises(ht.InputError, match="HMMTAIL_CACHE_MB must be a number of megabytes, not 'lots'"):
        fill([30])


def test_iterate_caches_only_its_first_profile(cache):
    model = demo_profile()
    members = [(f"m{i}", model.hmm.consensus.upper()[i:]) for i in range(6)]
    (family,) = ht.iterate(model, members, rounds=3)
    assert len(family.rounds) > 1 and family.hits and len(list(cache.iterdir())) == 1


def test_a_calibration_pickles_with_what_it_has_sampled(cache, monkeypatch):
    made = ht.calibrate(random_profile(40))
    expected = made.log10_p([5, 90], 100)
    copy = pickle.loads(pickle.dumps(made))
    monkeypatch.setenv("HMMTAIL_CACHE", str(cache / "other"))
    forbid_sampling(monkeypatch)
    np.testing.assert_array_equal(copy.log10_p([5, 90], 100), expected)


def test_two_calibrations_add_to_one_entry(cache):
    one, other = ht.calibrate(counter()), ht.calibrate(counter())
    one.log10_p(5, 8), other.log10_p(5, 9)
    assert ht.calibrate(counter()).lengths == [8, 9]


def test_a_saved_file_serves_another_machine(cache, tmp_path, monkeypatch):
    made = ht.calibrate(counter(), lengths=[50], down_to=-10)
    made.save(tmp_path / "shipped.json")
    monkeypatch.setenv("HMMTAIL_CACHE", str(tmp_path / "elsewhere"))
    forbid_sampling(monkeypatch)
    found = ht.pvalues(counter(), "H" * 40 + "T" * 10, calibration=tmp_path / "shipped.json")
    assert found.log10_p == made.log10_p(found.score, 50)[0]
    with pytest.raises(ht.InputError, match="was made with another kind"):
        ht.calibrate(counter(), kind="max", file=tmp_path / "shipped.json")
    with pytest.raises(ht.InputError, match="holds no calibration"):
        ht.calibrate(counter(0.3), file=tmp_path / "shipped.json")


@pytest.mark.parametrize("model", [random_profile(30), ht.Alignment("BLOSUM62", query="MKVLAW"), ht.Motif(np.eye(4))])
def test_a_file_that_a_first_run_saved_opens(model, cache, tmp_path, monkeypatch):
    made = ht.calibrate(model)
    expected = made.log10_p(3, 16)
    made.save(tmp_path / "first.json")
    forbid_sampling(monkeypatch)
    assert ht.calibrate(model, file=tmp_path / "first.json").log10_p(3, 16) == expected


def test_format_1_still_opens(cache, tmp_path, monkeypatch):
    forbid_sampling(monkeypatch)
    calibration = ht.calibrate(counter(), file=SAMPLE)
    check_log10_p(
        *calibration.log10_p([26, 35, 48], 50), [log10_binomial(np.arange(h, 51), 50, 0.5) for h in (26, 35, 48)]
    )
    calibration.save(tmp_path / "again.json")
    again = ht.calibrate(counter(), file=tmp_path / "again.json")
    np.testing.assert_array_equal(again.log10_p([26, 35, 48], 50), calibration.log10_p([26, 35, 48], 50))


def test_format_1_gives_the_values_that_version_0_1_gave(monkeypatch):
    """At a knot, between knots, where hits fill the sequence, and beyond the window."""
    query = ht.Alignment("BLOSUM62", query="MKVLAAGIVGLLLAQWHEDCRTYNPSFGSHMDEEKL")
    calibration = ht.calibrate(query, file=SAMPLE.with_name("calibration-1-query.json"))
    forbid_sampling(monkeypatch)
    for length, expected in {
        64: [-2.008364, -4.345073, -6.86834, -12.447775, -20.25438],
        70: [-1.978436, -4.301726, -6.807941, -12.38101, -20.212706],
        2000: [-5.147627, -10.763837, -18.511255],
    }.items():
        found, _ = calibration.log10_p([30, 45, 60, 90, 125][-len(expected) :], length)
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_format_2_gives_its_stored_values(monkeypatch):
    calibration = ht.calibrate(ht.load(data.read_hmm(data.RRE_FAMILIES)), file=SAMPLE.with_name("calibration-2.json"))
    forbid_sampling(monkeypatch)
    found, _ = calibration.log10_p([[0], [10], [60]], [64, 100, 3000])
    expected = [
        [-1.04437, -1.078901, -1.092053],
        [-4.351748, -4.356777, -4.371902],
        [-23.436808, -21.627256, -20.310389],
    ]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_format_3_gives_its_stored_values(monkeypatch):
    calibration = ht.calibrate(ht.load(data.read_hmm(data.RRE_FAMILIES)), file=SAMPLE.with_name("calibration-3.json"))
    forbid_sampling(monkeypatch)
    found, _ = calibration.log10_p([[-3], [10], [60]], [64, 85, 3000])
    expected = [[-0.004662, 0.0, 0.0], [-4.401943, -4.358465, -4.436951], [-23.349764, -21.762798, -20.650066]]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_an_older_file_grows_by_todays_methods():
    """It keeps its own layout, and so its values, at the lengths and scores that it lacks."""
    model = ht.load(data.read_hmm(data.RRE_FAMILIES))
    old, new = ht.calibrate(model, file=SAMPLE.with_name("calibration-2.json")), ht.calibrate(model)
    scores, lengths = [[5], [30], [200]], [200, 700]
    found, expected = old.look_up(scores, lengths), new.look_up(scores, lengths)
    assert found.converged.all()
    assert (abs(found.log10_p - expected.log10_p) < 3 * np.hypot(found.error, expected.error)).all()


def test_a_shipped_file_and_the_cache_never_mix(cache):
    ht.calibrate(counter(), file=SAMPLE).log10_p([35, 80], [50, 100])
    assert not cache.exists()


def test_a_model_type_from_elsewhere_is_not_trusted_to_keep_its_fingerprint(cache):
    class Scaled(type(counter())):
        fingerprint, factor = "constant", 1

        def evaluate(self, *arguments):
            return super().evaluate(*arguments) * self.factor

    for Scaled.factor in 1, 2:
        found, _ = ht.calibrate(Scaled(counter().description), kind="max").log10_p(8, 8)
        assert found == pytest.approx(log10_binomial(np.arange(8 // Scaled.factor, 9), 8, 0.5), abs=0.02)


def test_the_cache_version_changes_with_the_sampling(cache, monkeypatch):
    """If these values move, raise SAMPLING_VERSION, so that caches start afresh, and then pin the new ones."""
    monkeypatch.setenv("HMMTAIL_ISA", "reference")
    ladder = ht.calibrate(random_profile(12)).log10_p([-1, 5, 15, 35], 32)[0]
    bare = ht.calibrate(random_profile(40)).log10_p([-2, 10, 90], 100)[0]
    general = ht.calibrate(counter()).log10_p([22, 30, 38], 40)[0]
    glocal = ht.calibrate(ht.load(random_profile(40).hmm, mode="glocal")).log10_p([20, 120], 90)[0]
    pinned = [-0.045, -2.853, -8.962, -25.727, -0.048, -4.237, -36.648, -0.501, -2.947, -9.159, -7.256, -45.754]
    assert (SAMPLING_VERSION, [*ladder, *bare, *general, *glocal]) == (12, pytest.approx(pinned, abs=2e-3))


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "new.json").write_text('{"format": "hmmtail-calibration/4"}')
    with pytest.raises(ht.InputError, match=r"new.json: .*upgrade hmmtail"):
        ht.calibrate(counter(), file=tmp_path / "new.json")
