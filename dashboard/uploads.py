"""Streams files from the browser into an import. assets/uploads.js is the other end."""

from hashlib import sha256
from pathlib import Path

from dash import Dash
from flask import Response, request

from core.errors import InputError
from core.limits import LOG_BYTES
from core.workspace.staging import Batch, sweep
from dashboard.catalog import Catalog
from dashboard.visitor import visitor


def own_batch(workspace: Path, token: str) -> Batch:
    """The token stands in the address, so it names an import only together with its browser."""
    named = Batch(workspace, token)
    own = sha256(f"{visitor()}{token}".encode()).hexdigest()[:32]
    return Batch(workspace, own) if visitor() else named


def register(app: Dash, catalog: Catalog) -> None:
    @app.server.route("/library/upload", methods=["GET", "PUT"])
    def upload() -> Response:
        """A browser reads no answer before it has sent the whole file, so it asks first by GET."""
        try:
            folder, name = catalog.workspace.folder, request.args.get("name", "")
            batch = own_batch(folder, request.args.get("batch", ""))
            size = request.args.get("size", type=int)
            if request.method == "PUT":
                # A proxy may pass the file on in chunks, without its length.
                size = size if request.content_length is None else request.content_length
                if size is None or size < 0:
                    raise InputError("The upload does not state its size. Add the file again.")
                request.max_content_length = LOG_BYTES  # the batch knows each kind's own limit
                batch.receive(name, size, request.stream)
            else:
                sweep(folder)
                batch.check_room(name, size or 0)
        except InputError as error:
            return Response(str(error), mimetype="text/plain")
        return Response(status=204)
