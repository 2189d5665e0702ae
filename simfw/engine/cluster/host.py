"""The process that holds Ray for a driver. It ends when the driver's end of their socket closes."""

import io
import os
import queue
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from simfw.engine.cluster.processes import adopt_orphans, end_session

_REVIEW_SECONDS = 1.0
_LEAVING_SECONDS = 3.0


class _Quieter(io.TextIOWrapper):
    """Standard output without Ray's notices of dead workers, which the driver deals with."""

    _dropping = False

    def write(self, text: str) -> int:
        self._dropping |= text.startswith("(raylet) A worker died")
        if not self._dropping:
            super().write(text)
        self._dropping &= not text.endswith("\n")
        return len(text)


class Host:
    def __init__(self, driver: Connection, scratch: Path) -> None:
        self._driver, self._scratch = driver, scratch
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._tasks: Any = None
        self._leave: Callable[[], None] | None = None

    def _later(self, job: Callable[..., None], *arguments: Any) -> None:
        self._jobs.put(partial(job, *arguments))

    def _send(self, message: tuple) -> None:
        with suppress(OSError):
            self._driver.send(message)

    def _start(self, address: str | None, workers: int, parcel: bytes) -> None:
        from simfw.engine.cluster import tasks

        if address is None:
            tasks.start(self._scratch, workers, len(parcel))
        else:
            try:
                tasks.join(address)
            except Exception as error:
                self._send(("refused", str(error)))
                return
            self._leave = tasks.leave
        self._tasks = tasks.Tasks(parcel, self._later, self._send)
        self._tasks.review()

    def _call(self, method: str, *arguments: Any) -> None:
        getattr(self._tasks, method)(*arguments)

    def listen(self) -> NoReturn:
        """Take the driver's messages until it has gone, then end all that was started here."""
        with suppress(EOFError, OSError):
            self._later(self._start, *self._driver.recv())
            while True:
                self._later(self._call, *self._driver.recv())
        if self._leave is not None:
            left = threading.Event()
            self._later(self._leave)
            self._later(left.set)
            left.wait(_LEAVING_SECONDS)
        else:
            time.sleep(0.15)  # for what the study printed last to arrive
        try:
            end_session(os.getpid())
            shutil.rmtree(self._scratch, ignore_errors=True)
        finally:
            os.killpg(os.getpid(), signal.SIGKILL)
        raise SystemExit

    def serve(self) -> NoReturn:
        reviewed = time.monotonic()
        while True:
            try:
                with suppress(queue.Empty):
                    self._jobs.get(timeout=_REVIEW_SECONDS)()
                if self._tasks is not None and time.monotonic() > reviewed + _REVIEW_SECONDS:
                    self._tasks.review()
                    reviewed = time.monotonic()
            except Exception as error:
                self._send(("error", f"Ray failed: {type(error).__name__}: {error}"))


if __name__ == "__main__":
    adopt_orphans()
    sys.stdout = _Quieter(sys.stdout.buffer, errors="replace", line_buffering=True)
    os.set_inheritable(int(sys.argv[1]), False)
    host = Host(Connection(int(sys.argv[1])), Path(sys.argv[2]))
    threading.Thread(target=host.listen, daemon=True).start()
    host.serve()
