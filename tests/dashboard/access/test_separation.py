"""What one browser sends reaches neither the server's other files nor another browser's work."""

import json
import shutil
from urllib.parse import quote

import pytest

from core.actor.writer import save_actor
from dashboard.jobs.queue import Jobs
from dashboard.locations import STUDIES
from dashboard.server import create_server
from dashboard.visitor import COOKIE, visitor
from tests.nets import random_actor

BATCH = "b" * 32


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def server(root):
    return create_server(workspace=root / "workspace")


def browser(server):
    client = server.test_client()
    client.get("/")
    return client


def ask(client, page, query, *edits):
    question = {"query": query, "edits": edits, "stamps": {}}
    return client.post(f"/{page}/answer", json=question)


def test_each_browser_keeps_a_name_of_its_own(server):
    names = [browser(server).get_cookie(COOKIE).value for _ in range(2)]
    assert names[0] != names[1]
    for sent in (names[0], "../chosen"):
        with server.test_request_context(headers={"Cookie": f"{COOKIE}={sent}"}):
            assert visitor() == visitor()
            assert (visitor() == sent) == (sent in names)
    assert visitor() == ""


def test_one_users_selection_does_not_show_on_anothers_page(server):
    ann, ben = browser(server), browser(server)
    before = ask(ben, "explain", "").json["query"]
    moved = ask(ann, "explain", "point=1,1", {"do": "bounds", "index": 0, "value": [0.97, 1.03]})
    assert "0.97:1.03" in moved.json["query"]
    assert ask(ben, "explain", "").json["query"] == before


def test_a_shared_link_does_not_cancel_its_senders_job(server, monkeypatch):
    monkeypatch.setattr(Jobs, "_launch", lambda *_: None)
    ann, ben = browser(server), browser(server)
    job = ann.post("/explain/build", json="study=duel").json["job"]
    link = f"study=duel&longer={job}-of-another-question"
    ask(ben, "verify", link)
    assert not Jobs().status(job).ended
    ask(ann, "verify", link)
    assert Jobs().status(job).state == "cancelled"


def answers_naming(client, path):
    """Every place where the browser names something, with a path in its stead."""
    name, actor = quote(path, safe=""), quote(f"{path}/defender.onnx", safe="")
    yield ask(client, "explain", f"study={name}")
    yield ask(client, "explain", f"study=duel&agent={actor}&build={name}")
    yield ask(client, "explain", "", {"do": "study", "value": path}, {"do": "built", "value": path})
    yield client.post("/explain/build", json=f"study={name}")
    yield client.post(f"/verify/reach?study={name}")
    for route in ("/export/tree.json", "/verify/properties.toml"):
        yield client.get(f"{route}?study={name}")
    for route in ("/assets", "/static", "/_dash-component-suites/dash", "/library/rules"):
        yield client.get(f"{route}/{path}/study.json", follow_redirects=True)
    yield client.get(f"/library/upload?batch={name}&name=a.csv")
    for field in ("item", "batch", "delete", "extract", "rules"):
        yield client.post("/library/answer", json={"query": f"{field}={name}"})
    yield client.post("/library/answer", json={"query": f"batch={name}", "do": "discard"})


@pytest.mark.parametrize("prefix", ["", "../" * 12])
def test_a_path_gets_the_same_answer_whether_or_not_a_study_lies_there(server, root, prefix):
    private, client = root / "private", browser(server)
    path = prefix + str(private)

    def gist(response):
        if response.is_json and "parts" in response.json:  # the drawings hold times
            return response.json | {"parts": None}
        return response.status_code, len(response.data)

    shutil.copytree(STUDIES / "duel", private)
    present = [gist(each) for each in answers_naming(client, path)]
    assert (private / "study.json").exists()
    shutil.rmtree(private)
    assert present == [gist(each) for each in answers_naming(client, path)]


def test_an_uploads_name_and_content_stay_inside_its_import(server, root):
    client = browser(server)
    save_actor(random_actor((2, 3, 1)), root / "outside.onnx")
    manifest = json.loads((STUDIES / "duel" / "study.json").read_bytes())
    manifest |= {"agents": [str(root / "outside")], "log": False, "grid": False}
    for name in ("study.json", "../../../escaped.json", str(root / "escaped.json")):
        address = f"/library/upload?batch={BATCH}&name={quote(name)}"
        assert client.put(address, data=json.dumps(manifest)).status_code == 204
    assert all("incoming" in each.parts for each in root.rglob("*escaped*"))
    assert "also needs" in client.post("/library/answer", json={"query": f"batch={BATCH}"}).text


def test_a_shared_link_neither_shows_nor_discards_its_senders_import(server):
    ann, ben, shown = browser(server), browser(server), {"query": f"batch={BATCH}"}
    ann.put(f"/library/upload?batch={BATCH}&name=anns.csv", data=b"V1\n1.0\n")
    assert "anns.csv" not in ben.post("/library/answer", json=shown).text
    ben.post("/library/answer", json=shown | {"do": "discard"})
    assert "anns.csv" in ann.post("/library/answer", json=shown).text
