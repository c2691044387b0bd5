"""A page's one exchange with the server, whose other end is assets/gate.js; and Explain's.

A question holds the view as a URL query, the edits made since, and a stamp for each part that the
browser shows. The answer holds the new view, and the parts whose stamp has changed. The server
remembers nothing, so any worker can answer.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from hashlib import blake2s
from typing import Any

import orjson
from dash import ClientsideFunction, Dash, Input, Output
from flask import Response, abort, request

from core.errors import InputError
from core.report.edits import edited
from core.report.explanation import Explanation, explain
from core.report.view import View, opening_view, read_view, study_key
from core.study.model import Study
from dashboard import long_build
from dashboard.catalog import Catalog
from dashboard.jobs.status import without_ids
from dashboard.panels.part import Choice, Part

_log = logging.getLogger(__name__)
# Sent while a slider moves. Simplifying and the parts that wait take too long for that.
_DRAGGING = {"do": "dragging"}


def chosen(catalog: Catalog, query: str) -> tuple[Study, View]:
    key = study_key(query) or catalog.first()
    study = catalog.study(key)
    view = read_view(study, query, key)
    long_build.fetch(view)
    return study, view


def _opening(catalog: Catalog, key: str) -> tuple[Study, View]:
    study = catalog.study(key)
    return study, opening_view(study, key=key)


def _choice(catalog: Catalog, question: dict[str, Any]) -> tuple[Choice, str]:
    """The view after the question's edits, and a notice of whatever was refused."""
    notice = ""
    key, edits = study_key(question["query"]) or catalog.first(), question["edits"]
    try:
        view = read_view(study := catalog.study(key), question["query"], key)
    except InputError as error:
        # A study without an actor has no opening view, and must not bar the way to another.
        key = next((edit["value"] for edit in edits if edit["do"] == "study"), key)
        study, view = _opening(catalog, key if key in catalog.titles() else catalog.first())
        notice = "" if edits else f"{error} This is the opening view instead."
    try:
        long_build.fetch(view)
    except InputError as error:
        view, notice = replace(view, build=""), f"The long build is not shown. {error}"
    for edit in edits:
        try:
            if edit["do"] == "study":
                study, view = _opening(catalog, edit["value"])
            elif edit["do"] == "built":
                view = long_build.finished(study, view, edit["value"])
            elif edit != _DRAGGING:
                view = edited(study, view, edit)
        except InputError as error:
            notice = str(error)
    return Choice(study, view), notice


def changed_parts(
    parts: Sequence[Part[Any]], source: Any, stamps: dict[str, str]
) -> dict[str, Any]:
    """The updates of the parts that the browser lacks, and their new stamps."""
    changes = {}
    for part in parts:
        view = source.view
        basis = (view.study, view.agent, source.study.actors[view.agent].digest, part.basis(source))
        stamp = blake2s(repr(basis).encode(), digest_size=8).hexdigest()
        if not part.stamped or stamps.get(part.name) != stamp:
            changes[part.name] = {"stamp": stamp, "updates": part.render(source)}
    return changes


@contextmanager
def replying(page: str, question: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The reply to fill in. An error becomes its `failure`, and the browser hides the results."""
    reply = {"query": question["query"], "notice": "", "failure": "", "parts": {}}
    try:
        yield reply
    except InputError as error:
        reply["failure"] = str(error)
    except Exception:
        _log.exception("The %s page failed on %r", page, without_ids(reply["query"]))
        reply["failure"] = "Voltleaf failed on this view; its terminal says why. Try another view."


def answer(
    catalog: Catalog,
    question: dict[str, Any],
    controls: Sequence[Part[Choice]],
    results: Sequence[Part[Explanation]],
) -> dict[str, Any]:
    with replying("explain", question) as reply:
        choice, reply["notice"] = _choice(catalog, question)
        view, edits = choice.view, question["edits"]
        reply["query"] = view.to_query()
        dragging = _DRAGGING in edits
        controls = [part for part in controls if not (dragging and part.waits)]
        reply["parts"] = changed_parts(controls, choice, question["stamps"])
        # A held value moves only the slice, so the rules are there already.
        if dragging and edits[0]["do"] != "hold":
            view = replace(view, within=0.0)
        shown = replace(explain(choice.study, view), draft=dragging)
        results = [part for part in results if not (dragging and part.waits)]
        reply["parts"] |= changed_parts(results, shown, question["stamps"])
    return reply


def register(app: Dash, page: str, reply_to: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
    """Opens the exchange of the page whose outermost component has the id `page`."""

    @app.server.post(f"/{page}/answer", endpoint=f"{page}_answer")
    def answer_question() -> Response:
        question = request.get_json()
        shapes = {"query": str, "edits": list, "stamps": dict}
        if not isinstance(question, dict) or {k: type(v) for k, v in question.items()} != shapes:
            abort(400)
        return Response(as_json(reply_to(question)), mimetype="application/json")

    start = ClientsideFunction("gate", "start")
    app.clientside_callback(start, Output(page, "className"), Input(page, "id"))


def as_json(reply: dict[str, Any]) -> bytes:
    return orjson.dumps(reply, lambda part: part.to_plotly_json(), orjson.OPT_SERIALIZE_NUMPY)
