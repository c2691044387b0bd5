"""Downloads of the current view: the HTML report and the tree's JSON."""

from collections.abc import Callable
from io import BytesIO

from dash import Dash, html
from dash.development.base_component import Component
from flask import Response, abort, request, send_file
from werkzeug.utils import secure_filename

from core.errors import InputError
from core.report.explanation import Explanation, explain
from core.tree.storage import tree_to_json
from dashboard.catalog import Catalog
from dashboard.exchange import chosen
from dashboard.panels.part import Choice, Part, Updates, view_without


def _report(shown: Explanation) -> bytes:
    from core.report.document import html_report

    return html_report(shown).encode()


_FILES: dict[str, tuple[str, Callable[[Explanation], bytes]]] = {
    "report.html": ("Report (HTML)", _report),
    "tree.json": ("Tree (JSON)", lambda shown: tree_to_json(shown.tree)),
}


def _id(name: str) -> str:
    return f"export-{name.replace('.', '-')}"


def layout() -> list[Component]:
    links = [html.A(label, id=_id(name), download="") for name, (label, _) in _FILES.items()]
    return [html.Div([html.Span("Export"), *links], className="exports")]


def _links(choice: Choice) -> Updates:
    return [(_id(name), {"href": f"/export/{name}?{choice.view.to_query()}"}) for name in _FILES]


def register(app: Dash, catalog: Catalog) -> None:
    @app.server.get("/export/<name>")
    def export(name: str) -> Response:
        if name not in _FILES:
            abort(404)
        try:
            study, view = chosen(catalog, request.query_string.decode(errors="replace"))
            content = _FILES[name][1](explain(study, view))
        except InputError as error:
            return Response(str(error), 400, mimetype="text/plain")
        filename = secure_filename(f"{view.agent}-{name}")
        return send_file(BytesIO(content), as_attachment=True, download_name=filename)


PARTS = (Part("exports", _links, view_without()),)
