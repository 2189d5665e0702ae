"""The Parquet files of a run. Each one's footer says which replications it holds.

Rows and the record of them are thus one file, and can't disagree whenever a writer is killed.
"""

import json
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simfw.common.errors import InputError
from simfw.results.store.columns import CELL, REPLICATION, Kinds, column, conform, joined
from simfw.results.store.folder import Folder
from simfw.results.store.manifest import Manifest
from simfw.results.store.ranges import Ledger, Span

RESULTS = "results"
FAILURES = "failures"
FAILURE_COLUMNS = ("failure_kind", "failure_message", "failure_traceback")

_GROUP_ROWS = 2**17
_FOOTER_GUESS = 2**16


def part_name(dataset: str, number: int) -> str:
    return f"{dataset}/part-{number:06}.parquet"


def part_numbers(folder: Folder, dataset: str) -> list[int]:
    found = (re.fullmatch(r"part-(\d{6,})\.parquet", name) for name in folder.names(dataset))
    return sorted(int(match[1]) for match in found if match)


@dataclass
class Footer:
    """What a file holds. Its rows are sorted by cell and replication."""

    spans: list[Span]
    rows: list[tuple[int, int]]
    """Each cell's index and its number of rows."""
    kinds: Kinds
    full: bool

    @classmethod
    def of(cls, metadata: pq.FileMetaData) -> "Footer":
        footer = cls(**json.loads(metadata.metadata[b"simfw"]))
        footer.spans = [Span(*span) for span in footer.spans]
        return footer


def _damaged(folder: Folder, name: str) -> InputError:
    return InputError(
        f"{folder}/{name} is damaged, or was not written by simfw. "
        "Move it away, and run the study again to recompute its rows."
    )


def read_footer(folder: Folder, name: str) -> Footer:
    try:
        end = folder.read(name, _FOOTER_GUESS)
        # Twice the size, as the file may have grown by the time that it is read again.
        if (size := int.from_bytes(end[-8:-4], "little") + 8) > len(end):
            end = folder.read(name, 2 * size)
        return Footer.of(pq.read_metadata(pa.BufferReader(end)))
    except (OSError, ValueError, KeyError, TypeError):
        raise _damaged(folder, name) from None


def read_part(
    folder: Folder, name: str, columns: list[str] | None = None
) -> tuple[pa.Table, Footer]:
    """A file's rows, with each row's cell index, and its footer."""
    try:
        file = pq.ParquetFile(pa.BufferReader(folder.read(name)), page_checksum_verification=True)
        footer = Footer.of(file.metadata)
        table = file.read(columns, use_threads=False)
        cells, counts = np.array(footer.rows, dtype=np.int64).reshape(-1, 2).T
        return table.append_column(CELL, pa.array(np.repeat(cells, counts))), footer
    except (OSError, ValueError, KeyError, TypeError):
        raise _damaged(folder, name) from None


@dataclass
class Contents:
    """What all the files of a dataset hold."""

    ledger: Ledger = field(default_factory=Ledger)
    kinds: Kinds = field(default_factory=dict)
    uniform: bool = True
    """Whether every file has just the columns in `kinds`."""
    rows: int = 0
    numbers: list[int] = field(default_factory=list)


def footers(folder: Folder, dataset: str, numbers: list[int]) -> Iterator[Footer]:
    with ThreadPoolExecutor(8) as pool:
        for first in range(0, len(numbers), 32):
            names = [part_name(dataset, number) for number in numbers[first : first + 32]]
            yield from pool.map(lambda name: read_footer(folder, name), names)


def survey(folder: Folder, dataset: str) -> Contents:
    """Read every footer of a dataset."""
    found = Contents(numbers=[number for number in part_numbers(folder, dataset) if number])
    for footer in footers(folder, dataset, found.numbers):
        found.ledger.enter(footer.spans)
        found.rows += sum(count for _, count in footer.rows)
        found.uniform &= not found.kinds or footer.kinds == found.kinds
        found.kinds = joined(found.kinds, footer.kinds)
    return found


class Factors:
    """The factor columns, which follow from a row's cell index."""

    def __init__(self, manifest: Manifest) -> None:
        self.levels: dict[str, pa.Array] = {}
        self.kinds: Kinds = {}
        for place, name in enumerate(manifest.factors):
            levels = [cell[place] for cell in manifest.cells]
            self.levels[name], self.kinds[name] = column(name, levels)
        self.kinds[REPLICATION] = "int"

    def added_to(self, table: pa.Table) -> pa.Table:
        for name, levels in self.levels.items():
            table = table.append_column(name, levels.take(table[CELL]))
        return table


def encode(table: pa.Table, spans: list[Span], factors: Factors, kinds: Kinds, full: bool) -> bytes:
    """The file that holds these rows, which have a cell index in place of factor columns."""
    cells = table[CELL].to_numpy()
    order = np.lexsort((table[REPLICATION].to_numpy(), cells))
    counts = np.bincount(cells)
    rows = [(int(cell), int(counts[cell])) for cell in np.flatnonzero(counts)]
    schema = conform(table.slice(0, 0), kinds).schema
    # A dictionary pays for text and for few distinct values, and only slows the others down.
    few = [name for name in kinds if name in factors.levels or kinds[name] != "float"]
    few.remove(REPLICATION)
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        schema,
        compression="zstd",
        use_dictionary=few,
        column_encoding={REPLICATION: "DELTA_BINARY_PACKED"},
        write_page_checksum=True,
    ) as writer:
        for group in np.array_split(order, max(1, round(len(order) / _GROUP_ROWS))):
            if len(group):
                writer.write_table(conform(factors.added_to(table.take(group)), kinds))
        footer = json.dumps(vars(Footer(spans, rows, kinds, full)), separators=(",", ":"))
        writer.add_key_value_metadata({"simfw": footer})
    return sink.getvalue().to_pybytes()
