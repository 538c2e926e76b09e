"""Numbers as text."""

import math


def scientific(log10: float, digits: int = 3) -> str:
    """The number whose log10 this is, at any exponent."""
    if not -300 > log10 > -math.inf:
        return f"{10**log10:.{digits}g}"
    mantissa, _, carry = f"{10 ** (log10 % 1):.{digits - 1}e}".partition("e")
    return f"{mantissa}e{math.floor(log10) + int(carry)}"
