"""Fixtures for every test."""

import pytest

from hmmtail.engine import INSTRUCTION_SETS


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Calibrations are shared within a run, and never with the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HMMTAIL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(params=list(INSTRUCTION_SETS))
def isa(request, monkeypatch):
    """Runs the test on the scalar reference and on each instruction set that this processor has."""
    monkeypatch.setenv("HMMTAIL_ISA", request.param)
    return request.param
