"""Time two ways to do one job, side by side."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Comparison:
    """Seconds for the same work at equal accuracy, and the ratio that we aim for."""

    work: str
    peer: str
    our_seconds: float
    peer_seconds: float
    target: float | None = 2.0


def seconds(job: Callable[[], object], budget: float = 0.5, least: int = 3) -> float:
    """The median time of ``job`` after one warm-up call, over ``budget`` seconds of calls."""
    job()
    times: list[float] = []
    while len(times) < least or sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return sorted(times)[len(times) // 2]


def duration(time: float) -> str:
    """Seconds, to three digits in a fitting unit."""
    unit, size = ("s", 1) if time >= 0.9995 else ("ms", 1e-3) if time >= 9.995e-4 else ("µs", 1e-6)
    return f"{time / size:.3g} {unit}"
