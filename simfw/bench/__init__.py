"""The speed of the kernels on this machine, and the difference between two saved runs."""

from simfw.bench.comparing import Change, compare
from simfw.bench.timing import Timings, measure

__all__ = ["Change", "Timings", "compare", "measure"]
