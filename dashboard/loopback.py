"""Voltleaf has no access control, so it answers only this machine, and only its own pages."""

from collections.abc import Iterable
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from core.errors import InputError

_HEADERS = [
    ("X-Frame-Options", "DENY"),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),
]


def is_loopback(host: str) -> bool:
    """No name is looked up: one that points here now can point elsewhere the next moment."""
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def require_loopback(host: str) -> None:
    if not is_loopback(host):
        raise InputError(
            f"Voltleaf has no access control, so it will not listen on {host!r}. Use 127.0.0.1, "
            "and reach it from another machine through an SSH tunnel."
        )


def _objection(request: WSGIEnvironment) -> str | None:
    host, origin = request.get("HTTP_HOST", ""), request.get("HTTP_ORIGIN")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    if not is_loopback(request.get("REMOTE_ADDR", "")):
        return "Voltleaf answers only the machine that it runs on."
    if not is_loopback(name):
        return "Open Voltleaf as localhost or 127.0.0.1."
    from_elsewhere = request.get("HTTP_SEC_FETCH_SITE", "none") not in ("same-origin", "none")
    follows_link = request["REQUEST_METHOD"] == "GET" and (
        request.get("HTTP_SEC_FETCH_DEST") == "document"
    )
    if (origin and origin.partition("://")[2] != host) or (from_elsewhere and not follows_link):
        return "Voltleaf does not answer other web pages."
    return None


def guarded(application: WSGIApplication) -> WSGIApplication:
    def answer(request: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def start(status: str, headers: list[tuple[str, str]], *failure: Any) -> Any:
            return start_response(status, headers + _HEADERS, *failure)

        if objection := _objection(request):
            start("403 Forbidden", [("Content-Type", "text/plain")])
            return [objection.encode()]
        return application(request, start)

    return answer
