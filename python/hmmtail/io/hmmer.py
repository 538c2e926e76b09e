"""HMMER files. pyhmmer parses them, one record at a time, since it refuses a file that mixes format versions."""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TextIO

import pyhmmer

from hmmtail.errors import InputError

Parse = Callable[[], "pyhmmer.plan7.HMM[Any]"]


def text_records(file: TextIO) -> Iterator[tuple[str, str, Parse]]:
    """Each profile's name and accession, and the call that parses it."""
    lines: list[str] = []
    for line in file:
        if lines or line.strip():
            lines.append(line)
        if line.startswith("//"):
            text, lines = "".join(lines), []
            name, accession = (re.search(rf"^{tag} +(\S+)", text, re.M) for tag in ("NAME", "ACC"))
            yield name[1] if name else "", accession[1] if accession else "", partial(_parse, text)
    if lines:
        raise InputError("is cut short: its last profile does not end in //")


def _parse(text: str) -> "pyhmmer.plan7.HMM[Any]":
    with pyhmmer.plan7.HMMFile(io.BytesIO(text.encode())) as file:
        hmm = file.read()
    assert hmm is not None
    return hmm
