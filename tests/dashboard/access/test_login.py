import re
import unicodedata
from itertools import count
from urllib.parse import parse_qs, urlsplit

import pytest

from dashboard.server import create_server

PASSWORD, SESSION = "Blindleistung-über-電圧", "voltleaf_session"
PAGE = {"Accept": "text/html,*/*"}
_machines = count(1)


def started(workspace, password=PASSWORD, proxies=""):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOLTLEAF_PASSWORD", password)
        patch.setenv("VOLTLEAF_PROXIES", proxies)
        return create_server(workspace=workspace)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace")


@pytest.fixture(scope="module")
def server(workspace):
    server = started(workspace)
    server.add_url_rule("/added-later", view_func=lambda: "secret")
    return server


def remote(server):
    client = server.test_client()
    client.environ_base["REMOTE_ADDR"] = f"192.0.2.{next(_machines)}"
    return client


@pytest.fixture
def client(server):
    return remote(server)


def sign_in(client, password=PASSWORD, address="/login", **more):
    return client.post(address, data={"password": password}, **more)


def status_with(server, session):
    client = remote(server)
    client.set_cookie(SESSION, session)
    return client.get("/_dash-layout").status_code


@pytest.mark.parametrize("address", ["192.0.2.200", "127.0.0.1"])
def test_every_route_but_the_health_check_and_the_form_needs_a_session(server, client, address):
    client.environ_base["REMOTE_ADDR"] = address
    paths = {"/assets/base.css", "/assets/studies/duel/log.csv", "/health/", "/login/../lab"}
    paths |= {re.sub(r"<[^>]+>", "1", rule.rule) for rule in server.url_map.iter_rules()}
    assert {"/library/upload", "/_dash-update-component", "/added-later"} < paths
    answered = {
        (method, path)
        for path in paths
        for method in ("GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS")
        if client.open(path, method=method).status_code != 401
    }
    assert answered == {(m, p) for m in ("GET", "HEAD", "OPTIONS") for p in ("/health", "/login")}


def test_a_session_opens_the_app_under_any_name_and_no_cache_keeps_it_for_others(client):
    site = {"base_url": "http://grid.example:8050"}
    assert sign_in(client, headers={"Origin": "http://grid.example:8050"}, **site).location == "/"
    for path in ("/", "/assets/base.css", "/_dash-layout"):
        with client.get(path, **site) as response:
            assert response.status_code == 200
            assert response.cache_control.private and not response.cache_control.public


def test_the_password_is_taken_however_it_was_composed_or_pasted(client):
    for wrong in ("", PASSWORD.lower(), PASSWORD[:-1]):
        assert "not the password" in sign_in(client, wrong).text
    assert client.get_cookie(SESSION) is None
    assert sign_in(client, unicodedata.normalize("NFD", PASSWORD) + " ").status_code == 303


def test_a_huge_form_is_refused(client):
    assert sign_in(client, "x" * 20_000).status_code == 413


def test_signing_in_returns_to_the_asked_view(client):
    view = "/verify?study=duel&box=0.9:1.1,0.95:1.05&where=V3+%3E+1%26%C3%BC"
    form = client.get(view, headers=PAGE).location
    assert sign_in(client, "wrong", form).status_code == 401
    assert sign_in(client, address=form).location == view
    assert client.get(form).location == view


def test_a_refused_download_returns_to_the_page_that_offered_it(client):
    headers = PAGE | {"Referer": "http://localhost/verify?study=duel"}
    form = client.get("/verify/properties.toml?study=duel", headers=headers).location
    assert parse_qs(urlsplit(form).query) == {"next": ["/verify?study=duel"]}


def test_signing_in_never_leads_to_another_site(client):
    sign_in(client)
    for view in ("https://a.example", "//a.example", "/\\a.example", "/\t/a.example", "a.example"):
        assert client.get("/login", query_string={"next": view}).location == "/"


def test_a_session_outlasts_a_restart_but_not_a_new_password(client, workspace):
    sign_in(client)
    session = client.get_cookie(SESSION).value
    assert status_with(started(workspace), session) == 200
    assert status_with(started(workspace, "another"), session) == 401


def test_signing_out_ends_a_copied_cookie_too_and_nobody_elses(server, client):
    sign_in(client)
    sign_in(colleague := remote(server))
    session = client.get_cookie(SESSION).value
    assert client.post("/logout").location == "/login"
    assert client.get_cookie(SESSION) is None
    assert status_with(server, session) == 401
    assert colleague.get("/").status_code == 200


@pytest.mark.parametrize(
    ("headers", "secure"),
    [
        ({"Origin": "http://localhost"}, False),
        ({"Origin": "https://localhost"}, True),
        ({"X-Forwarded-Proto": "https"}, True),
    ],
)
def test_cookies_are_kept_from_scripts_other_sites_and_plain_http(client, headers, secure):
    sign_in(client, headers=headers)
    for cookie in map(client.get_cookie, (SESSION, "voltleaf_visitor")):
        assert (cookie.http_only, cookie.same_site, cookie.secure) == (True, "Lax", secure)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://a.example"},
        {"Origin": "https://a.example", "X-Forwarded-Host": "a.example"},
        {"Origin": "http://localhost", "X-Forwarded-Proto": "https"},
        {"Origin": "http://localhost:3000"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_page_cannot_use_a_session(client, headers):
    sign_in(client)
    for path in ("/login", "/logout", "/library/answer"):
        assert client.post(path, json={}, headers=headers).status_code == 403


def guesses(client, forwarded):
    return [sign_in(client, "wrong", headers={"X-Forwarded-For": each}) for each in forwarded]


def test_guesses_are_slowed_whatever_address_they_claim(client):
    *heard, held = guesses(client, [f"198.51.100.{n}" for n in range(6)])
    assert [each.status_code for each in (*heard, held)] == [401] * 5 + [429]
    assert f"Try again in {held.headers['Retry-After']} s" in held.text


def test_a_stated_proxy_is_believed_but_not_what_its_client_added(workspace):
    client = remote(started(workspace, proxies="1"))
    assert guesses(client, [f"198.51.100.{n}, 203.0.113.1" for n in range(6)])[5].status_code == 429
    headers = {
        "X-Forwarded-For": "203.0.113.2",
        "X-Forwarded-Host": "grid.example",
        "Origin": "https://grid.example",
    }
    assert sign_in(client, headers=headers).status_code == 303


def test_a_damaged_ledger_lets_nobody_in_and_says_why(tmp_path):
    sign_in(client := remote(started(tmp_path)))
    (tmp_path / "access" / "access.sqlite").write_bytes(b"damaged" * 1000)
    for response in (client.get("/"), sign_in(client)):
        assert response.status_code == 503
        assert "delete its folder access" in response.text
