"""Turns away other web pages and, without a password, everyone but this machine."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.middleware.proxy_fix import ProxyFix

from dashboard.access.settings import Access, is_loopback

_HEADERS = [
    ("X-Frame-Options", "DENY"),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),
]
_PROXY_HEADERS = ("HTTP_FORWARDED", "HTTP_X_FORWARDED_", "HTTP_X_REAL_IP", "HTTP_VIA")
_USUAL_PORTS = {"http": ":80", "https": ":443"}


def _is_forwarded(request: WSGIEnvironment) -> bool:
    # A bare proxy_pass of nginx adds no header, but asks in a way that no browser does.
    manner = request.get("SERVER_PROTOCOL"), request.get("HTTP_CONNECTION")
    return manner == ("HTTP/1.0", "close") or any(key.startswith(_PROXY_HEADERS) for key in request)


def _not_local(request: WSGIEnvironment) -> str | None:
    try:
        name = urlsplit(f"//{request.get('HTTP_HOST', '')}").hostname or ""
    except ValueError:
        name = ""
    if not is_loopback(request.get("REMOTE_ADDR", "")) or _is_forwarded(request):
        return (
            "Voltleaf answers only the machine that it runs on, and no proxy. "
            "To serve others, start it with VOLTLEAF_PASSWORD set."
        )
    return None if is_loopback(name) else "Open Voltleaf as localhost or 127.0.0.1."


def _from_other_page(request: WSGIEnvironment) -> str | None:
    scheme, origin = request["wsgi.url_scheme"], request.get("HTTP_ORIGIN")
    own = f"{scheme}://{request.get('HTTP_HOST', '').removesuffix(_USUAL_PORTS[scheme])}"
    from_elsewhere = request.get("HTTP_SEC_FETCH_SITE", "none") not in ("same-origin", "none")
    follows_link = request["REQUEST_METHOD"] == "GET" and (
        request.get("HTTP_SEC_FETCH_DEST") == "document"
    )
    if (origin and origin.lower() != own.lower()) or (from_elsewhere and not follows_link):
        return (
            "Voltleaf does not answer other web pages. "
            "A proxy in front of it must pass on the browser's Host header, with the port."
        )
    return None


def _browser_scheme(request: WSGIEnvironment) -> str:
    """Anyone may claim https: a false claim only keeps the claimant's own cookies from it."""
    claims = (
        request["wsgi.url_scheme"],
        *map(request.get, ("HTTP_X_FORWARDED_PROTO", "HTTP_ORIGIN")),
    )
    return "https" if any(str(claim).startswith("https") for claim in claims) else "http"


def guarded(application: WSGIApplication, access: Access) -> WSGIApplication:
    def answer(request: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def start(status: str, headers: list[tuple[str, str]], *failure: Any) -> Any:
            return start_response(status, headers + _HEADERS, *failure)

        objection = None
        if access.password:
            request["wsgi.url_scheme"] = _browser_scheme(request)
        else:
            objection = _not_local(request)
        if objection := objection or _from_other_page(request):
            start("403 Forbidden", [("Content-Type", "text/plain")])
            return [objection.encode()]
        return application(request, start)

    if access.proxies:
        return ProxyFix(answer, x_for=access.proxies, x_proto=0, x_host=1)
    return answer
