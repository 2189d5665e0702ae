"""Elementary functions on vectors of doubles, good to about 1e-14, the same on every CPU."""

import math

import numpy as np

from simfw_kernels.jit import inline
from simfw_kernels.lanes import Vector, convert, fma, maximum, minimum, reinterpret

_LN2 = math.log(2)
_SQRT_HALF_BITS = int(np.array(math.sqrt(0.5)).view(np.int64))
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits

# Taylor coefficients, highest power first.
_ATANH = tuple(2 / (2 * k + 1) for k in range(8, -1, -1))
_EXP = tuple(1 / math.factorial(k) for k in range(11, -1, -1))
_SIN = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(9, -1, -1))
_COS = tuple((-1) ** k / math.factorial(2 * k) for k in range(9, -1, -1))


@inline
def _polynomial(x: Vector, coefficients: tuple[float, ...]) -> Vector:
    value = fma(x, coefficients[0], coefficients[1])
    for power in range(2, len(coefficients)):
        value = fma(value, x, coefficients[power])
    return value


@inline
def log(x: Vector) -> Vector:
    """The natural logarithm of positive, normal numbers."""
    bits = reinterpret(x, np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = reinterpret(bits - (exponent << 52), np.float64)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    power = convert(convert(exponent, np.int32), np.float64)
    return fma(power, _LN2, s * _polynomial(s * s, _ATANH))


@inline
def exp(x: Vector) -> Vector:
    """The exponential, with its argument held to [-700, 700]."""
    x = minimum(maximum(x, -700.0), 700.0)
    rounded = fma(x, 1 / _LN2, _ROUNDER)
    mantissa = _polynomial(fma(rounded - _ROUNDER, -_LN2, x), _EXP)
    bits = reinterpret(mantissa, np.int64) + (reinterpret(rounded, np.int64) << 52)
    return reinterpret(bits, np.float64)


@inline
def on_circle(turn: Vector) -> tuple[Vector, Vector]:
    """The cosine and sine of ``2 pi (turn - 1/2)``, for ``turn`` in [0, 1]."""
    half = (turn - 0.5) * math.pi
    square = half * half
    sine, cosine = half * _polynomial(square, _SIN), _polynomial(square, _COS)
    return (cosine - sine) * (cosine + sine), 2.0 * sine * cosine
