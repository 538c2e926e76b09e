"""Programs with HMMER's names, for a pipeline's PATH."""

import os
import shlex
import sys
from pathlib import Path

from hmmtail.errors import InputError
from hmmtail.writing import write_bytes

_START = b"#!/bin/sh\n# Written by `hmmtail shims`.\n"


def write_shims(folder: str | os.PathLike[str], sampled: bool = False) -> list[Path]:
    """They run this installation of hmmtail. Only earlier shims are replaced, so that no copy of HMMER is lost."""
    paths = [Path(folder, name) for name in ("hmmsearch", "hmmscan", "phmmer", "jackhmmer", "nhmmer", "nhmmscan")]
    for path in paths:
        if os.path.lexists(path) and not (path.is_file() and path.read_bytes().startswith(_START)):
            raise InputError(f"{path} exists and is not one of our shims; choose another folder")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path in paths:
        # -P keeps the pipeline's folder off the module path, and -E its PYTHONPATH, which may be for another Python.
        command = f"{shlex.quote(sys.executable)} -EP -m hmmtail {path.name}{' --sampled' * sampled}"
        write_bytes(path, _START + os.fsencode(f'exec {command} "$@"\n'))
        path.chmod(path.stat().st_mode | (path.stat().st_mode & 0o444) >> 2)
    return paths
