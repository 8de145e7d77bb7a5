"""What each figure shows. Every `*_chart` function gives a `Chart`, which `report.drawing` draws."""

from typing import Any

from lowdim.report.drawing.colours import COLOURS as COLOURS
from lowdim.report.drawing.colours import is_continuous as is_continuous
from lowdim.report.drawing.render import render
from lowdim.report.drawing.screen import LEGEND_ABOVE as LEGEND_ABOVE
from lowdim.report.figures.frame import framed as framed
from lowdim.report.figures.maps import map_chart


def embedding(Y: Any, color: Any, names: Any, title: str) -> Any:
    return render(map_chart(None, Y, color=color, row_names=names, title=title))
