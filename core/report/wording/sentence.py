"""The sentence on top. Each claim holds on the whole domain, unless it names a part of it."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats
from core.report.wording.axes import (
    Axis,
    Ends,
    candidate_axes,
    equal_voltages,
    influences,
    input_phrase,
    voltage_inputs,
)
from core.report.wording.landscape import Landscape
from core.report.wording.names import amount, output_name, sign_words
from core.report.wording.numbers import listed, number, percent, round_down, round_up, span
from core.report.wording.overview import bounds_only, choices, partial, thresholds
from core.tree.model import Tree
from core.tree.survey import survey

PRACTICALLY_CONSTANT = 0.02
NEARLY_IDLE = 0.01
TANH_SATURATED = 0.005
WORTH_MENTIONING = 0.01


def summary(tree: Tree, output: int = 0, agent: str = "actor") -> str:
    """What the tree does, in a few short sentences. `agent` is what they call the actor."""
    return _summary(tree, output, agent).replace("p.u..", "p.u.")


def _summary(tree: Tree, output: int, agent: str) -> str:
    several = len(tree.signature.outputs) > 1
    subject = f"For {output_name(tree.signature, output)}, the" if several else "The"
    subject += f" {agent}"
    cells = survey(tree).regions
    if not tree.complete:
        return partial(tree, output)
    if not tree.leaf_count:
        return "The conditions exclude the whole domain. Loosen them or widen the bounds."
    if tree.signature.categories:
        return choices(tree, subject)
    if cells is None or not len((landscape := Landscape(tree, output, cells)).points):
        return bounds_only(tree, output, subject)
    return " ".join(filter(None, _Behaviour(landscape, subject).sentences()))


class _Signs(NamedTuple):
    """On `axis`, the action has one sign below `ends.below` and the other above `ends.above`."""

    axis: Axis
    falling: bool
    ends: Ends

    @property
    def undecided(self) -> float:
        """The part of the axis on which no sign is claimed, with a penalty for a missing end."""
        below, above = self.ends
        start = self.axis.low if below is None else below
        stop = self.axis.high if above is None else above
        return (stop - start) / (self.axis.high - self.axis.low) + self.ends.count(None)


class _Behaviour:
    """The claims about one numeric output of a complete tree."""

    def __init__(self, landscape: Landscape, subject: str) -> None:
        self.landscape, self.subject = landscape, subject
        self.tree, self.meaning = landscape.tree, landscape.tree.signature.meaning
        self.exact = survey(self.tree).exact
        ends = landscape.action_range
        self.zero = max(self.tree.tolerance, 1e-14 * max(map(abs, ends)), 1e-300)
        self.low, self.high = (0.0 if abs(end) <= self.zero else end for end in ends)
        self.limits = self.tree.limits[landscape.output]
        self.words = sign_words(self.meaning)
        self.full_range = self._full_range()
        is_tanh = self.tree.squash.kind == "tanh"
        self.closeness = TANH_SATURATED * float(np.ptp(self.limits)) if is_tanh else self.zero

    def _full_range(self) -> float | None:
        """The width of what the actuator can do: the narrowest of the limits that are known."""
        own = self.tree.signature.outputs[self.landscape.output].range
        widths = [
            each[1] - each[0] for each in (own, self.limits, self.allowed) if each is not None
        ]
        return min((width for width in widths if 0 < width < np.inf), default=None)

    @property
    def allowed(self) -> tuple[float, float] | None:
        """What the device will follow of a single action."""
        if self.meaning.mode != "step":
            return self.meaning.device_limit if self.meaning.mode else None
        return (-step, step) if (step := self.meaning.step_limit) else None

    def sentences(self) -> list[str]:
        if steady := self.steady():
            return [steady, self.beyond_device()]
        strengths = influences(self.landscape)
        axes = candidate_axes(self.landscape, strengths)
        if self.low < 0 < self.high:
            signs = min(map(self.signs_on, axes), key=self.preference, default=None)
            axis = signs.axis if signs and signs.ends != (None, None) else next(iter(axes), None)
            lead = [self.direction(signs), self.on_equal_voltages(signs)]
        else:
            axis = next(iter(axes), None)
            lead = [f"{self.subject} {self.does()} in this domain."]
        if axis is None:
            return lead
        rest = [self.dependence(strengths), self.trend(axis), self.dead_band(axis)]
        return [*lead, *rest, self.saturation(axis), self.beyond_device()]

    def does(self) -> str:
        text = amount(self.meaning, self.low, self.high)
        return text if self.words and text.startswith(self.words) else f"outputs {text}"

    def steady(self) -> str:
        """Constant, saturated and practically constant are three different findings."""
        variation = self.high - self.low
        start = f"{self.subject} {self.does()} everywhere in this domain"
        for limit in self.limits:
            if max(abs(self.low - limit), abs(self.high - limit)) <= self.closeness:
                if self.closeness == self.zero:
                    return f"{start}: it is saturated at its limit."
                near = number(self.closeness, self.meaning.unit)
                return f"{start}: it is saturated, within {near} of its limit."
        state = ", not saturated" if np.isfinite(self.limits).any() else ""
        if variation <= self.zero:
            return f"{start}: it is constant{state}."
        if np.abs(self.limits - [self.low, self.high]).min() <= self.closeness:
            state = ", and saturated in part"
        size = self.full_range or min(abs(self.low), abs(self.high))
        if variation < PRACTICALLY_CONSTANT * size:
            measure = f"it varies by under 2 % of its {'range' if self.full_range else 'value'}"
            return f"{start}: practically constant ({measure}){state}."
        return ""

    def signs_on(self, axis: Axis) -> _Signs:
        positive, negative = axis.always(self.zero, True), axis.always(-self.zero, False)
        falling = _Signs(axis, True, Ends(positive.below, negative.above))
        rising = _Signs(axis, False, Ends(negative.below, positive.above))
        return min(falling, rising, key=lambda signs: signs.undecided)

    @staticmethod
    def preference(signs: _Signs) -> float:
        """Operators think in mean voltage, so another axis must decide far more to be chosen."""
        return signs.undecided - (0.25 if signs.axis.is_mean else 0)

    def verbs(self, signs: _Signs) -> tuple[str, str]:
        negative, positive = self.words or ("gives a negative output", "gives a positive output")
        return (positive, negative) if signs.falling else (negative, positive)

    def direction(self, signs: _Signs | None) -> str:
        whole = span(self.low, self.high, self.meaning.unit)
        if signs is None or signs.ends == (None, None):
            if self.words:
                return f"{self.subject} both {' and '.join(self.words)} in this domain ({whole})."
            return f"{self.subject} outputs {whole} in this domain."
        claim = f"{self.subject} {thresholds(signs.axis, self.verbs(signs), signs.ends)}"
        if None in signs.ends:
            return f"{claim}; over the whole domain it outputs {whole}."
        return f"{claim}{self.wrong_way(signs)}."

    def wrong_way(self, signs: _Signs) -> str:
        supports = signs.falling == (self.meaning.sign == "injects")
        is_wrong = self.words and signs.axis.is_voltage and not supports
        return ": the opposite of voltage support" if is_wrong else ""

    def on_equal_voltages(self, whole: _Signs | None) -> str:
        """Neighbouring buses differ little, so this slice is near to what really occurs."""
        axis = equal_voltages(self.landscape)
        if axis is None or None in (signs := self.signs_on(axis)).ends:
            return ""
        count = np.count_nonzero(axis.direction)
        inputs = "voltages" if axis.is_voltage else "inputs"
        start = f"With {'both' if count == 2 else 'all'} {inputs} equal"
        if not axis.is_voltage and count < len(axis.direction):
            start = f"With {axis.name.removeprefix('the mean of ')} equal"
        if whole is None or None in whole.ends or whole.falling != signs.falling:
            claim = thresholds(axis, self.verbs(signs), signs.ends, named=False)
            return f"{start}, it {claim}{self.wrong_way(signs)}."
        if not whole.axis.is_mean or signs.undecided > 0.5 * whole.undecided:
            return ""
        sides = axis.extent(self.zero, False), axis.extent(-self.zero, True)
        first, last = max(side[0] for side in sides), min(side[1] for side in sides)
        if axis.text(first) == axis.text(last):
            return f"{start}, it crosses zero at {axis.text(first)}."
        below, above = round_down(first, axis.decimals), round_up(last, axis.decimals)
        between = f"{axis.text(below, unit=False)} and {axis.text(above)}"
        return f"{start}, it changes sign between {between}."

    def dependence(self, strengths: Floats) -> str:
        """Names the inputs besides voltage that matter, such as the actor's own last setpoint."""
        voltages = voltage_inputs(self.tree)
        order = [int(i) for i in np.argsort(-strengths) if not voltages[i]]
        names = [input_phrase(self.tree, i) for i in order if strengths[i] > 0.02 * strengths.sum()]
        if not names or len(strengths) == 1:
            return ""
        if strengths[order[0]] > 0.5 * strengths.sum():
            return f"It depends mostly on {names[0]}."
        return f"It {'also ' * bool(voltages.any())}depends on {listed(names)}."

    def trend(self, axis: Axis) -> str:
        """From the rules' own slopes, so that it is true across jumps and gaps too."""
        moved = (axis.direction > 0) & (np.ptp(self.tree.domain.box, axis=1) > 0)
        slopes = self.tree.maps[self.landscape.leaves, self.landscape.output, :-1] @ moved
        level = 1e-12 * np.abs(slopes).max()
        rising, falling = (self.landscape.shares[s * slopes > level].sum() for s in (1, -1))
        thing = "output"
        if self.words:
            thing = "step" if self.meaning.mode == "step" else "injection"
            if self.meaning.sign == "absorbs":
                rising, falling = falling, rising
        cause = f"{axis.name} rises"
        if axis.is_mean:
            cause = f"the {'voltages' if axis.is_voltage else 'averaged inputs'} rise together"
        verbs = ["rises", "falls"] if rising < falling else ["falls", "rises"]
        if min(rising, falling) >= WORTH_MENTIONING:
            share = percent(min(rising, falling), self.exact)
            return f"Not monotone: on {share} of the domain its {thing} {verbs[0]} as {cause}."
        if min(rising, falling) == 0 < max(rising, falling) and not self.low < 0 < self.high:
            return f"In every rule its {thing} {verbs[1]} or holds as {cause}."
        return ""

    def band(self, axis: Axis, level: float) -> tuple[float, float] | None:
        """The stretch between the positive and the negative side, with |action| <= level."""
        sides = sorted([axis.extent(level, True), axis.extent(-level, False)])
        start, stop = sides[0][1], sides[1][0]
        return (start, stop) if -np.inf < start < stop < np.inf else None

    def dead_band(self, axis: Axis) -> str:
        def between(band: tuple[float, float] | None) -> str:
            if band is None:
                return ""
            start, stop = round_up(band[0], axis.decimals), round_down(band[1], axis.decimals)
            ends = f"{axis.text(start, unit=False)} and {axis.text(stop)}"
            return f"where {axis.name} is between {ends}" if start < stop else ""

        idle = self.landscape.share_between(-self.zero, self.zero)
        if idle and (where := between(self.band(axis, self.zero))):
            return f"Dead band: zero {where}."
        if idle:
            ends = axis.outside(axis.extent(self.zero, True), axis.extent(-self.zero, False))
            if ends != (None, None):
                return f"It {thresholds(axis, ('is zero', 'is zero'), ends)}."
            return f"It is zero on {percent(idle, self.exact)} of the domain."
        if not self.low < 0 < self.high:
            return ""
        # A plain crossing is three times as wide at three times the level; a plateau is not.
        level = float(f"{NEARLY_IDLE * (self.full_range or self.high - self.low):.2g}")
        narrow = self.band(axis, level)
        wide = narrow and self.band(axis, 3 * level)
        if narrow and wide and np.ptp(narrow) > 0.6 * np.ptp(wide) and (where := between(narrow)):
            return f"No exact dead band, but within ±{number(level, self.meaning.unit)} {where}."
        return "No dead band."

    def saturation(self, axis: Axis) -> str:
        if not np.isfinite(self.limits).any():
            return ""
        places, named = [], False
        for limit, reached, upper in zip(self.limits, (self.low, self.high), (0, 1), strict=True):
            # A clip at zero is a dead band, and has been described as one.
            if abs(limit - reached) > self.closeness or (
                limit == 0 and self.closeness == self.zero
            ):
                continue
            level = limit - self.closeness if upper else limit + self.closeness
            ends = axis.always(level, bool(upper))
            value = f"at {'+' * bool(limit > 0)}{number(limit, self.meaning.unit)}"
            if ends != (None, None):
                places.append(thresholds(axis, (value, value), ends, named=not named))
                named = True
                continue
            share = self.landscape.share_between(*sorted([level, np.inf if upper else -np.inf]))
            if share and self.closeness == self.zero:
                places.append(f"{value} on {percent(share, self.exact)} of the domain")
            else:
                places.append(f"{value} in places")
        if not places:
            return "" if 0 in self.limits else "It never saturates."
        near = number(self.closeness, self.meaning.unit)
        start = "Saturated" if self.closeness == self.zero else f"Saturated (within {near})"
        return f"{start} {', and '.join(places)}."

    def beyond_device(self) -> str:
        allowed = self.allowed
        if allowed and (self.low < allowed[0] - self.zero or self.high > allowed[1] + self.zero):
            limit = "step limit" if self.meaning.mode == "step" else "device limit"
            return f"It asks for more than the {limit} of {span(*allowed, self.meaning.unit)}."
        return ""
