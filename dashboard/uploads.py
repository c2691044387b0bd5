"""Streams files from the browser into an import. assets/uploads.js is the other end."""

from dash import Dash
from flask import Response, request

from core.errors import InputError
from core.workspace.staging import Batch, sweep
from dashboard.catalog import Catalog


def register(app: Dash, catalog: Catalog) -> None:
    @app.server.route("/library/upload", methods=["GET", "PUT"])
    def upload() -> Response:
        """A browser reads no answer before it has sent the whole file, so it asks first by GET."""
        try:
            folder, name = catalog.workspace.folder, request.args.get("name", "")
            batch = Batch(folder, request.args.get("batch", ""))
            if request.method == "PUT":
                batch.receive(name, request.content_length or 0, request.stream)
            else:
                sweep(folder)
                batch.check_room(name, request.args.get("size", 0, type=int))
        except InputError as error:
            return Response(str(error), mimetype="text/plain")
        return Response(status=204)
