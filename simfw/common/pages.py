"""Sections as HTML: a self-contained page, or a fragment for a notebook."""

import base64
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import jinja2

from simfw.common.files import FilePath, write_file
from simfw.common.result import Section
from simfw.common.terminal import MAX_ROWS, cell_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _image(figure: "Figure") -> str:
    from simfw.common.plots import svg

    return "data:image/svg+xml;base64," + base64.b64encode(svg(figure).encode()).decode()


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("simfw.common"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(cell=cell_text, image=_image)
    return templates


def fragment(sections: Sequence[Section]) -> str:
    """HTML to place inside another page."""
    return _templates().get_template("sections.html").render(sections=sections, rows=MAX_ROWS)


def write_page(path: FilePath, title: str, sections: Sequence[Section]) -> None:
    """Write one HTML file that runs no script and fetches nothing."""
    page = _templates().get_template("page.html")
    write_file(path, page.render(title=title, sections=sections, rows=10 * MAX_ROWS))
