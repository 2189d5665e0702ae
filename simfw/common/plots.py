"""Matplotlib figures in one style. They need no display, and show themselves in a notebook."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000", "#999999")
"""Okabe and Ito's palette, which colour-blind readers can tell apart, with grey for yellow."""

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "svg.hashsalt": "simfw",
    "text.parse_math": False,  # "$5 to $10" is a name, not a formula
    "text.usetex": False,
}


def svg(figure: Figure) -> str:
    """A figure as SVG, the same on every call."""
    out = io.StringIO()
    with mpl.rc_context(_STYLE):
        figure.savefig(out, format="svg", metadata={"Date": None})
    return out.getvalue()


class _NotebookFigure(Figure):
    def _repr_svg_(self) -> str:
        return svg(self)


@contextmanager
def drawing(width: float = 8, height: float = 4) -> Iterator[Figure]:
    """A new figure of this size in inches. Draw on it inside the block, where the style holds."""
    with mpl.rc_context(_STYLE):
        yield _NotebookFigure(figsize=(width, height), layout="constrained")
