"""The keys and types of the saved files. Imported on first use, as pydantic is slow to load."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from simfw.common.errors import InputError
from simfw.common.files import FilePath


class _Saved(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class SavedAnswers(_Saved):
    criteria: list[str] | None
    first: list[list[float]]
    second: list[list[float]]
    preference: list[Literal[1, 0, -1]]


class SavedDomain(_Saved):
    criteria: list[str]
    low: list[float]
    high: list[float]
    minimise: list[str]
    maximise: list[str]


class SavedModel(_Saved):
    domain: SavedDomain
    method: str
    questions: int = Field(ge=0)
    agreement: float | None
    sizes: list[int]
    parameters: list[list[float]]


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put the file's name in front of what is wrong with its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: the file is damaged. {error}") from None
