"""Tolerances, with their reasons."""

import pytest


def alone_or_batched(expected):
    """A sequence alone and in a batch may meet kernels that add their doubles in another order."""
    return pytest.approx(expected, rel=1e-9)
