"""Batches as Ray tasks. This is the one module that imports Ray, and only the host imports it.

Ray does not retry the tasks of a node that freezes. So a batch that is overdue gets a second copy
on the node that was last heard from, the first copy to finish counts, and the other is cancelled.
"""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import ray
from ray import exceptions
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from simfw.engine.machine import ONE_THREAD

_LEAST_PATIENCE, _PATIENCE_PER_SECOND = 10.0, 4
_OBJECT_STORE_BYTES, _BYTES_PER_WORKER = 2**28, 2**25


def start(scratch: Path, workers: int, parcel_bytes: int) -> None:
    """Start a private Ray. The environment must be `settings.embedded_environment`."""
    from ray._private.node import Node

    # Nothing here uses the autoscaler or the API server, which start unasked, and slowly.
    for step in ("start_api_server", "start_monitor"):
        setattr(Node, step, lambda *_, **__: None)
    ray.init(
        address="local",
        num_cpus=workers,
        num_gpus=0,
        resources={"TPU": 0},  # or, on a machine that has one, Ray asks a cloud metadata address
        object_store_memory=_OBJECT_STORE_BYTES + _BYTES_PER_WORKER * workers + parcel_bytes,
        include_dashboard=False,
        logging_level=logging.ERROR,
        _temp_dir=str(scratch),
    )


def join(address: str) -> None:
    ray.init(address=address, logging_level=logging.ERROR, runtime_env={"env_vars": ONE_THREAD})


def leave() -> None:
    ray.shutdown()


@ray.remote(num_cpus=1, max_retries=0)
def _batch(parcel: np.ndarray, batch: bytes) -> tuple[str, bytes]:
    from simfw.engine.cluster.worker import work

    return ray.get_runtime_context().get_node_id(), work(parcel.data, batch)


@dataclass
class _Flight:
    batch: bytes
    patience: float
    due: float
    timeout: float
    copies: list[Any] = field(default_factory=list)
    nodes_tried: set[str] = field(default_factory=set)


class Tasks:
    """The batches that are under way.

    ``later`` runs a function on the thread that calls these methods, and ``send`` tells the driver.
    """

    def __init__(
        self, parcel: bytes, later: Callable[..., None], send: Callable[[tuple], None]
    ) -> None:
        self._parcel = ray.put(np.frombuffer(parcel, np.uint8))
        self._later, self._send = later, send
        self._flights: dict[int, _Flight] = {}
        self._heard: dict[str, float] = {}
        self._cpus: dict[str, int] = {}

    def submit(self, ticket: int, batch: bytes, expected: float, timeout: float | None) -> None:
        patience = _LEAST_PATIENCE + _PATIENCE_PER_SECOND * expected
        self._flights[ticket] = _Flight(
            batch, patience, time.monotonic() + patience, timeout or math.inf
        )
        self._launch(ticket, _batch)

    def _launch(self, ticket: int, task: Any) -> None:
        copy = task.remote(self._parcel, self._flights[ticket].batch)
        self._flights[ticket].copies.append(copy)
        copy.future().add_done_callback(lambda done: self._later(self._ended, ticket, copy, done))

    def _ended(self, ticket: int, copy: Any, done: Future) -> None:
        flight = self._flights.get(ticket)
        if flight is None or copy not in flight.copies:
            return
        flight.copies.remove(copy)
        error = done.exception()
        if error is None:
            node, outcome = done.result()
            self._heard[node] = time.monotonic()
            self._send(("done", ticket, outcome))
        elif isinstance(error, exceptions.RayTaskError | exceptions.RuntimeEnvSetupError):
            self._send(("error", f"A worker could not run the study: {_reason(error)}"))
        else:
            died = isinstance(error, exceptions.WorkerCrashedError | exceptions.OutOfMemoryError)
            if flight.copies and not died:
                return
            self._send(("lost", ticket, str(error), died))
        self._drop(ticket)

    def _drop(self, ticket: int) -> None:
        for copy in self._flights.pop(ticket).copies:
            ray.cancel(copy, force=True)

    def abandon(self, ticket: int) -> None:
        """End a batch that has hung, unless it has ended already."""
        if ticket in self._flights:
            self._send(("lost", ticket, "It ran for too long.", True))
            self._drop(ticket)

    def review(self) -> None:
        """Report the cluster's size, and copy the batches that are overdue."""
        nodes = (node for node in ray.nodes() if node["Alive"])
        cpus = {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in nodes}
        self._cpus = {node: count for node, count in cpus.items() if count}
        self._heard = dict.fromkeys(self._cpus, 0.0) | self._heard
        self._send(("cpus", sum(cpus.values())))
        now = time.monotonic()
        for ticket, flight in self._flights.items():
            # With only one node, a copy helps only if a worker is frozen with its own timer.
            if (
                now < flight.due + (flight.timeout if len(self._heard) == 1 else 0)
                or not self._cpus
            ):
                continue
            if len(flight.copies) > 1:
                ray.cancel(flight.copies.pop(), force=True)
            if flight.nodes_tried >= self._cpus.keys():
                flight.nodes_tried.clear()
            untried = self._cpus.keys() - flight.nodes_tried
            node = max(untried, key=lambda found: self._heard[found])
            flight.nodes_tried.add(node)
            flight.patience *= 2
            flight.due = now + flight.patience
            placed = NodeAffinitySchedulingStrategy(node, soft=True)
            self._launch(ticket, _batch.options(scheduling_strategy=placed))


def _reason(error: BaseException) -> str:
    cause = getattr(error, "cause", error)
    if isinstance(cause, ImportError):
        return f"{cause}. Install the same packages on every node."
    return f"{type(cause).__name__}: {cause}"
