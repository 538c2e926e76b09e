"""The semirings are C++ templates, so their test is a C++ program."""

import os
import subprocess
from pathlib import Path

HERE = Path(__file__).parent


def test_every_semiring_obeys_the_laws(tmp_path):
    compiler = [*os.environ.get("CXX", "c++").split(), "-std=c++17", "-I", HERE.parents[1] / "cpp"]
    subprocess.run([*compiler, HERE / "semiring_laws.cpp", "-o", tmp_path / "laws"], check=True)
    result = subprocess.run([tmp_path / "laws"], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")
