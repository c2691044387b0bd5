"""Reads a summary as an operator would, and holds each claim against the network on samples."""

import re

import numpy as np
import pytest

NUMBER = r"\+?(-?[\d.]*\d(?:e[-+]?\d+)?)"
UNIT = r"(?: Mvar| p\.u\.)?"
VERB = (
    r"injects|absorbs|raises Q|lowers Q|gives a \w+ output|is zero|picks action \d|at \S+(?: Mvar)?"
)
SLACK = 1e-8


class Audit:
    def __init__(self, actor, tree, output=0, samples=12_000):
        self.actor, self.output, box = actor, output, tree.domain.box
        rng = np.random.default_rng(0)
        self.voltages = np.array([each.kind != "other" for each in actor.signature.inputs])
        even = rng.uniform(box[:, 0], box[:, 1], (samples, len(box)))
        margin = 0.2 * np.ptp(box, axis=1)
        faces = rng.uniform(box[:, 0] - margin, box[:, 1] + margin, even.shape).clip(*box.T)
        equal = np.where(self.voltages, even[:, :1], even)
        self.even, faces, self.equal = (x[tree.leaf_of(x) != -1] for x in (even, faces, equal))
        self.points = np.vstack([self.even, faces, self.equal])
        self.orientation = -1 if actor.signature.meaning.sign == "absorbs" else 1

    def act(self, points):
        return self.actor.predict(points)[:, self.output]

    def direction(self, name):
        if "mean" in name or "together" in name:
            return self.voltages / self.voltages.sum()
        return np.eye(len(self.voltages))[self.actor.signature.names.index(name.split()[0])]

    def check(self, summary):
        """Fails on a false claim, and on a sentence that it does not understand."""
        checks = (self.thresholds, self.ranges, self.bands, self.shares, self.trend, self.others)
        self.axis = None
        for sentence in re.split(r"(?<=\.) (?=[A-Z])", summary.replace("−", "-")):
            sentence = self.as_output(sentence) if self.orientation < 0 else sentence
            assert sum(check(sentence) for check in checks), f"not checked: {sentence}"

    @staticmethod
    def as_output(sentence):
        """For an actor that counts absorption: amounts on the grid, restated as its own output."""
        if sentence.startswith("Saturated"):
            sentence = re.sub("it (?:injects|raises Q by) ", "at -", sentence)
            return re.sub("it (?:absorbs|lowers Q by) ", "at +", sentence)
        ends = rf"(?<!\w)Δ?Q {NUMBER} to {NUMBER}"
        return re.sub(ends, lambda found: f"{-float(found[2])} to {-float(found[1])}", sentence)

    def does(self, verb, actions, sentence):
        if verb.startswith("at "):
            near = re.search(rf"within {NUMBER}", sentence)
            reach = (float(near[1]) if near else 0) + SLACK
            return np.abs(actions - float(verb.split()[1])) <= reach
        if verb.startswith("picks"):
            return actions == int(verb[-1])
        if verb == "is zero":
            return np.abs(actions) <= SLACK
        if verb.startswith("gives"):
            return actions > 0 if "positive" in verb else actions < 0
        return actions * self.orientation * (1 if verb in ("injects", "raises Q") else -1) > 0

    def thresholds(self, sentence):
        points = self.equal if sentence.startswith("With") else self.points
        on_diagonal = points is self.equal
        actions, name, verb = self.act(points), "mean" if on_diagonal else self.axis, None
        pattern = rf"(?:({VERB}) |and )(?:wherever (.+?) is )?(below|above) {NUMBER}"
        claims = re.findall(pattern, sentence)
        assert len(claims) == len(re.findall("below|above", sentence)), sentence
        for own_verb, own_name, side, value in claims:
            name, verb, self.axis = own_name or name, own_verb or verb, own_name or self.axis
            beyond = (points @ self.direction(name) - float(value)) * (-1 if side == "below" else 1)
            assert self.does(verb, actions[beyond > SLACK], sentence).all(), sentence
        return len(claims)

    def ranges(self, sentence):
        lead = r"(injects|absorbs|raises Q|lowers Q|outputs|\(|output:|Q\d:)"
        found = re.search(rf"{lead}(?: by| ΔQ)? ?{NUMBER}(?: to {NUMBER})?", sentence)
        if not found:
            return 0
        signs = {"injects": 1, "raises Q": 1, "absorbs": -1, "lowers Q": -1}
        actions = self.act(self.points) * (signs.get(found[1], 0) * self.orientation or 1)
        low, high = float(found[2]), float(found[3] or found[2])
        slack = SLACK if found[3] else 1e-3 * abs(low) + SLACK
        assert low - slack <= actions.min() <= actions.max() <= high + slack, sentence
        return 1

    def bands(self, sentence):
        if found := re.search(rf"where (.+) is between {NUMBER} and {NUMBER}", sentence):
            at = self.points @ self.direction(found[1])
            inside = self.points[(at >= float(found[2])) & (at <= float(found[3]))]
            level = re.search(f"±{NUMBER}", sentence)
            assert (abs(self.act(inside)) <= float(level[1] if level else 0) + SLACK).all(), (
                sentence
            )
        elif found := re.search(rf"(?:zero at|sign between) {NUMBER}(?: and {NUMBER})?", sentence):
            half = 0 if found[2] else 0.5 * 10.0 ** -len(found[1].partition(".")[2])
            at, signs = self.equal[:, 0], np.sign(self.act(self.equal))
            below = set(signs[at < float(found[1]) - half - SLACK])
            above = set(signs[at > float(found[2] or found[1]) + half + SLACK])
            assert (below, above) in (({1}, {-1}), ({-1}, {1})), sentence
        return bool(found)

    def shares(self, sentence):
        pattern = rf"(is zero|action \d|at \S+(?: Mvar)?) on (?:over |an estimated )?{NUMBER} %"
        claims = re.findall(pattern, sentence)
        for verb, share in claims:
            verb = verb.replace("action", "picks action")
            measured = self.does(verb, self.act(self.even), sentence).mean()
            assert measured == pytest.approx(float(share) / 100, abs=0.03), sentence
        return len(claims)

    def trend(self, sentence):
        found = re.search(
            rf"(?:on .*?{NUMBER} % .*)?its \w+ (rises|falls)( or holds)? as (.+)", sentence
        )
        if found:
            step = 1e-7 * (self.direction(found[4]) > 0)
            change = self.act(self.even + step) - self.act(self.even)
            change *= (1 if found[2] == "rises" else -1) * self.orientation
            if found[3]:
                assert change.min() >= -1e-13, sentence
            else:
                assert (change > 1e-14).mean() == pytest.approx(float(found[1]) / 100, abs=0.03)
        return bool(found)

    def others(self, sentence):
        actions, limits = self.act(self.points), self.actor.limits[self.output]
        if sentence == "No dead band.":
            assert (self.act(self.even) != 0).all()
        elif sentence == "It never saturates.":
            assert limits[0] < actions.min() <= actions.max() < limits[1]
        elif sentence.startswith("It never picks"):
            assert not set(map(int, re.findall(r"action (\d)", sentence))) & set(actions)
        elif found := re.search(r"picks action (\d) everywhere", sentence):
            assert (actions == int(found[1])).all()
        else:
            return bool(re.search("depends|in places|not built yet|^Narrow", sentence))
        return 1
