"""Polars SQL over a run's rows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from simfw.common.errors import InputError

BATCH_ROWS = 2**16

_UNORDERED_STEP = re.compile(r"^\s*(AGGREGATE|UNIQUE|\w+ JOIN)", re.MULTILINE)
_SORT = re.compile(r"^\s*SORT BY", re.MULTILINE)
# Polars would answer these from a changed copy, as if the run had been changed.
_CHANGE = re.compile(r"\s*(COPY|CREATE|DELETE|DROP|INSERT|TRUNCATE|UPDATE)\b", re.IGNORECASE)
_REMEDY = "Write one SELECT statement over the table `results`."


def batches(results: pl.LazyFrame, sql: str, most: int | None = None) -> Iterator[pl.DataFrame]:
    """The answer's rows, or the first ``most``, in at least one batch, holding few at a time."""
    if _CHANGE.match(sql):
        raise InputError(f"A query can't change or write anything. {_REMEDY}")
    with _explained():
        answer = pl.SQLContext(results=results).execute(sql, eager=False)
        schema = answer.collect_schema()
        # Polars returns groups in an order that changes from one call to the next.
        plan = answer.explain()
        if _UNORDERED_STEP.search(plan) and not _SORT.search(plan):
            answer = answer.sort(pl.all(), nulls_last=True)
        found = (answer if most is None else answer.head(most)).collect_batches(
            chunk_size=BATCH_ROWS
        )
        yield next(found, pl.DataFrame(schema=schema))
        yield from found


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).split("\n\n")[0].strip().rstrip(".")
        raise InputError(f"The query failed: {reason}. {_REMEDY}") from None
