"""A report as one HTML file that opens offline."""

from pkgutil import get_data
from typing import Any

import numpy as np
import orjson

from core.report.document.drawing import TEMPLATES
from core.report.document.model import Document
from core.report.document.vector import to_svg
from core.report.figures.style import CONFIG

_STILL = (440, 330)


def _as_json(value: Any) -> str:
    return orjson.dumps(value, np.ndarray.tolist, orjson.OPT_SERIALIZE_NUMPY).decode()


def as_html(document: Document) -> str:
    # What plotly.offline.get_plotlyjs reads, without the imports of plotly's Python half.
    script = get_data("plotly", "package_data/plotly.min.js") or b""
    return TEMPLATES.get_template("report.html").render(
        document=document,
        kind=lambda block: type(block).__name__,
        as_json=_as_json,
        figure_json=lambda figure: _as_json(figure | {"config": CONFIG}),
        still=lambda figure: to_svg(figure, *_STILL),
        plotly_js=script.decode(),
    )
