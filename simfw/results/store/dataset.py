"""Append to a set of Parquet files, so that a reader sees each row once at every instant.

Merging files can't be done in one step, but replacing one can. So only the last file grows: it is
replaced by a superset of itself until it is full, and then the next one begins. File 0 has no rows
and gives the columns, because Polars keeps the first file's footer from one query to the next.
"""

from collections.abc import Iterator

import pyarrow as pa

from simfw.results.store.columns import ARROW_TYPES, Kinds, conform, joined, keyed
from simfw.results.store.folder import Folder
from simfw.results.store.parts import Factors, encode, part_name, read_part, survey
from simfw.results.store.ranges import Ledger, Span

FULL_BYTES = 2**24
"""A file is full when its rows take this much memory, which bounds the writer's memory."""

_MOST_PIECES = 256


class Dataset:
    """The writer of ``results/`` or ``failures/``. Its folder must be locked."""

    def __init__(self, folder: Folder, name: str, factors: Factors) -> None:
        self._folder, self._name, self._factors = folder, name, factors
        found = survey(folder, name)
        self.ledger = found.ledger
        """The replications that were added, whether or not they are written yet."""
        self.kinds = {n: kind for n, kind in found.kinds.items() if n not in factors.kinds}
        """The columns after the factors and the replication's number."""
        self._stored = found.kinds if found.uniform else {}
        self._numbers = found.numbers
        self._has_head = False
        self._begin(found.numbers[-1] + 1 if found.numbers else 1)
        if found.numbers:
            table, footer = read_part(folder, part_name(name, found.numbers[-1]))
            if not footer.full:
                self._begin(found.numbers[-1])
                self._keep(table, footer.spans)
            self._unwritten = not found.uniform

    def _begin(self, number: int) -> None:
        self._number = number
        self._pieces: list[pa.Table] = []
        self._spans = Ledger()
        self._bytes = 0
        self._unwritten = False

    def _keep(self, table: pa.Table, spans: list[Span]) -> None:
        self._pieces.append(conform(table, keyed(self.kinds)))
        self._bytes += self._pieces[-1].nbytes
        self._spans.enter(spans)
        if len(self._pieces) > _MOST_PIECES:
            self._pieces = [self._joined().combine_chunks()]

    def _joined(self) -> pa.Table:
        return pa.concat_tables(conform(piece, keyed(self.kinds)) for piece in self._pieces)

    def add(self, table: pa.Table, kinds: Kinds, spans: list[Span]) -> None:
        """Take all the rows of some replications, or raise ColumnError and take none."""
        self.kinds = joined(self.kinds, kinds)
        self._keep(table, spans)
        self.ledger.enter(spans)
        self._unwritten = True
        if self._bytes >= FULL_BYTES:
            self.write()

    def write(self) -> None:
        """Make what was added visible and safe."""
        if not self._unwritten:
            return
        kinds = self._factors.kinds | self.kinds
        head = part_name(self._name, 0)
        widened = bool(self._numbers) and _types(kinds) != _types(self._stored)
        if widened or not self._has_head:
            self._write_head(head, kinds, widened)
        else:
            self._folder.write(self._last(kinds))
        self._stored, self._unwritten = kinds, False
        if self._pieces and self._number not in self._numbers[-1:]:
            self._numbers.append(self._number)
        if self._bytes >= FULL_BYTES:
            self._begin(self._number + 1)

    def _write_head(self, head: str, kinds: Kinds, widened: bool) -> None:
        empty = conform(pa.table({}), keyed(self.kinds))
        first = [(head, encode(empty, [], self._factors, kinds, full=True))]
        if widened:
            # Without file 0, a run of one file changes its columns in a single step.
            self._folder.delete(head)
            self._folder.write(self._rewritten(kinds))
            self._folder.write(first)
        else:
            self._folder.write([*first, *self._last(kinds)])
        self._has_head = True

    def _last(self, kinds: Kinds) -> Iterator[tuple[str, bytes]]:
        if self._pieces:
            self._pieces = [self._joined().combine_chunks()]
            spans, full = list(self._spans.spans()), self._bytes >= FULL_BYTES
            content = encode(self._pieces[0], spans, self._factors, kinds, full)
            yield part_name(self._name, self._number), content

    def _rewritten(self, kinds: Kinds) -> Iterator[tuple[str, bytes]]:
        for number in self._numbers:
            if number != self._number:
                name = part_name(self._name, number)
                table, footer = read_part(self._folder, name)
                table = conform(table, keyed(self.kinds))
                yield name, encode(table, footer.spans, self._factors, kinds, full=True)
        yield from self._last(kinds)

    def tables(self, columns: list[str]) -> Iterator[pa.Table]:
        """Some columns of the written rows, with the cell index, a file at a time."""
        for number in self._numbers:
            yield read_part(self._folder, part_name(self._name, number), columns)[0]


def _types(kinds: Kinds) -> dict[str, pa.DataType]:
    return {name: ARROW_TYPES[kind] for name, kind in kinds.items()}
