"""A slip in an output's name must not cost the user a file."""

import os
import re

from simfw.common.errors import InputError
from simfw.common.files import FilePath, read_bytes


def check_replaceable(path: FilePath, mark: bytes, kind: str) -> None:
    """Refuse to write over anything but an earlier output of this ``kind``, or an empty file.

    ``mark`` is a regular expression that every such output matches.
    """
    exists = os.path.isfile(path)  # noqa: PTH113, as Path.is_file raises on a name too long
    if exists and (old := read_bytes(path)) and not re.search(mark, old):
        raise InputError(
            f"{path} would be overwritten, and it is not {kind}. "
            "Name another file to write to, or delete this one first."
        )
