"""The two policies and their discriminator, in the place of the curriculum's defender."""

from collections.abc import Callable

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.grid.model import Grid
from core.grid.players import Player, observe
from core.learn.agent import MEMORY_STEPS, Agent
from core.learn.arl.discriminator import Discriminator, Proposal, WorldModel, excursion, pt1
from core.learn.arl.records import Settings, Step
from core.learn.curriculum import RUNS, Curriculum
from core.tree.model import Tree


class RulesPolicy:
    """A tree. Each of its rules expects what the world model has lately given for it."""

    def __init__(self, grid: Grid, tree: Tree, memory: int) -> None:
        self.tree, self._player, self._memory = tree, Player(grid, "defender", tree), memory
        self._expected = np.full(tree.leaf_count, np.nan)
        self._uses = np.zeros(tree.leaf_count, int)
        self._leaves = np.zeros(0, int)

    def propose(self, voltages: Floats, own: Floats) -> Proposal:
        seen, actions, wanted = self._player.act(voltages, own)
        answered = ~np.isnan(actions).any(axis=1)
        self._leaves = np.zeros(len(seen), int)
        if answered.any():
            self._leaves[answered] = self.tree.leaf_of(seen[answered])
        return Proposal(wanted, self._expected[self._leaves])

    def hear(self, modelled: Floats) -> None:
        for leaf, reward in zip(self._leaves.tolist(), modelled.tolist(), strict=True):
            if np.isfinite(reward):
                t = min(self._uses[leaf], self._memory)
                self._expected[leaf] = pt1(self._expected[leaf], reward, t)
                self._uses[leaf] += 1


class ArlAgent(Agent):
    """The learner remembers its own proposal even where the rules acted, or it would never learn
    what is wrong with it. The outcome is then the grid's, plus the difference in the world model.
    """

    def __init__(
        self, curriculum: Curriculum, settings: Settings, on_step: Callable[[Step], None]
    ) -> None:
        self._game, grid = curriculum.game, curriculum.game.grid
        super().__init__(grid, "defender", RUNS, curriculum.rng)
        self._band, self._on_step = settings.band, on_step
        self._world = WorldModel(grid, settings.load_error)
        self._judge = Discriminator(self._side.reward, settings)
        self.rules: RulesPolicy | None = None
        self._acted = ""
        self._shifts, self._reward_shift = np.zeros_like(self._states), np.zeros(RUNS)
        self._tried = np.zeros_like(self._actions[0])

    def explore(self, voltages: Floats, own: Floats, everyone: Floats, noise: float) -> Floats:
        tried = self.commit(super().explore(voltages, own, everyone, noise), own)
        self._tried = self._actions[self._steps % MEMORY_STEPS].copy()
        adaptive = Proposal(tried, self.expected_reward())
        rules = Proposal(np.full_like(own, np.nan), np.full(len(own), np.nan))
        if self.rules:
            rules = self.rules.propose(voltages, own)
            # The model must score what the device would be asked, so its step limit applies.
            rules = rules._replace(setpoints=self.commit(rules.setpoints, own))
        both = np.array([adaptive.setpoints, rules.setpoints])
        foreseen = self._world.predict(self._game.rows, voltages, own, both)
        by_rules, modelled = self._judge.choose(adaptive, rules, foreseen)
        if self.rules:
            self.rules.hear(modelled[1])
        delivered = self._world.delivered(self._game.rows, own, both)
        self._imagine(by_rules, foreseen.voltages, delivered)
        self._reward_shift = np.where(by_rules, modelled[0] - modelled[1], 0.0)
        wanted = np.where(by_rules[:, None], rules.setpoints, adaptive.setpoints)
        nobody = np.isnan(wanted).any(axis=1)
        self._acted = "".join(np.where(nobody, "-", np.where(by_rules, "R", "A")))
        return wanted

    def receive(self, rewards: Floats) -> None:
        sensors = self._game.voltages[:, self._game.grid.sensors["defender"]]
        adaptive, rules = (None if np.isnan(each) else each for each in self._judge.trust.tolist())
        outside = int(np.count_nonzero(excursion(sensors, self._band)))
        earned = float(np.nanmean(rewards)) if np.isfinite(rewards).any() else None
        share = self._acted.count("A") / RUNS
        self._on_step(Step(self._steps, adaptive, rules, self._acted, share, outside, earned))
        self._actions[self._steps % MEMORY_STEPS] = self._tried
        super().receive(rewards + self._reward_shift)

    def _imagine(self, overruled: Bools, voltages: Floats, setpoints: Floats) -> None:
        """Note how the next state would differ, had the adaptive policy acted."""
        own, everyone = setpoints[0] - setpoints[1], np.zeros_like(self._game.setpoints)
        everyone[:, self._game.grid.actuators["defender"]] = own
        seen = observe(self._side, voltages[0] - voltages[1], own)
        shift = np.concatenate([seen, everyone], axis=1) / self._spread
        self._shifts[self._steps % MEMORY_STEPS] = np.where(overruled[:, None], shift, 0.0)

    def _next(self, now: tuple[Ints, Ints], after: tuple[Ints, Ints]) -> Floats:
        return self._states[after] + self._shifts[now]
