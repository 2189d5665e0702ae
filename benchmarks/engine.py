"""The study engine on two workers, beside a bare loop, joblib, and one Ray task per replication.

Every side is timed once its workers are up. Ours runs from its first replication's start until
`simfw.run` returns, so it includes writing Parquet, which no peer does, and stopping Ray.

``python -m benchmarks.engine`` prints the driver's peak memory as a run grows.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import simfw
from benchmarks.harness import Comparison, seconds
from simfw.engine.streams import Streams, cell_key

WORKERS = 2
BUDGET = 8.0
"""Seconds of work for each side of a comparison."""


def replicate(rng: np.random.Generator, size: int) -> dict[str, float]:
    return {"mean": rng.normal(size=size).mean()}


def _size_for(wanted: float) -> int:
    """The sample size at which a replication takes ``wanted`` seconds here."""
    rng, size = np.random.default_rng(0), 1000
    for _ in range(4):
        size = max(1, round(size * wanted / seconds(partial(replicate, rng, size), BUDGET / 100)))
    return size


def _clocked(function: Callable[..., Any], log: str) -> Callable[..., Any]:
    """``function``, which also leaves a file whose time says when each process first ended it."""
    first = [True]

    def clocked(rng: np.random.Generator, **arguments: Any) -> Any:
        result = function(rng, **arguments)
        if first:
            first.clear()
            tempfile.NamedTemporaryFile(dir=log, delete=False).close()
        return result

    return clocked


def _ours(study: simfw.Study, workers: int) -> tuple[float, Any]:
    """Seconds from the end of the first replication to the end of the run, and the rows."""
    study = study.vary()
    with tempfile.TemporaryDirectory() as log, tempfile.TemporaryDirectory() as out:
        study.replicate = _clocked(study.replicate, log)
        simfw.run(study, out, workers=workers)
        taken = time.time() - min(file.stat().st_mtime for file in Path(log).iterdir())
        rows = simfw.scan(out).sort(*study.factors, "replication", maintain_order=True)
        return taken, rows.collect()


_streams = cache(Streams)


def seeded(key: bytes, size: int, number: int) -> dict[str, float]:
    """One replication on simfw's own stream, so that a peer pays the same for its seeding."""
    return replicate(_streams().start(key, number), size)


def _bare_loop(size: int, count: int) -> None:
    rng = np.random.default_rng(0)
    [replicate(rng, size) for _ in range(count)]


def _timed(job: Callable[[int], Any], count: int) -> tuple[float, Any]:
    job(max(WORKERS, count // 50))
    start = time.perf_counter()
    result = job(count)
    return time.perf_counter() - start, result


def _ray_tasks(size: int, count: int, scratch: str) -> None:
    import ray

    from simfw.engine.cluster import tasks

    tasks.start(Path(scratch), WORKERS, 0)
    task, key = ray.remote(seeded), cell_key(0, {"size": size})
    timing = _timed(lambda n: ray.get([task.remote(key, size, r) for r in range(n)]), count)
    ray.shutdown()
    print(json.dumps(timing))


def _in_new_process(call: str, **options: Any) -> Any:
    command = [sys.executable, "-c", f"from benchmarks import engine; engine.{call}"]
    root = Path(__file__).parent.parent
    done = subprocess.run(command, cwd=root, stdout=subprocess.PIPE, check=True, **options)
    return json.loads(done.stdout.splitlines()[-1])


def _short_replications() -> Iterator[Comparison]:
    from joblib import Parallel, delayed

    from simfw.engine.cluster.settings import embedded_environment

    size, count = _size_for(50e-6), round(WORKERS * BUDGET / 50e-6)
    work = f"{count:,} replications of 50 µs on {WORKERS} workers"
    ours, rows = _ours(simfw.Study(replicate, {"size": [size]}, replications=count), WORKERS)
    means, key = rows["mean"].to_list(), cell_key(0, {"size": size})

    with Parallel(WORKERS) as pool:
        bare, _ = _timed(lambda n: pool([delayed(_bare_loop)(size, n // WORKERS)] * WORKERS), count)
    yield Comparison(work, "a bare loop on each core, with no seeding", ours, bare, 0.75)

    timings = []
    for batch_size in ("auto", 1000):
        with Parallel(WORKERS, batch_size=batch_size) as pool:
            taken, found = _timed(
                lambda n: pool(delayed(seeded)(key, size, r) for r in range(n)), count
            )
        assert [row["mean"] for row in found] == means
        timings.append(taken)
    yield Comparison(work, "joblib, at the better of two batch sizes", ours, min(timings), 1.0)

    few = count // 20
    with tempfile.TemporaryDirectory(prefix="simfw-", dir="/tmp") as scratch:
        environment = embedded_environment(Path(scratch))
        taken, found = _in_new_process(f"_ray_tasks({size}, {few}, {scratch!r})", env=environment)
    assert [row["mean"] for row in found] == means[:few]
    peer = f"a Ray task for each, scaled up from {few:,}"
    yield Comparison(work, peer, ours, taken * count / few, 10.0)


def stamped(rng: np.random.Generator, size: int) -> dict[str, float]:
    start = time.perf_counter()
    return replicate(rng, size) | {"inside": time.perf_counter() - start}


def _share_in_the_study() -> Iterator[Comparison]:
    count = round(WORKERS * BUDGET / 1e-3)
    study = simfw.Study(stamped, {"size": [_size_for(1e-3)]}, replications=count)
    ours, rows = _ours(study, WORKERS)
    work = f"{count:,} replications of 1 ms on {WORKERS} workers"
    yield Comparison(
        work, "the time inside the function", ours, rows["inside"].sum() / WORKERS, 0.9
    )


def _scaling() -> Iterator[Comparison]:
    from simfw.studies import built_in

    study = built_in("ranking", "study").study
    with tempfile.TemporaryDirectory() as out:
        cost = simfw.run(study, out, replications=20, dry_run=True).cpu_seconds / 20
    study = study.vary(replications=max(2, round(4 * BUDGET / cost)))
    (two, rows), (one, same) = _ours(study, 2), _ours(study, 1)
    assert rows.equals(same)
    yield Comparison(
        f"The ranking study, {rows.height:,} rows, on 2 workers", "1 worker", two, one, 1.8
    )


def comparisons() -> Iterator[Comparison]:
    yield from _short_replications()
    yield from _share_in_the_study()
    yield from _scaling()


def _peak(replications: int, rows: int) -> None:
    def draws(rng: np.random.Generator, cell: int) -> dict[str, Any]:
        x = rng.random(rows) if rows > 1 else rng.random()
        return {"x": x, "large": x > 0.5}

    with tempfile.TemporaryDirectory() as out:
        study = simfw.Study(draws, {"cell": range(10)}, replications=replications // 10)
        simfw.run(study, out, workers=WORKERS)
        files = len(list(Path(out).glob("results/*")))
    # Not getrusage, whose peak starts from that of the parent process.
    kilobytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(json.dumps([1024 * int(kilobytes), files]))


def memory() -> None:
    """Print the peak resident memory of the process that calls `simfw.run`, on Linux."""
    print("| Replications | Rows | Files | Driver's peak memory |\n|--:|--:|--:|--:|")
    for rows, sizes in ((1, (10**4, 10**5, 10**6, 10**7)), (100, (10**4, 10**5, 10**6))):
        for count in sizes:
            peak, files = _in_new_process(f"_peak({count}, {rows})")
            print(f"| {count:,} | {count * rows:,} | {files} | {peak / 1e6:.0f} MB |", flush=True)


if __name__ == "__main__":
    memory()
