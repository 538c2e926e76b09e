"""These tests work in a folder that holds a profile, its members and a coin."""

from pathlib import Path

import pytest

from support.commands import PROFILE, fasta
from support.exact import counter


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.hmm").write_bytes(PROFILE)
    Path("t.fa").write_bytes(fasta())
    counter().save("coin.json")
