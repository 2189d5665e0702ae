"""What a Ray worker does with a batch."""

import faulthandler
import gc
import os
import pickle
from dataclasses import replace

from simfw.engine.batch import Batch, Runner
from simfw.engine.cluster.settings import REAL_HOME
from simfw.engine.isolation import run_isolated
from simfw.engine.machine import cpu_name
from simfw.engine.parcel import unpack

# Ray gives each driver workers of its own, so a worker sees only one study.
_runner: Runner | None = None
_NOWHERE = os.open(os.devnull, os.O_WRONLY)


def work(parcel: memoryview, pickled_batch: bytes) -> bytes:
    global _runner
    if REAL_HOME in os.environ:
        os.environ["HOME"] = os.environ.pop(REAL_HOME)
    batch: Batch = pickle.loads(pickled_batch)
    if batch.isolated:
        outcome = run_isolated(bytes(parcel), batch)
    else:
        first, _runner = _runner is None, _runner or unpack(bytes(parcel))
        # A hang ends this worker, even inside compiled code. The batch then returns isolated.
        if batch.timeout is not None:
            faulthandler.dump_traceback_later(
                batch.seconds + batch.timeout, exit=True, file=_NOWHERE
            )
        try:
            outcome = _runner.run(batch)
        finally:
            faulthandler.cancel_dump_traceback_later()
        if first:  # or each full collection walks all the libraries that are loaded by now
            gc.freeze()
    return pickle.dumps(replace(outcome, cpu=cpu_name()))
