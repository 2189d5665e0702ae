"""Each replication's random stream, which depends only on the seed, its cell and its number.

A BLAKE2b hash of the three gives all 256 bits of a PCG64DXSM generator: its state and its
increment. One generator is set again for each replication, as that is far cheaper than a new one.
"""

import hashlib
import json
import random
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from simfw.results.store.manifest import Level

_LOW_HALF = 2**128 - 1

GLOBAL_GENERATORS = (random.seed.__self__, np.random.rand.__self__)  # type: ignore[attr-defined]
GENERATOR_TYPES = (random.Random, np.random.RandomState, np.random.Generator)


def global_generator(place: int) -> Any:
    return GLOBAL_GENERATORS[place]


def cell_key(seed: int, cell: Mapping[str, Level]) -> bytes:
    """What a cell's streams start from. The order of factors, and 2 or 2.0, make no difference."""
    levels = {
        name: int(level) if isinstance(level, float) and level.is_integer() else level
        for name, level in cell.items()
    }
    text = json.dumps([seed, levels], sort_keys=True)
    return hashlib.blake2b(text.encode(), digest_size=32).digest()


class _Seeds(ISpawnableSeedSequence):
    """The seed sequence behind ``rng.spawn``, built only if a replication asks for it."""

    def __init__(self) -> None:
        self.bits = 0
        self.built: np.random.SeedSequence | None = None

    def _sequence(self) -> np.random.SeedSequence:
        if self.built is None:
            self.built = np.random.SeedSequence(self.bits)
        return self.built

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return self._sequence().generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        return self._sequence().spawn(n_children)

    @property
    def entropy(self) -> int:
        return self.bits


class Streams:
    """Hands out one generator, set to the start of a replication's stream."""

    def __init__(self) -> None:
        self._seeds = _Seeds()
        self._bits = np.random.PCG64DXSM(self._seeds)  # type: ignore[arg-type]
        self._rng = np.random.Generator(self._bits)
        self._state: Any = self._bits.state
        self._words = self._state["state"]

    def start(self, key: bytes, replication: int) -> np.random.Generator:
        digest = hashlib.blake2b(key + replication.to_bytes(8), digest_size=32).digest()
        self._seeds.bits = bits = int.from_bytes(digest)
        self._seeds.built = None
        self._words["state"], self._words["inc"] = bits >> 128, bits & _LOW_HALF | 1
        self._bits.state = self._state
        return self._rng

    def seed_globals(self) -> None:
        """Set ``random`` and ``numpy.random`` from the replication that was last started."""
        digest = hashlib.blake2b(self._seeds.bits.to_bytes(32), person=b"globals").digest()
        random.seed(digest[:32])
        np.random.seed(np.frombuffer(digest[32:], "<u4"))  # noqa: NPY002


def global_state() -> tuple[Any, tuple[Any, ...]]:
    """The state of ``random`` and ``numpy.random``, in a form that compares with ``==``."""
    kind, words, *rest = np.random.get_state()  # noqa: NPY002
    return random.getstate(), (kind, np.asarray(words).tolist(), *rest)


def restore_global_state(state: tuple[Any, tuple[Any, ...]]) -> None:
    random.setstate(state[0])
    np.random.set_state(state[1])  # noqa: NPY002
