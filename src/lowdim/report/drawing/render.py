"""Draw a `Chart`.

    render(chart)            a Plotly figure
    render(chart, ax)        draws on Matplotlib axes, and returns them
    save(chart, "map.pdf")   a file: .png (300 dpi), .svg, .pdf or .html
    svg(chart)               markup to put in a page

Each library is imported only when it draws.
"""

from pathlib import Path
from typing import Any

from lowdim.report.drawing.chart import Chart

SUFFIXES = (".png", ".svg", ".pdf", ".html")


def render(chart: Chart, ax: Any = None) -> Any:
    raise NotImplementedError


def save(chart: Chart, path: str | Path) -> None:
    raise NotImplementedError


def svg(chart: Chart) -> str:
    raise NotImplementedError
