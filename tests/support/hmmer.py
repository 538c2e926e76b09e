"""HMMER's own results, through pyhmmer."""

import io
import re

import pyhmmer
import pytest

AMINO = pyhmmer.easel.Alphabet.amino()


def digital(records, alphabet=AMINO):
    return [pyhmmer.easel.TextSequence(name=name, sequence=text).digitize(alphabet) for name, text in records]


def their_table(results, form):
    file = io.BytesIO()
    for number, hits in enumerate(results):
        hits.write(file, format=form, header=number == 0)
    return file.getvalue().decode()


def counters(hits, unit):
    """Of the targets ("n") or the bases ("pos") that each filter passed."""
    return tuple(hits.__getstate__()["pipeline"][f"{unit}_past_{stage}"] for stage in ("msv", "bias", "vit", "fwd"))


def rows_of(text):
    return [line.split() for line in text.splitlines() if line and line[0] != "#"]


def assert_same_table(ours, theirs, spacing=True):
    """Line for line. HMMER's sums have a few digits less than ours, so a number's last digit may differ by one."""
    lines = ours.partition("#\n# Program:")[0].splitlines(), theirs.splitlines()
    for a, b in zip(*lines, strict=True):
        assert len(a) == len(b) or not spacing, (a, b)
        for x, y in zip(a.split(), b.split(), strict=True):
            if x != y and (spacing or a[0] != "#"):
                assert re.search("[.e]", x + y), (a, b)
                step = 10.0 ** -len(y.partition(".")[2]) if "e" not in y and "." in y else 0
                assert float(x) == pytest.approx(float(y), rel=0.1 * ("e" in x + y or not step), abs=1.01 * step), (
                    a,
                    b,
                )
