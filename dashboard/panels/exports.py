"""The Export menu: the current view as a report, and its tree in every format."""

from io import BytesIO

from dash import Dash, html
from dash.development.base_component import Component
from flask import Response, abort, request, send_file
from werkzeug.utils import secure_filename

from core.errors import InputError
from core.report import wording
from core.report.explanation import Explanation, explain
from core.report.exports import FORMATS
from core.tree.model import Tree
from dashboard.catalog import Catalog
from dashboard.exchange import chosen
from dashboard.panels.part import Part, Updates
from dashboard.reporting import Choices, written

_REPORTS = {"report.html": "Report (HTML)", "report.pdf": "Report (PDF)"}
_TITLES = _REPORTS | {f"tree{key}": each.title for key, each in FORMATS.items()}
# The most numbers in a tree that are written while the browser waits. Pictures show only its top.
_MOST_NUMBERS = {".csv": 300_000, ".xlsx": 100_000, ".smt2": 300_000, ".py": 2e6, ".c": 2e6}


def layout() -> list[Component]:
    menu = html.Div(id="export-menu")
    return [html.Details([html.Summary("Export"), menu], className="exports")]


def _refusal(tree: Tree, name: str) -> str:
    suffix = name.removeprefix("tree")
    if tree.tests.size + tree.maps.size <= _MOST_NUMBERS.get(suffix, float("inf")):
        return ""
    return f"Too large to write here. Lower the Detail, or use voltleaf tree -o {name}"


def _standing(shown: Explanation) -> dict[str, str]:
    """What sets this tree apart from the actor's exact one: a word for file names, and a line."""
    tree, found = shown.tree, {}
    if shown.view.before_limit:
        found["before-limit"] = "Before the limit: not what reaches the grid"
    if tree.approximation:
        found["approximate"] = f"Approximate: {wording.accuracy(tree)}"
    if not tree.complete:
        found["partial"] = "Partial: open branches have no rules"
    return found


def _menu(shown: Explanation) -> Updates:
    """assets/exports.js adds the view to a link as it is used."""
    items: list[Component] = [
        html.P(text, className="caution") for text in _standing(shown).values()
    ]
    for name, title in _TITLES.items():
        if refusal := _refusal(shown.tree, name):
            items.append(html.P([title, html.Small(refusal)], className="refused"))
        else:
            items.append(html.A(title, href=f"/export/{name}", download=""))
    items.insert(
        len(_standing(shown)) + len(_REPORTS), html.A("Report with options…", href="/report")
    )
    return [("export-menu", {"children": items})]


def _content(catalog: Catalog, shown: Explanation, name: str) -> bytes:
    if name in _REPORTS:
        return written(catalog, shown, Choices(name.removeprefix("report")))
    if refusal := _refusal(shown.tree, name):
        raise InputError(refusal)
    return FORMATS[name.removeprefix("tree")].write(shown.tree)


def register(app: Dash, catalog: Catalog) -> None:
    @app.server.get("/export/<name>")
    def export(name: str) -> Response:
        if name not in _TITLES:
            abort(404)
        try:
            shown = explain(*chosen(catalog, request.query_string.decode(errors="replace")))
            content = _content(catalog, shown, name)
        except InputError as error:
            return Response(str(error), 400, mimetype="text/plain")
        filename = secure_filename("-".join([shown.view.agent, *_standing(shown), name]))
        return send_file(BytesIO(content), as_attachment=True, download_name=filename)


def _basis(shown: Explanation) -> object:
    return _standing(shown), [bool(_refusal(shown.tree, name)) for name in _TITLES]


PARTS = (Part("exports", _menu, _basis),)
