"""With a password, every route needs a session. assets/access.js is the other end."""

import re
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from flask import Flask, Response, current_app, redirect, render_template_string, request, session
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, UserMixin, current_user, login_user, logout_user

from dashboard.access.ledger import SESSION_SECONDS, Ledger, LedgerError
from dashboard.access.settings import as_password
from dashboard.locations import ASSETS
from dashboard.visitor import visitor

LOGIN, LOGOUT = "/login", "/logout"
_OPEN_ENDPOINTS = ("health", "login")
_PAGE_RULES = ("/", "/<path:path>")
_FORM_BYTES = 10_000
# Browsers read //host and /\host as another site, and drop tabs and line breaks before they do.
_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")


@dataclass
class _Member(UserMixin):
    """All share one password, so a member is known by the session alone."""

    id: str


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


def is_required() -> bool:
    return hasattr(current_app, "login_manager")


def _asked_view() -> str:
    """A download is no place to return to, so the page that offered it stands in."""
    offering = (request.referrer or "").startswith(request.host_url)
    if offering and str(request.url_rule) not in _PAGE_RULES:
        return urlsplit(request.referrer)._replace(scheme="", netloc="").geturl()
    query = quote(request.query_string, safe="%&=+:,/@;")
    return quote(request.path) + (query and f"?{query}")


def _require_session() -> ResponseReturnValue | None:
    if request.endpoint in _OPEN_ENDPOINTS or current_user.is_authenticated:
        return None
    if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
        return redirect(f"{LOGIN}?{urlencode({'next': _asked_view()}, safe='/:,')}")
    return Response(f"Sign in first, at {LOGIN}.", 401, mimetype="text/plain")


def _keep_private(response: Response) -> Response:
    """No proxy may keep an answer for others, nor a browser a page for after the sign-out."""
    response.cache_control.public, response.cache_control.private = False, True
    if response.mimetype == "text/html":
        response.cache_control.no_store = True
    return response


def _onward() -> ResponseReturnValue:
    view = request.args.get("next", "")
    return redirect(view if _OWN_ADDRESS.fullmatch(view) else "/", 303)


def _form(problem: str = "") -> str:
    """The styles stand in the page, since assets need a session too."""
    styles = "".join((ASSETS / name).read_text("utf-8") for name in ("base.css", "access.css"))
    template = Path(__file__).with_name("login.html").read_text("utf-8")
    return render_template_string(template, styles=styles, problem=problem)


def _sign_in(ledger: Ledger) -> ResponseReturnValue:
    request.max_content_length = _FORM_BYTES
    guess = as_password(request.form.get("password", ""))
    attempt = ledger.attempt(guess, visitor(), request.remote_addr or "")
    if wait := attempt.wait:
        span = f"{wait} s" if wait < 100 else f"{ceil(wait / 60)} minutes"
        problem = f"Too many wrong passwords. Try again in {span}."
        return _form(problem), 429, {"Retry-After": str(wait)}
    if attempt.session is None:
        return _form("That is not the password."), 401
    login_user(_Member(attempt.session))
    session.permanent = True
    return _onward()


def register(server: Flask, ledger: Ledger) -> None:
    server.config.update(
        SECRET_KEY=ledger.key,
        SESSION_COOKIE_NAME="voltleaf_session",
        SESSION_COOKIE_SAMESITE="Lax",  # a colleague's link opens without another sign-in
        PERMANENT_SESSION_LIFETIME=SESSION_SECONDS,
        SESSION_REFRESH_EACH_REQUEST=False,
        SESSION_PROTECTION=None,  # it would rewrite the cookie when a laptop changes networks
    )
    server.session_interface = _Cookies()
    members = LoginManager(server, add_context_processor=False)
    members.user_loader(lambda id: _Member(id) if ledger.is_open(id) else None)
    # First, so that no other hook runs for a stranger.
    server.before_request_funcs.setdefault(None, []).insert(0, _require_session)
    server.after_request(_keep_private)

    @server.route(LOGIN, methods=["GET", "POST"])
    def login() -> ResponseReturnValue:
        if request.method == "POST":
            return _sign_in(ledger)
        return _onward() if current_user.is_authenticated else _form()

    @server.errorhandler(LedgerError)
    def cannot_tell(error: LedgerError) -> ResponseReturnValue:
        return _form(str(error)), 503

    @server.post(LOGOUT)
    def logout() -> ResponseReturnValue:
        ended = current_user.id
        logout_user()
        session.clear()
        ledger.close(ended)
        return redirect(LOGIN, 303)
