import io
from dataclasses import replace

import pytest

from core.errors import InputError
from core.study.linking import link
from core.study.model import Study
from core.workspace.staging import Batch
from dashboard.catalog import Catalog
from dashboard.exchange import as_json
from dashboard.pages.library.exchange import Question, answer
from dashboard.pages.library.forms import Form
from dashboard.pages.library.questions import stated_options
from dashboard.panels.replay import verdict
from tests.logs import named, plain_log
from tests.nets import random_actor

ACTOR = random_actor([2, 8, 1], output="tanh")
LOG = plain_log()
LOG = replace(LOG, voltages=LOG.voltages[["V4", "V5"]])
TOKEN = "c" * 32


@pytest.fixture
def catalog(tmp_path):
    return Catalog(workspace=tmp_path / "space")


def shown(catalog, query="", do="", value="", **form):
    return as_json(answer(catalog, Question(query, do, value, form=form))).decode()


def test_catalog_serves_stored_studies_and_lone_actors_until_they_change(catalog):
    study = catalog.workspace.add_study(Study("Feeder", {"defender": ACTOR}, LOG)).id
    lone = catalog.workspace.add_actor(ACTOR, "Lone").id
    catalog.workspace.add_log(LOG, "Nothing to explain")
    assert list(catalog.titles().items())[-2:] == [(study, "Feeder"), (lone, "Lone")]
    assert catalog.study(study) is catalog.study(study)
    catalog.workspace.rename(study, "Renamed")
    assert catalog.study(study).title == "Renamed"
    catalog.workspace.delete(lone)
    with pytest.raises(InputError, match="no study"):
        catalog.study(lone)


@pytest.mark.parametrize(("index", "cause"), [("{", "damaged"), ('{"format": 99}', "Update")])
def test_unusable_workspace_gives_a_message_and_spares_bundled_studies(tmp_path, index, cause):
    (tmp_path / "workspace.json").write_text(index)
    catalog = Catalog(workspace=tmp_path)
    assert catalog.study(catalog.first()).title == catalog.titles()["duel"]
    assert cause in shown(catalog)
    assert (tmp_path / "workspace.json").read_text() == index


def test_log_is_asked_about_until_it_is_understood(catalog):
    batch = Batch(catalog.workspace.folder, TOKEN)
    data = b"time;Bus 4 [kV]\n01/02/2024 00:00;19,6\n01/02/2024 00:15;20,2\n"
    batch.receive("May.csv", len(data), io.BytesIO(data))
    query, id = f"batch={TOKEN}", batch.uploads()[0].id
    form = {f"{id}-dates": "day-first", f"{id}-nominal_kv": "110"}
    assert "Nothing was kept" in shown(catalog, query, "keep")
    assert "does not fit" in shown(catalog, query, **form)
    assert "Kept May" in shown(catalog, query, "keep", **form | {f"{id}-nominal_kv": "20,0"})
    log = catalog.workspace.log(catalog.workspace.items()[0].id)
    assert log.voltages["V4"].tolist() == pytest.approx([0.98, 1.01])
    assert log.steps["time"][0].month == 2
    assert batch.uploads() == ()


def test_options_are_read_as_people_type_them():
    actor = {"activation": "leaky_relu", "slope": "0,2", "action_range": "−1,5 to 2; ±1"}
    assert stated_options(Form(actor), "actor") == {
        "activation": "leaky_relu:0.2",
        "action_range": [(-1.5, 2), (-1, 1)],
    }
    levels = stated_options(Form({"nominal_kv": "V0 = 110; V4=0,4"}), "log")
    assert levels == {"nominal_kv": {"V0": 110, "V4": 0.4}}
    for wrong in ({"activation": "leaky_relu"}, {"action_range": "1.5"}):
        with pytest.raises(InputError):
            stated_options(Form(wrong), "actor")


def test_saving_other_changes_does_not_confirm_a_proposed_match(catalog):
    id = catalog.workspace.add_study(Study("Feeder", {"defender": ACTOR}, LOG)).id
    form = {"agent0-in0": "V4", "agent0-in1": "V5", "bus0": "Hospital"}
    shown(catalog, f"item={id}", "save", **form)
    assert catalog.study(id).bus_labels == {"V4": "Hospital"}
    panel = str(verdict(catalog.study(id), "defender", id))
    assert "Confirm or correct" in panel
    assert "computed, not measured" in panel
    assert "every input" in shown(catalog, f"item={id}", "save", **form | {"agent0-in1": ""})
    shown(catalog, f"item={id}", "save", **form | {"agent0-confirmed": "yes"})
    assert link(catalog.study(id), "defender").confirmed


def test_view_saved_during_the_confirmation_stops_the_deletion(catalog):
    id = catalog.workspace.add_actor(ACTOR, "Lone").id
    assert "Nothing else" in shown(catalog, f"delete={id}")
    view = catalog.workspace.save_view(id, "Meanwhile", {"query": ""})
    assert "would also delete" in shown(catalog, f"delete={id}", "delete")
    assert "Deleted Lone" in shown(catalog, f"delete={id}", "delete", view.id)
    assert catalog.workspace.items() == []


def test_files_of_the_command_line_can_be_kept(tmp_path):
    catalog = Catalog(Study("Named", {"defender": named(ACTOR, "V4", "V5")}, LOG), tmp_path)
    assert "keep_opened" in shown(catalog, "item=opened")
    shown(catalog, "item=opened", "keep_opened")
    assert [each.name for each in catalog.workspace.items("study")] == ["Named"]
    assert "Delete" not in shown(catalog, "item=duel")
