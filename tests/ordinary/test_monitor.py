"""Filtering, monitors and pipes, against enumerated paths and the calls that see a whole recording."""

import gzip
import pickle
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import hmmtail as ht
from support.commands import run, table
from support.hmms import casino, every_path, random_model

LEVELS = ht.HMM([0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]], ht.Gaussian([0, 3], [1, 1]))


@pytest.mark.parametrize(
    ("family", "shape"),
    [("categorical", {"order": 2}), ("poisson", {"durations": {0: ht.MinimumDuration(2)}}), ("lagged", {})],
)
def test_a_monitor_that_is_fed_in_pieces_matches_every_path(family, shape):
    model = random_model(np.random.default_rng(1), family, 2, **shape)
    sequence, monitor = model.sample(9), ht.Monitor(model, window=4)
    for start, end in (0, 2), (2, 3), (3, 3), (3, 4), (4, 9):
        monitor.update(sequence[start] if end - start == 1 else sequence[start:end])
        paths, logs = every_path(model, sequence[:end])
        second = np.exp(logs - logsumexp(logs)) @ paths[:, -1]
        assert monitor.log_likelihood == pytest.approx(logsumexp(logs))
        assert [monitor.probabilities[1], model.filtered(sequence)[end - 1, 1]] == pytest.approx([second] * 2)
    assert monitor.log10_p == pytest.approx(ht.anomaly_windows(model, sequence, window=4).log10_p[-1])


def test_a_monitor_keeps_only_its_window():
    monitor, values, sizes = ht.Monitor(LEVELS, window=8), LEVELS.sample(50_000), []
    for part in [*values[:30], values[30:-30], *values[-30:]]:
        monitor.update(part)
        sizes.append(len(monitor._store))
    assert max(sizes) == 16 and monitor.steps == 50_000
    assert monitor.log_likelihood == pytest.approx(LEVELS.log_likelihood(values))
    assert pickle.loads(pickle.dumps(monitor)).log10_p == ht.anomaly_windows(LEVELS, values[-8:], window=8).log10_p[0]


def test_a_step_may_come_in_any_form():
    plant = random_model(np.random.default_rng(2), "diagonal", columns=["heat", "load"])
    words = ht.HMM([1], [[1]], [[0.3, 0.7]], ["on", "off"])
    for model, forms, expected in [
        (
            plant,
            [[1, 2], (1, 2), {"load": 2, "heat": 1, "time": "9:00"}, pd.Series({"load": 2, "heat": 1})],
            np.array([[1, 2]]),
        ),
        (plant, [[None, 2], pd.DataFrame({"load": [2], "heat": [np.nan]})], np.array([[np.nan, 2]])),
        (casino(), ["16", ["1", "6"], [0, 5]], "16"),
        (words, ["off", ["off"], 1], ["off"]),
        (LEVELS, [None, np.nan, []], [np.nan]),
    ]:
        for form in forms:
            (monitor := ht.Monitor(model)).update(form)
            assert monitor.log_likelihood == pytest.approx(model.log_likelihood(expected), abs=1e-12)


def test_a_monitor_outlives_an_impossible_value():
    model = ht.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], [[0.3, 0.7], [0.8, 0.2]], ["on", "off"])
    monitor = ht.Monitor(model, window=2)
    for values in (["on"], "fire"):
        monitor.update(values)
    assert (monitor.log_likelihood, monitor.log10_p) == (-np.inf, -np.inf)
    monitor.update(["off", "fire", "on", "on"])
    assert monitor.probabilities == pytest.approx(model.filtered(["on", None, "off", None, "on", "on"])[-1])
    assert monitor.log10_p > -1
    with pytest.raises(ht.InputError, match="sequence 2: has probability zero"):
        model.filtered([["on"], ["on", "fire", "on"]])


@pytest.mark.parametrize("back", [0, 1e-6])
def test_a_left_to_right_models_own_windows_are_no_anomalies(back):
    """Training from states alone leaves a pseudocount's way back."""
    moves = [[0.98, 0.02, 0], [0, 0.99, 0.01], [back, 0, 1 - back]]
    model = ht.HMM([1, 0, 0], moves, ht.Gaussian([0, 3, 6], [1, 9, 0.1]))
    p = np.concatenate([ht.anomaly_windows(model, x, window=8, step=8).log10_p for x in model.sample(304, count=60)])
    assert 0.003 < np.mean(p <= -2) < 0.02 and p.min() > -6


def test_the_cut_off_of_a_window_matches_chi_square(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ht.HMM([1], [[1]], ht.Gaussian(0, 1), name="pump").save("m.json")
    for size in ("--window", "--length"):
        (found,) = table(run(f"threshold m.json --anomaly --rate 1e-3 {size} 8"))
        squares = -2 * float(found["log_likelihood"]) - 8 * np.log(2 * np.pi)
        assert stats.chi2.sf(squares, 8) == pytest.approx(1e-3, rel=0.25)
        assert float(found["low"]) < float(found["log_likelihood"]) < float(found["high"])
        assert found["noise"] == "the HMM pump itself"


def test_a_pipe_gives_the_windows_of_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{'aab'[i % 3]},9:{i},{x:.9f}\n" for i, x in enumerate(LEVELS.sample(7001)))  # several blocks
    for model, text in (
        (LEVELS, f"id,time,x\n{rows}c,9:0,1"),
        (casino(), "\n".join(casino().sample(41))),
        (casino(), "1266\n31\n"),
    ):
        model.save("m.json")
        (tmp_path / "data").write_text(text)
        for step in (3, 11):
            whole, piped, packed = (
                table(run(f"score m.json {source} --anomaly --window 8 --step {step}", stdin))
                for source, stdin in (("data", None), ("-", text), ("-", gzip.compress(text.encode())))
            )
            assert whole == sorted(piped, key=lambda row: row["target"]) and packed == piped


@pytest.mark.parametrize("model", [LEVELS, casino()])
def test_a_window_is_printed_while_the_pipe_is_open(model, tmp_path):
    model.save(tmp_path / "m.json")
    command = [
        sys.executable,
        "-m",
        "hmmtail",
        "score",
        tmp_path / "m.json",
        "-",
        "--anomaly",
        "--window=2",
        "--step=2",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        guard = threading.Timer(60, process.kill)
        guard.start()
        process.stdin.write("1\n2\n")
        lines = [process.stdout.readline(), process.stdout.readline()]
        process.stdin.write("3\n1\n2")
        lines.append(process.stdout.readline())
        lines.append(process.communicate()[0])
        guard.cancel()
    assert [line.split()[1:3] for line in lines] == [["start", "end"], ["1", "2"], ["3", "4"], ["4", "5"]]
