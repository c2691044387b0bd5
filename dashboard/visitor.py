"""Tells browsers apart by a random cookie, so that a shared link gives no power over a job."""

import re
import secrets
from datetime import timedelta

from flask import Flask, Response, g, has_request_context, request

COOKIE = "voltleaf_visitor"
_KEPT = timedelta(days=365)


def visitor() -> str:
    """The browser that sent the current request, or "" outside a request."""
    if not has_request_context():
        return ""
    sent = request.cookies.get(COOKIE, "")
    if re.fullmatch(r"[0-9a-f]{32}", sent):
        return sent
    return g.setdefault("new_visitor", secrets.token_hex(16))


def register(server: Flask) -> None:
    @server.after_request
    def remember(response: Response) -> Response:
        # A page gets its cookie before its scripts send requests side by side.
        if response.mimetype == "text/html":
            visitor()
        if "new_visitor" in g:
            secure = request.is_secure
            response.set_cookie(
                COOKIE, g.new_visitor, _KEPT, secure=secure, httponly=True, samesite="Lax"
            )
        return response
