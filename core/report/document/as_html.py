"""A report as one HTML file that opens offline."""

from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from core.report.document.drawing import TEMPLATES
from core.report.document.model import Document
from core.report.figures.style import CONFIG


def as_html(document: Document) -> str:
    return TEMPLATES.get_template("report.html").render(
        document=document,
        kind=lambda block: type(block).__name__,
        as_json=to_json_plotly,
        figure_json=lambda figure: to_json_plotly(figure | {"config": CONFIG}),
        plotly_js=get_plotlyjs(),
    )
