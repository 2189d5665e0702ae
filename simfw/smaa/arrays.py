"""Check the arrays that users pass in."""

import numpy as np
from numpy.typing import ArrayLike

from simfw.common.errors import InputError

LARGEST = 1e150
"""Squares of larger numbers overflow."""


def finite_array(data: ArrayLike, name: str, dimensions: int) -> np.ndarray:
    """``data`` as a C-contiguous array of doubles, or an error that names the first bad entry."""
    try:
        array = np.ascontiguousarray(data, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}.") from None
    if array.ndim != dimensions:
        raise InputError(f"{name} must have {dimensions} dimensions, not the shape {array.shape}.")
    if array.size and not -LARGEST <= array.min() <= array.max() <= LARGEST:
        place = np.argwhere(~(np.abs(array) <= LARGEST))[0].tolist()
        raise InputError(
            f"{name}{place} is {array[tuple(place)]}. Use finite numbers up to {LARGEST:g} in size."
        )
    return array
