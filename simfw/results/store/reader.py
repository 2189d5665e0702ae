"""Read a run, finished or not."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from simfw.common.errors import InputError
from simfw.common.files import FilePath
from simfw.results.store.folder import Folder, open_folder
from simfw.results.store.manifest import MANIFEST, Manifest, read_manifest
from simfw.results.store.progress import Status, read_status

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class StoredRun:
    """A run in a folder or under an S3 prefix."""

    folder: Folder
    manifest: Manifest

    def scan(self) -> "pl.LazyFrame":
        """Every finished row, once: the factors, ``replication``, and the study's columns."""
        import polars as pl
        import pyarrow as pa

        from simfw.results.store import columns, parts

        numbers = parts.part_numbers(self.folder, parts.RESULTS)
        files = [f"{self.folder.root}/{parts.part_name(parts.RESULTS, n)}" for n in numbers]
        if numbers[:1] == [0]:
            return pl.scan_parquet(files, glob=False, hive_partitioning=False)
        # There are no rows yet, or a column is being widened, which file 0 is absent for.
        kinds = parts.survey(self.folder, parts.RESULTS).kinds or parts.Factors(self.manifest).kinds
        empty = pl.DataFrame(columns.conform(pa.table({}), kinds)).lazy()
        each = [pl.scan_parquet(file, glob=False, hive_partitioning=False) for file in files]
        return pl.concat([empty, *each], how="diagonal_relaxed")

    def status(self) -> Status:
        """Progress, failures and provenance."""
        return read_status(self.folder)


def open_run(path: FilePath) -> StoredRun:
    """The run in this folder, or at this ``s3://`` address."""
    folder = open_folder(path)
    manifest = read_manifest(folder)
    if manifest is None:
        raise InputError(
            f"{folder} is not a run: it has no {MANIFEST}. Name the folder that `simfw run` wrote."
        )
    return StoredRun(folder, manifest)


def scan(out: FilePath) -> "pl.LazyFrame":
    """The rows of the run in ``out``: a column per factor, ``replication``, and the study's own."""
    return open_run(out).scan()


def status(out: FilePath) -> Status:
    """Progress, failures and provenance of the run in ``out``, which may still be running."""
    return open_run(out).status()
