"""The Library, from a dropped file to the Explain page."""

import numpy as np
import pytest
from playwright.sync_api import expect
from safetensors.numpy import save_file

from core.actor.writer import save_actor
from core.workspace import Workspace
from tests.logs import plain_log
from tests.nets import random_actor


class Library:
    def __init__(self, page, site):
        self.page, self.site, self.main = page, site, page.locator("#library main")
        self.open()

    def open(self):
        self.page.goto(f"{self.site}/library")
        self.settle()

    def settle(self):
        self.page.wait_for_selector("#library[data-busy=false]")

    def choose(self, *files):
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name="Choose files").click()
        chooser.value.set_files(files)
        expect(self.main.locator("h2", has_text=files[-1].name)).to_be_visible()
        self.settle()

    def select(self, label, option):
        self.page.get_by_role("combobox", name=label).select_option(label=option)
        self.settle()

    def type(self, label, text):
        field = self.page.get_by_role("textbox", name=label).first
        field.fill(text)
        field.press("Tab")
        self.settle()

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()

    def says(self, text):
        expect(self.main).to_contain_text(text)


@pytest.fixture
def library(page, serve, tmp_path):
    return Library(page, serve(workspace=tmp_path / "space"))


def state_a_subtracted_step(library):
    library.says("will not guess")
    expect(library.page.get_by_role("combobox", name="Activation")).to_have_value("")
    library.select("Activation", "ReLU")
    library.select("After the last layer", "Nothing: the plain output")
    library.type("Step limit", "0,3")
    library.select("A positive action", "Injects, or is added to Q")
    library.says("check the sign")
    library.select("A positive action", "Absorbs, or is subtracted from Q")
    library.type("Unit of the action", "Mvar")
    library.press("All inputs are voltages")
    library.says("At 1.05 p.u.lowers Q by 0.3 Mvar")


def test_weights_are_asked_about_explained_and_deleted_with_their_view(library, page, tmp_path):
    weights = {"0.weight": [[1.0]], "0.bias": [0.0], "2.weight": [[10.0]], "2.bias": [-9.8]}
    save_file({key: np.array(each) for key, each in weights.items()}, tmp_path / "droop.bin")
    library.choose(tmp_path / "droop.bin")
    state_a_subtracted_step(library)
    page.reload()
    library.says("At 1.00 p.u.lowers Q by 0.2 Mvar")
    library.press("Keep in the Library")
    library.says("Kept droop")
    library.type("Name", "<b>Droop</b>")
    library.press("Open in Explain")
    expect(page.locator("#sentence")).to_contain_text("lowers Q above 0.980 p.u.")

    page.get_by_text("Saved views").click()
    page.get_by_placeholder("Name this view").fill("Wide")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Wide")).to_have_attribute("href", f"/?{query(page)}")

    library.open()
    library.press("<b>Droop</b>", "link")
    library.press("Delete…", "link")
    library.says("Wide (view)")
    expect(library.main.locator("h1")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Delete…").first).to_be_focused()
    page.keyboard.press("Enter")
    library.says("Wide (view)")
    library.press("Delete")
    library.says("Your Library is empty")
    assert not [path for path in tmp_path.glob("space/*/**/*") if path.is_file()]


def query(page):
    return page.url.partition("?")[2]


def test_dropped_log_is_paired_and_its_match_corrected(library, page, tmp_path):
    actor, voltages = random_actor([2, 8, 1], output="tanh"), plain_log().voltages[["V4", "V5"]]
    table = voltages.assign(Q=actor.predict(voltages[["V5", "V4"]])[:, 0]).to_csv(index=False)
    save_actor(actor, tmp_path / "defender.onnx")
    library.choose(tmp_path / "defender.onnx")
    library.press("Keep in the Library")
    library.says("Kept defender")

    page.goto(f"{library.site}/nowhere")
    page.get_by_text("There is no such page").wait_for()
    files = page.evaluate_handle("new DataTransfer()")
    for name, text in (("May.csv", table), ("notes.doc", "Dear all")):
        files.evaluate(
            "(files, [text, name]) => files.items.add(new File([text], name))", [text, name]
        )
    page.dispatch_event("header", "drop", {"dataTransfer": files})
    library.says("The log covers 60 steps")
    refused = library.main.locator(".panel", has_text="notes.doc")
    expect(refused).to_contain_text("not an actor file")
    refused.get_by_role("button", name="Remove").click()
    library.says("Understood 1 file")
    library.press("Keep in the Library")
    library.says("Kept May")

    library.press("Pair into a study", "link")
    library.select("Actor 1", "defender")
    library.select("Log", "May")
    library.press("Pair")
    library.says("only a proposal")
    library.select("Column of act_0", "Q")
    library.says("but agrees if V4 and V5 are swapped")
    library.select("Column of obs_0", "V5")
    library.select("Column of obs_1", "V4")
    library.says("Replay: agrees")
    library.press("Open in Explain")
    expect(page.locator("#replay")).to_contain_text("Replay: agrees")
    space = Workspace(tmp_path / "space")
    assert space.study(space.items("study")[0].id).matches == {"defender": ("V5", "V4")}


def test_published_controller_is_explained_the_right_way_round(specimens, library, page):
    library.choose(specimens / "public" / "voltage_control" / "ieee13_1ph_ddpg_a0.pth")
    state_a_subtracted_step(library)
    library.press("Keep in the Library")
    library.press("Open in Explain")
    expect(page.locator("#sentence")).to_contain_text("lowers Q above 0.980 p.u.")
    expect(page.locator("#sentence")).to_contain_text("No dead band")
