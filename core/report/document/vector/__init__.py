"""Draws the page's plotly figures as SVG, with no browser. It knows what those figures use."""

from core.report.document.vector.flat import flat
from core.report.document.vector.marks import tag
from core.report.document.vector.scene import scene
from core.report.figures.style import FONT, Figure


def to_svg(figure: Figure, width: int, height: int) -> str:
    draw = scene if "scene" in figure["layout"] else flat
    return tag(
        "svg",
        "".join(draw(figure, width, height)),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width} {height}",
        font_family=f"{FONT}, DejaVu Sans, Libertinus Serif",
    )
