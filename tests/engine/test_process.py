"""The engine as a guest in someone's process: threads, forks, pickles, signals and floating-point state."""

import ctypes
import ctypes.util
import multiprocessing
import pickle
import platform
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import hmmtail as ht
from hmmtail.engine import thread_count
from support import data
from support.models import graph_model, random_graph


@pytest.fixture(scope="module")
def model():
    return ht.load(data.RRE_FAMILIES, name="Stand_Alone_Lasso_RRE")


@pytest.fixture(scope="module")
def proteins():
    return [text[:60] for text in data.read_fasta(data.PROTEOME).values()][:300]


@pytest.mark.parametrize("threads", [3, 64])
def test_threads_change_no_result(model, proteins, threads):
    np.testing.assert_array_equal(model.score(proteins, threads=1), model.score(proteins, threads=threads))
    assert ht.false_positive_rate(model, 20, 40, threads=1) == ht.false_positive_rate(model, 20, 40, threads=threads)


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "12800000 100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_a_container_gets_threads_for_its_quota_and_not_for_its_host(files, threads, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr("hmmtail.engine._CGROUP", str(tmp_path))
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert (thread_count(None), thread_count(100)) == (threads, 100)


def test_threads_can_share_a_calibration(model, monkeypatch, tmp_path):
    def fresh(name):
        monkeypatch.setenv("HMMTAIL_CACHE", str(tmp_path / name))
        return ht.calibrate(model)

    questions = [(score, length) for score in (0, 12, 40) for length in (20, 21)]
    alone = [fresh("alone").log10_p(*question) for question in questions]
    shared = fresh("shared")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda question: shared.log10_p(*question), questions[::-1])) == alone[::-1]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_models_and_calibrations_work_after_a_fork(model, proteins):
    calibration = ht.calibrate(model)
    expected = model.score(proteins), calibration.log10_p(9, 20)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        np.testing.assert_array_equal(pool.submit(model.score, proteins).result(), expected[0])
        assert pool.submit(calibration.log10_p, 9, 20).result() == expected[1]


def test_a_pickled_graph_scores_the_same():
    model, texts = graph_model(random_graph(np.random.default_rng(0), zeros=0)), ["abc", "cabbac"]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).score(texts), model.score(texts))


def test_floating_point_state_is_left_as_found(isa):
    """Kernels switch to the default rounding, so the caller's must be another for a lapse to show."""
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    nearest, upward = libm.fegetround(), 0x800 if platform.machine() == "x86_64" else 0x400000  # FE_UPWARD, or Arm's
    model, smallest = ht.load(data.THIOESTERASE), sys.float_info.min
    targets = [model.hmm.consensus, "W" * 900]

    def work():
        model.score(targets, threads=1)
        assert next(ht.scan(model, targets, alignments=True, threads=1)).domains  # decoding flushes to zero

    work()  # so that no tail is sampled, and cached, under the other rounding
    assert libm.fesetround(upward) == 0
    try:
        work()
        assert libm.fegetround() == upward and 1 + smallest > 1
    finally:
        libm.fesetround(nearest)
    assert smallest / 4 > 0, "subnormal numbers are flushed to zero"


@pytest.mark.parametrize(
    "call", ["model.score(texts, threads=1", "model.score(texts, threads=2", "list(ht.scan(model, texts, threads=2"]
)
def test_an_interrupt_stops_a_long_call(call):
    """Left alone, the call would take many minutes."""
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # a background job ignores it
        f"import hmmtail as ht; model = ht.load({str(data.BMYD)!r}); texts = ['ACGT' * 5_000_000] * 2\n"
        f"print(flush=True); {call}, kind='average'{')' * call.count('(')}"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(2)
        process.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()
