"""A scenario with the ARL agent as its defender, from the first step to the study."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from core.errors import InputError
from core.grid.model import Grid
from core.grid.scenario import Scenario, load_scenario
from core.grid.simulate import Progress
from core.learn.arl.extraction import check_settings, default_properties, extracted, first_rules
from core.learn.arl.records import Candidate, Settings, Step
from core.learn.history import Checkpoint
from core.learn.train import ARL_FILES, conduct, train
from core.study.approval import distinct, review
from core.study.model import Study
from core.tree.model import Tree
from core.tree.storage import tree_to_json

if TYPE_CHECKING:
    from core.learn.curriculum import Curriculum

STEPS, CANDIDATES, RULES = ARL_FILES
_TOO_LARGE = "The tree is too large to check. Give the learner fewer neurons."
_UNLISTED = " The first rules have overrides whose texts were not kept, so no candidate has those."


class Run:
    """The record of one run. `rules` are those in force, and `study` is set at the end."""

    def __init__(
        self,
        settings: Settings | None = None,
        on_step: Callable[[Step], None] | None = None,
        on_candidate: Callable[[Candidate], None] | None = None,
    ) -> None:
        self.settings = settings or Settings()
        self._on_step, self._on_candidate = on_step, on_candidate
        self.steps: list[Step] = []
        self.candidates: list[Candidate] = []
        self.history: list[Checkpoint] = []
        self.rules: Tree | None = None
        self.study: Study | None = None

    def arrange(self, curriculum: "Curriculum") -> None:
        from core.learn.arl.agent import ArlAgent  # loads torch

        self._grid = curriculum.game.grid
        self._properties = self.settings.properties or default_properties(
            self._grid, self.settings.band
        )
        self._agent = ArlAgent(curriculum, self.settings, self._stepped)
        curriculum.agents["defender"] = self._agent
        if rules := first_rules(self._grid, self.settings):
            self._adopt(rules)

    def retrained(self, checkpoint: Checkpoint) -> None:
        tree = extracted(checkpoint.actors["defender"], self.settings)
        found = {"verdict": "unknown", "results": [], "difference": None, "notes": [_TOO_LARGE]}
        found = review(tree, self.rules, self._properties) if tree.complete else found
        candidate = Candidate(checkpoint.update, len(self.steps), tree, found)
        self.history.append(checkpoint)
        self.candidates.append(candidate)
        if candidate.approved:
            self._adopt(tree)
        if self._on_candidate:
            self._on_candidate(candidate)

    def _adopt(self, tree: Tree) -> None:
        from core.learn.arl.agent import RulesPolicy

        self.rules, self._agent.rules = tree, RulesPolicy(self._grid, tree, self.settings.memory)

    def _stepped(self, step: Step) -> None:
        self.steps.append(step)
        if self._on_step:
            self._on_step(step)

    def offer(self) -> Candidate | None:
        """The last candidate that passed, reviewed for the set that the run was `behind`."""
        basis, passed = self.settings.behind, [each for each in self.candidates if each.approved]
        if not (basis and passed):
            return None
        properties = distinct([*self._properties, *basis.properties])
        return replace(passed[-1], review=basis.review(passed[-1].tree, properties))

    def summary(self) -> dict[str, Any]:
        """For JSON. `steps` counts those of every parallel run."""
        acted = "".join(step.acted for step in self.steps)
        outside, (low, high) = sum(step.outside for step in self.steps), self.settings.band
        approved, last = sum(each.approved for each in self.candidates), self.steps[-1]
        sentence = (
            f"While the defender learned, its rules acted in {acted.count('R'):,} of "
            f"{len(acted):,} steps, and {outside:,} ended outside {low:g} to {high:g} p.u. "
            f"Candidates approved: {approved} of {len(self.candidates)}."
        )
        results = self.candidates[-1].review["results"] if self.candidates else []
        if broken := [each["sentence"] for each in results if each["verdict"] == "violated"]:
            sentence += f" The last one breaks this: {broken[0]}"
        if (first := self.settings.first_tree) and first.has_unlisted_overrides:
            sentence += _UNLISTED
        return {
            "sentence": sentence,
            "steps": len(acted),
            "by_adaptive": acted.count("A"),
            "by_rules": acted.count("R"),
            "outside": outside,
            "band": [low, high],
            "load_error": self.settings.load_error,
            "trust": {"adaptive": last.adaptive_trust, "rules": last.rules_trust},
            "candidates": [each.to_dict() for each in self.candidates],
        }

    def files(self) -> dict[str, bytes]:
        """By their name in the study's folder, or as a stored study's extras."""
        return {
            STEPS: pd.DataFrame(self.steps).to_csv(index=False, lineterminator="\n").encode(),
            CANDIDATES: json.dumps(self.summary(), indent=1).encode(),
        } | ({RULES: tree_to_json(self.rules)} if self.rules else {})


def _with_learner(
    scenario: Scenario | str | Path, seed: int | None, settings: Settings
) -> Scenario:
    """Whatever controller the scenario gives its defender, here it learns."""
    plan = load_scenario(scenario)
    defender: dict[str, Any] = {"controller": "learner", "file": None}
    plan = plan.changed(defender=defender, seed=plan.seed if seed is None else seed)
    check_settings(plan, settings)
    return plan


def run_arl(
    scenario: Scenario | str | Path,
    seed: int | None = None,
    settings: Settings | None = None,
    progress: Progress | None = None,
    on_step: Callable[[Step], None] | None = None,
    on_candidate: Callable[[Candidate], None] | None = None,
) -> Run:
    """Train and test, and write nothing. An exception in any callback cancels the run."""
    run = Run(settings, on_step, on_candidate)
    grid = Grid(_with_learner(scenario, seed, run.settings))
    study, *_ = conduct(grid, progress, run.retrained, run.arrange)
    run.study = replace(study, story=f"{study.story} {run.summary()['sentence']}")
    return run


def train_arl(
    scenario: Scenario | str | Path,
    seed: int | None,
    out: Path,
    run: Run,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """As `train`, with the files of `run` beside the study and its summary under "arl"."""
    paths = [Path(out, name) for name in ARL_FILES]
    if any(map(Path.exists, paths)) and not (paths[0].exists() and paths[1].exists()):
        raise InputError(f"Training would overwrite a file arl* in {out}. Choose another folder.")
    plan = _with_learner(scenario, seed, run.settings)
    summary = train(plan, None, out, progress, run.retrained, run.arrange)
    try:
        for name, data in run.files().items():
            Path(out, name).write_bytes(data)
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from error
    return summary | {"arl": run.summary()}
