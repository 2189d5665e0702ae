"""Show sections as text, and ask a person. Users' text is never read as markup or as controls."""

import io
import math
import sys
import textwrap
from collections.abc import Iterable, Sequence

from simfw.common.errors import InputError, resolve
from simfw.common.result import Section

MAX_ROWS = 200
"""Rows shown of a printed table. JSON and Polars have them all."""

_CONTROLS = {code: "\ufffd" for code in (*range(32), *range(127, 160)) if code != ord("\n")}
_CONTROLS[ord("\t")] = " "


def printable(text: str) -> str:
    """``text`` without the characters that would steer a terminal."""
    return text.translate(_CONTROLS)


def cell_text(value: object, decimals: int | None = None) -> str:
    """One value of a table, as people read it."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if decimals is not None:
        return f"{value:z.{decimals}f}"
    if math.isfinite(value) and 1e3 <= abs(value) < 1e15:
        return f"{value:.0f}" if value.is_integer() else f"{value:.1f}"
    return f"{value:z.4g}"


def render(sections: Iterable[Section]) -> str:
    """Sections as text. Tables are as wide as they need, so that no figure is ever cut short."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    rule = box.Box(str(box.SIMPLE_HEAD).replace("─", "-"), ascii=True)
    out = io.StringIO()
    console = Console(
        file=out,
        width=100_000,
        markup=False,
        emoji=False,
        highlight=False,
        color_system=None,
        force_jupyter=False,
    )
    for section in sections:
        out.write(printable(section.title) + "\n")
        for line in section.text.splitlines():
            out.write(textwrap.fill(printable(line), 100, break_on_hyphens=False) + "\n")
        if (frame := section.table) is not None:
            table = Table(box=rule, show_edge=False, collapse_padding=True)
            for name, dtype in frame.schema.items():
                table.add_column(printable(name), justify="right" if dtype.is_numeric() else "left")
            for row in frame.head(MAX_ROWS).iter_rows():
                table.add_row(*(printable(cell_text(value, section.decimals)) for value in row))
            console.print(table)
            if frame.height > MAX_ROWS:
                out.write(f" ... and {frame.height - MAX_ROWS:,} more rows\n")
        out.write("\n")
    return "\n".join(line.rstrip() for line in out.getvalue().rstrip().split("\n"))


def tell(text: str) -> None:
    """Say something to the person at the terminal, apart from the results."""
    print(printable(text), file=sys.stderr, flush=True)


def choose(question: str, answers: Sequence[str]) -> str | None:
    """Ask until the reply is one of ``answers``; None if the person quits or the input ends."""
    while True:
        prompt = f"{question} [{' / '.join(answers)}, or quit] "
        print(printable(prompt), end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not sys.stdin.isatty():
            tell(line.strip())
        try:
            return resolve(line.strip(), answers, "answer")
        except InputError as error:
            if not line or line.strip().casefold() in {"q", "quit"}:
                return None
            tell(str(error))
