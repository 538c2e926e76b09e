"""Nothing may hide a lost range from the kernels."""

import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CORE = HERE.parents[1] / "cpp/core"
COMPILER = [*os.environ.get("CXX", "c++").split(), "-std=c++17", "-I", CORE.parent]


def test_code_that_runs_during_a_kernel_cannot_change_its_flags(tmp_path):
    """As a signal handler that calls NumPy would. From Python, the moment at which it runs cannot be chosen."""
    sources = HERE / "range_watch.cpp", CORE / "job.cpp", CORE / "pool.cpp", CORE / "range.cpp"
    subprocess.run([*COMPILER, "-pthread", *sources, "-o", tmp_path / "watch"], check=True)
    result = subprocess.run([tmp_path / "watch"], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize("flag", ["-ffast-math", "-ffinite-math-only"])
def test_unsafe_compiler_flags_are_refused(flag):
    result = subprocess.run([*COMPILER, "-E", flag, CORE / "range.cpp"], capture_output=True, text=True)
    assert "needs IEEE arithmetic" in result.stderr
