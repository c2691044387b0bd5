import json

from core.learn.arl.run import CANDIDATES
from core.tree.storage import tree_to_json
from core.workspace.rules import Repository
from dashboard.catalog import Catalog
from dashboard.pages.lab.work import candidate_file
from dashboard.pages.library import proposing
from dashboard.pages.library.forms import Form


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
