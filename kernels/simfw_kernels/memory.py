"""Scratch arrays that start on a cache line, as vectors that straddle two are slow."""

from typing import Any

import numpy as np

from simfw_kernels.jit import inline


@inline
def aligned_empty(count: int, dtype: Any) -> np.ndarray:
    """Unset room for ``count`` numbers of a 32-bit or 64-bit type."""
    room = np.empty(count + 16, dtype)
    skip = (-np.intp(room.ctypes.data) & 63) // room.itemsize
    return room[skip : skip + count]
