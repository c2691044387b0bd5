"""The manual's links lead somewhere, and its examples do what it says.

A page's examples run in order, in a folder with the files that they name. A command must end with
status 0, unless its line ends in a comment such as `# exits 1`.
"""

import re
import shlex
import shutil
import tomllib
from importlib import invalidate_caches
from pathlib import Path

import pytest
import typer

import core
from core.grid.scenario import bundled_scenarios, load_scenario, save_scenario
from core.report.checklist import Checklist
from core.workspace import Workspace
from core.workspace.rules import Repository
from dashboard import cli
from dashboard.catalog import Catalog
from dashboard.checklists import save_checklist
from dashboard.locations import STUDIES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BOX = [(0.9, 1.1), (0.9, 1.1)]
REQUIREMENT = "act_0 <= 1.5"

# These never end, so they are only parsed. tests/dashboard starts them.
ONLY_PARSED = {"serve", "worker"}
# train, arl, evolve and simulate get scenarios that are cut down to this.
SHORT_SCENARIO = {
    "training": {"updates": 10, "checkpoints": 1},
    "test": {"periods": [{"days": 1}]},
}
SMALL_BUDGETS = {
    "train": [],
    "arl": [],
    "simulate": [],
    "evolve": ["--generations", "1", "--population", "2", "--updates", "10"],
    "distill": ["--steps", "40"],
}
SHORT_RUNS = {
    "core.learn.curriculum.WARM_UP_STEPS": 4,
    "core.learn.evolve.TEST_DAYS": 1,
    "core.learn.resumed.CRITIC_FIRST": 4,
    "core.learn.train.COMPARISON_DAYS": 1,
}
COPIES = {
    "actor.onnx": "duel/defender.onnx",
    "defender.onnx": "duel/defender.onnx",
    "approved.onnx": "duel/checkpoints/defender-2700.onnx",
    "retrained.onnx": "duel/defender.onnx",
    "log.csv": "duel/log.csv",
}

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_COMMAND = re.compile(r"^(?:\w+=\S+ +|\S*/)*voltleaf((?: .*)?)$", re.MULTILINE)


def read(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    """Each Python or TOML block, and each command of the other blocks, with its language."""
    for language, text in _BLOCK.findall(read(page)):
        if language in ("python", "toml"):
            yield language, text
        else:
            yield from (("sh", line) for line in _COMMAND.findall(text.replace("\\\n", " ")))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", _BLOCK.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def links(page):
    """The file and the anchor of each link."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", _BLOCK.sub("", read(page)))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    assert [file for file, _ in links(page) if not file.exists()] == []
    assert [(file.name, at) for file, at in links(page) if at and at not in anchors(file)] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) - {file for file, _ in links(PAGES[0])} == set()


def test_every_picture_is_shown():
    shown = {file for page in PAGES for file, _ in links(page)}
    assert set(ROOT.glob("docs/images/*")) - shown == set()


def test_every_public_name_has_an_example():
    code = "".join(text for _, text in examples(ROOT / "docs" / "api.md"))
    assert set(re.findall(r"\bcore\.(\w+)", code)) >= set(core.__all__)


def write_td3_zip(path):
    from gymnasium.spaces import Box

    from tests.actor.test_sb3 import TD3, Feeder, make

    make(TD3, Feeder(actions=Box(-1.5, 1.5, (1,)), sensors=Box(0.8, 1.2, (2,)))).save(path)


def write_state_dict(path):
    import torch
    from torch import nn

    torch.save(nn.Sequential(nn.Linear(1, 4), nn.ReLU(), nn.Linear(4, 1)).state_dict(), path)


def write_properties(path):
    core.save_properties([REQUIREMENT], path)


WRITERS = {
    "td3_defender.zip": write_td3_zip,
    "controller.pth": write_state_dict,
    "list.toml": write_properties,
    "grid-code.toml": write_properties,
}


def provide_for(page):
    """What the reader is taken to have: files, a saved list, and an approved set of rules."""
    text = "".join(text for _, text in examples(page))
    for name, source in COPIES.items():
        shutil.copy(STUDIES / source, name)
    for name, write in WRITERS.items():
        if name in text:
            write(name)
    if " gate " in text:
        # The tour saves the Verify page's usual list, which has a violated property.
        asked = {"template": "never_rises"} if page.stem == "tour" else {"formula": REQUIREMENT}
        saved = {"box": BOX, "conditions": [], "properties": [asked]}
        save_checklist(Catalog(None, None), "duel", "defender", Checklist.from_dict(saved))
    if "Feeder" in text and "propose" not in text:
        rules = Repository(Workspace())
        rules.propose("Feeder", core.build_tree(core.load_actor("actor.onnx"), BOX), [REQUIREMENT])
        rules.approve("Feeder", 1, "First version")
        rules.edit("Feeder", 1, "V4 < 0.98 and V5 < 0.98", "raise 1.5")


@pytest.fixture(scope="module")
def short_scenarios(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenarios")
    for name in bundled_scenarios():
        save_scenario(load_scenario(name).changed(**SHORT_SCENARIO), folder / f"{name}.toml")
    return folder


def run_command(line, short_scenarios):
    name, *arguments = cli.with_command(shlex.split(line, comments=True))
    if name in ONLY_PARSED:
        typer.main.get_command(cli.app).commands[name].make_context(name, arguments)
        return
    with pytest.MonkeyPatch.context() as patch:
        if name in SMALL_BUDGETS:
            patch.setattr("core.grid.scenario.BUNDLED", short_scenarios)
            for constant, value in SHORT_RUNS.items():
                patch.setattr(constant, value)
        if "--seeds" in arguments:
            arguments += ["--seeds", "1-2"]
        status = cli.main([name, *arguments, *SMALL_BUDGETS.get(name, [])])
    stated = re.search(r"# exits (\d)", line)
    assert status == (int(stated[1]) if stated else 0), line


def load_toml(text):
    path = Path("example.toml")
    path.write_text(text, encoding="utf-8")
    assert (core.load_properties if "property" in tomllib.loads(text) else load_scenario)(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_examples_run(page, short_scenarios, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    provide_for(page)
    names = {}
    for language, text in examples(page):
        if language == "python":
            invalidate_caches()  # an earlier example may have written a module
            exec(compile(text, f"<{page.name}>", "exec"), names)
        elif language == "toml":
            load_toml(text)
        else:
            run_command(text, short_scenarios)
