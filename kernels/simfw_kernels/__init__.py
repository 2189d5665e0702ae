"""Numba kernels: arrays in, arrays out, with no validation and no I/O.

A kernel may call kernels in its own subpackage and in the modules beside this file, and no
others. The compile cache relies on that to know when compiled code is stale.
"""
