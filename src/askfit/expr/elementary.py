"""Vectorisable implementations of exp, log, sin, cos and asinh for the kernel.

The C library's functions take one number per call, and would use most of a search's time. These use
only arithmetic and bit operations, so the compiler can evaluate several points at once. They are
accurate to about two units in the last place.

Each follows the usual method: reduce the argument to a short interval, and sum a Taylor series
there by Horner's rule. Conditional expressions stand in for branches, to keep the loops vectorised.
"""

import math
from typing import Any

import numpy as np

from askfit.compiling import inner_fused

# A float64 stores 52 bits of fraction, and above them its exponent plus a bias.
FRACTION_BITS, BIAS = 52, 1023
# Adding this number rounds a float to an integer, which then stands in the sum's lowest bits.
ROUNDER = 1.5 * 2.0**52
# For Cody-Waite argument reduction, log(2) and pi are split into parts whose products with a small
# integer are exact.
LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
PI_HIGH, PI_MIDDLE, PI_LOW = 3.1415926534682512, 1.2154201012607932e-10, 4.044532497591901e-21
MAX_ANGLE = 1e5  # Beyond this many radians, three parts of pi are not accurate enough.
EXP_UNDERFLOW, EXP_OVERFLOW = -746.0, 710.0  # At these arguments, exp is already 0 and infinity.
MAX_SQUARABLE = 1e150  # The square of a much larger number overflows.

_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ROUNDER_BITS = int(np.float64(ROUNDER).view(np.int64))
# These are the Taylor coefficients of exp(r), 2*atanh(r) and sin(r), from the highest power down.
# The constant and linear terms are added separately.
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13, 1, -1))
_ATANH_SERIES = tuple(2 / n for n in range(21, 1, -2))
_SIN_SERIES = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(21, 1, -2))


@inner_fused
def exp(u: float) -> float:
    """Return exp(u), computed as 2**n * exp(r) with an integer n and |r| <= log(2)/2."""
    u = EXP_UNDERFLOW if u < EXP_UNDERFLOW else EXP_OVERFLOW if u > EXP_OVERFLOW else u
    shifted = u * (1 / math.log(2)) + ROUNDER  # This equals n + ROUNDER.
    r = u - (shifted - ROUNDER) * LN2_HIGH - (shifted - ROUNDER) * LN2_LOW
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * r + coefficient
    # 2**n may be out of range where the result is not, so it is applied as two factors.
    exponent_sum = _to_bits(shifted) - _ROUNDER_BITS + 2 * BIAS
    first_exponent = (exponent_sum & 0xFFF) >> 1
    first_factor = _from_bits(first_exponent << FRACTION_BITS)
    second_factor = _from_bits((exponent_sum - first_exponent) << FRACTION_BITS)
    return (1 + (r + r * r * series)) * first_factor * second_factor


@inner_fused
def log(u: float) -> float:
    """Return log(u), computed as n*log(2) + log(1 + f) with sqrt(1/2) <= 1 + f < sqrt(2).

    As in NumPy, zero gives -inf and a negative argument gives NaN.
    """
    # A subnormal number has no usable exponent, so tiny arguments are first scaled by 2**100.
    is_tiny = u < 1e-300
    bits = _to_bits(u * 2.0**100 if is_tiny else u)
    biased_n = (bits + (BIAS << FRACTION_BITS) - _SQRT_HALF_BITS) >> FRACTION_BITS & 0xFFF
    f = _from_bits(bits - ((biased_n - BIAS) << FRACTION_BITS)) - 1
    n = _from_bits(biased_n + _ROUNDER_BITS) - ROUNDER - (BIAS + 100.0 if is_tiny else BIAS)
    s, series = f / (2 + f), 0.0  # With this s, log(1 + f) = 2*atanh(s).
    for coefficient in _ATANH_SERIES:
        series = (series + coefficient) * (s * s)
    result = n * LN2_HIGH + (f - s * (f - series) + n * LN2_LOW)
    return result if 0 < u < np.inf else -np.inf if u == 0 else u if u > 0 else np.nan


@inner_fused
def shifted_sin(u: float, half_turns: float) -> float:
    """Return sin(u + half_turns*pi), for |u| up to MAX_ANGLE.

    A shift of 0 gives the sine of u, and a shift of 0.5 gives its cosine.
    """
    shifted = u * (1 / math.pi) + half_turns + ROUNDER
    multiple = shifted - ROUNDER - half_turns
    r = u - multiple * PI_HIGH - multiple * PI_MIDDLE - multiple * PI_LOW  # Now |r| <= pi/2.
    series = 0.0
    for coefficient in _SIN_SERIES:
        series = (series + coefficient) * (r * r)
    sine = r + r * series
    sine = 1.0 if sine > 1 else -1.0 if sine < -1 else sine
    return -sine if _to_bits(shifted) & 1 else sine  # An odd multiple of pi flips the sign.


@inner_fused
def asinh(u: float) -> float:
    """Return asinh(u), computed as log(1 + t) with t = |u| + u**2/(1 + sqrt(1 + u**2)).

    Near zero, a correction restores the digits that are lost in adding 1 to t. Where u**2 would
    overflow, the result is log|u| + log(2). Either way it then gets the sign of u.
    """
    size = abs(u)
    t = size + size * size / (1 + math.sqrt(1 + size * size))
    argument = 1 + t if size < MAX_SQUARABLE else size
    logarithm = log(argument)
    result = logarithm + ((t - (argument - 1)) / argument if size < MAX_SQUARABLE else math.log(2))
    return -result if u < 0 else result


@inner_fused
def _to_bits(number: float) -> Any:
    return np.float64(number).view(np.int64)


@inner_fused
def _from_bits(bits: int) -> Any:
    return np.int64(bits).view(np.float64)
