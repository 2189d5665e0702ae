"""Powers of two on vectors, from operations that give the same bits on every CPU."""

import math
from typing import Any

import numpy as np

from simfw_kernels.jit import inline
from simfw_kernels.lanes import Vector, fma, maximum, minimum, reinterpret

LOG2_E = 1 / math.log(2)

_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(12, -1, -1))
_SHORT_SERIES = _SERIES[-6:]


@inline
def _exp2(x: Vector, series: Any, bits: int, bias: int, whole: Any, real: Any) -> Vector:
    # Adding this rounds x to a whole number, and leaves its exponent in the lowest bits.
    magic = 1.5 * (1 << bits) + bias
    rounded = x + magic
    rest = x - (rounded - magic)
    power = fma(rest, series[0], series[1])
    for k in range(2, len(series)):
        power = fma(power, rest, series[k])
    return power * reinterpret(reinterpret(rounded, whole) << bits, real)


@inline
def exp2_double(x: Vector) -> Vector:
    """2^x to 15 digits, with x held within ±1000."""
    return _exp2(minimum(maximum(x, -1000), 1000), _SERIES, 52, 1023, np.int64, np.float64)


@inline
def exp2_single(x: Vector) -> Vector:
    """2^x to 5 digits, with x held within ±20, which keeps gradients clear of subnormal numbers."""
    return _exp2(minimum(maximum(x, -20), 20), _SHORT_SERIES, 23, 127, np.int32, np.float32)
