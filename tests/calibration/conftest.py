import pytest


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache."""
    monkeypatch.setenv("HMMTAIL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
