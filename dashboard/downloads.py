"""Reports and tree exports as files: at once where they are small, and as a job where not.

The other end is assets/exports.js.
"""

from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from typing import Any, NamedTuple

from flask import Flask, Response, abort, make_response, request, send_file
from werkzeug.utils import secure_filename

from core.errors import InputError
from core.report import wording
from core.report.explanation import Explanation, explain
from core.report.exports import FORMATS
from core.tree.model import Tree
from dashboard import reporting
from dashboard.catalog import Catalog
from dashboard.exchange import chosen
from dashboard.jobs.queue import Jobs
from dashboard.jobs.status import Report

REPORTS = {"report.html": "Report (HTML)", "report.pdf": "Report (PDF)"}
TREES = {f"tree{suffix}": each.title for suffix, each in FORMATS.items()}
# The most numbers in a tree that are written while the browser waits. Pictures show only its top.
_MOST_NUMBERS = {".csv": 150_000, ".xlsx": 60_000, ".smt2": 300_000, ".py": 1e6, ".c": 1e6}
_BEFORE_LIMIT = "Before the limit: not what reaches the grid"


class File(NamedTuple):
    name: str
    content: bytes


class _Slow(NamedTuple):
    """`write(report, *arguments)` gives the file's content."""

    name: str
    write: Callable[..., bytes]
    arguments: tuple[Any, ...]


Prepared = File | _Slow


def standing(shown: Explanation) -> dict[str, str]:
    """What sets this tree apart from the actor's exact one: a word for file names, and a line."""
    tree, found = shown.tree, {}
    if shown.view.before_limit:
        found["before-limit"] = _BEFORE_LIMIT
    if tree.approximation:
        found["approximate"] = f"Approximate: {wording.accuracy(tree)}"
    if not tree.complete:
        found["partial"] = "Partial: open branches have no rules"
    return found


def _write_tree(report: Report, tree: Tree, suffix: str) -> bytes:
    report(f"Writing {wording.counted(tree.leaf_count, 'rule')}…")
    return FORMATS[suffix].write(tree)


def work(report: Report, slow: _Slow) -> File:
    return File(slow.name, slow.write(report, *slow.arguments))


def _prepared(catalog: Catalog, name: str, query: str, notes: str) -> Prepared:
    shown, suffix = explain(*chosen(catalog, query)), name[name.index(".") :]
    filename = secure_filename("-".join([shown.view.agent, *standing(shown), name])).lstrip("-")
    if name in REPORTS:
        order = reporting.gathered(catalog, shown, reporting.Choices.read(query, suffix, notes))
        if order.quick:
            return File(filename, order.written())
        return _Slow(filename, reporting.work, order.for_job())
    tree = shown.tree
    if shown.view.before_limit:  # a file can be renamed, so it says this inside too
        shape = f"{tree.origin.shape}. {_BEFORE_LIMIT}"
        tree = replace(tree, origin=replace(tree.origin, shape=shape))
    return tree_file(filename, tree, suffix)


def tree_file(filename: str, tree: Tree, suffix: str) -> Prepared:
    if tree.tests.size + tree.maps.size > _MOST_NUMBERS.get(suffix, float("inf")):
        return _Slow(filename, _write_tree, (tree, suffix))
    return File(filename, FORMATS[suffix].write(tree))


def _sent(file: File) -> Response:
    return send_file(BytesIO(file.content), as_attachment=True, download_name=file.name)


def _refused(reason: object) -> Response:
    return Response(str(reason), 400, mimetype="text/plain")


def answered(prepare: Callable[[], Prepared], other_ways: str) -> Response:
    """The file, or the job that writes it. Only a POST starts one; a GET is told `other_ways`."""
    try:
        if isinstance(file := prepare(), File):
            return _sent(file)
        if request.method == "POST":
            return make_response({"job": Jobs().start(work, file)}, 202)
    except InputError as error:
        return _refused(error)
    return _refused(f"Too large to write at once. Use {other_ways}")


def register(server: Flask, catalog: Catalog) -> None:
    @server.route("/export/<name>", methods=["GET", "POST"])
    def export(name: str) -> Response:
        """The view and the report's choices are in the address."""
        if name not in REPORTS | TREES:
            abort(404)
        notes = request.get_json() if request.method == "POST" else ""
        if not isinstance(notes, str):
            abort(400)
        query = request.query_string.decode(errors="replace")
        other_ways = f"the Export menu, or voltleaf {name.partition('.')[0]} -o {name}"
        return answered(lambda: _prepared(catalog, name, query, notes), other_ways)

    @server.get("/export/job/<job>")
    def finished_export(job: str) -> Response:
        try:
            file = Jobs().result(job)
        except InputError as error:
            return _refused(error)
        return _sent(file) if isinstance(file, File) else _refused("That job wrote no file.")
