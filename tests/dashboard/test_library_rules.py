import json

import pytest

from core.errors import InputError
from core.learn.arl.run import CANDIDATES
from core.tree.storage import tree_to_json
from core.workspace.rules import Repository
from dashboard.catalog import Catalog
from dashboard.pages.lab.work import candidate_file
from dashboard.pages.library import candidates, proposing
from dashboard.pages.library.forms import Form


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """On a busy machine, even a small tree would go to a job."""
    monkeypatch.setattr(candidates, "QUICK_SECONDS", 60)


def test_later_candidates_are_held_to_the_earlier_properties_once_each(tmp_path):
    catalog = Catalog(workspace=tmp_path)
    study, store = catalog.study("duel"), Repository(catalog.workspace)
    name = f"{study.title}: defender"
    typed = {"name": name, "bounds0": "0.9 to 1.1", "bounds1": "0.9:1.1"}
    for more in ({"require": "act_0 <= 0.1"}, {}):
        proposing.extract(catalog, "duel:defender", Form(typed | more))
    offered = {"candidates": [{"update": 7, "results": [{"property": "act_0 <= 2"}]}]}
    extras = {
        CANDIDATES: json.dumps(offered).encode(),
        candidate_file(7): tree_to_json(store.tree(name, 1)),
    }
    proposing.offer(catalog, catalog.workspace.add_study(study, extras).id, "7")
    first, second, third = (
        sorted(result["sentence"] for result in each["review"]["results"])
        for each in store.versions(name)
    )
    assert len(first) > 1
    assert second == first
    assert len(third) == len(first) + 1
    assert store.version(name, 3)["review"]["verdict"] == "violated"


def test_a_large_tree_goes_to_a_job_whose_candidate_follows_a_renamed_set(tmp_path, monkeypatch):
    catalog, started = Catalog(workspace=tmp_path), []
    store = Repository(catalog.workspace)
    typed = {"name": "Old", "bounds0": "0.9:1.1", "bounds1": "0.9:1.1", "source": "typed"}
    for name in ("Old", "Other"):
        proposing.extract(catalog, "duel:defender", Form(typed | {"name": name}))
    store.approve("Old", 1, "Fine")
    monkeypatch.setattr(candidates, "QUICK_RULES", 5)
    monkeypatch.setattr(
        candidates.Jobs, "start", lambda _, *order, keep: started.append((*order, keep)) or "id"
    )
    with pytest.raises(InputError, match="V9"):
        proposing.extract(catalog, "duel:defender", Form(typed | {"require": "V9 > 0"}))
    moved = proposing.extract(catalog, "duel:defender", Form(typed | {"within": "0.3"}))
    assert moved.place == {"extract": "duel:defender", "job": "id"}

    before = store.versions("Old")
    with pytest.raises(InputError, match="There is a set of rules named 'Other'"):
        store.rename("Old", " Other")
    store.rename("Old", "New")
    ((work, order, keep),) = started
    assert keep(work(lambda _: None, order)).place["version"] == "2"
    *earlier, new = store.versions("New")
    assert earlier == before and store.basis("New").number == 1
    assert new["kind"] == "approximate"
    assert 0 < new["review"]["difference"]["max_difference"] <= 0.3
