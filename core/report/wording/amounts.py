"""How much an output does over the whole domain, against what it could do."""

import numpy as np

from core.actor.signature import Range
from core.report.wording.names import amount, sign_words
from core.report.wording.numbers import number, span
from core.tree.model import Tree
from core.tree.survey import survey

PRACTICALLY_CONSTANT = 0.02
TANH_SATURATED = 0.005


class Amounts:
    """An action within `zero` of 0 is zero, and one within `closeness` of a limit is saturated."""

    def __init__(self, tree: Tree, output: int) -> None:
        self.tree, self.output, self.meaning = tree, output, tree.signature.meaning
        self.words, self.limits = sign_words(self.meaning), tree.limits[output]
        ends = float(survey(tree).low[0, output]), float(survey(tree).high[0, output])
        self.zero = max(tree.tolerance, 1e-14 * max(map(abs, ends)), 1e-300)
        self.low, self.high = (0.0 if abs(end) <= self.zero else end for end in ends)
        self.curved = tree.squash.kind == "tanh"
        self.closeness = TANH_SATURATED * float(np.ptp(self.limits)) if self.curved else self.zero

    @property
    def has_both_signs(self) -> bool:
        return self.low < 0 < self.high

    @property
    def allowed(self) -> Range | None:
        """What the device will follow of a single action."""
        if self.meaning.mode != "step":
            return self.meaning.device_limit if self.meaning.mode else None
        return (-step, step) if (step := self.meaning.step_limit) else None

    @property
    def full_range(self) -> float | None:
        """The width of what the actuator can do: the narrowest of the limits that are known."""
        known = (self.tree.signature.outputs[self.output].range, self.limits, self.allowed)
        widths = [each[1] - each[0] for each in known if each is not None]
        return min((width for width in widths if 0 < width < np.inf), default=None)

    def does(self) -> str:
        text = amount(self.meaning, self.low, self.high)
        return text if self.words and text.startswith(self.words) else f"outputs {text}"

    def steady(self, subject: str) -> str:
        """Constant, saturated and practically constant are three findings; "" if it is none."""
        variation = self.high - self.low
        start = f"{subject} {self.does()} everywhere in this domain"
        at_limit = np.abs(self.limits - [[self.low], [self.high]]) <= self.closeness
        if at_limit.all(axis=0).any():
            near = number(self.closeness, self.meaning.unit)
            place = f", within {near} of" if self.curved else " at"
            return f"{start}: it is saturated{place} its limit."
        state = ", not saturated" if np.isfinite(self.limits).any() else ""
        if variation <= self.zero:
            return f"{start}: it is constant{state}."
        if at_limit.any():
            state = ", and saturated in part"
        size = self.full_range or min(abs(self.low), abs(self.high))
        if variation < PRACTICALLY_CONSTANT * size:
            measure = f"it varies by under 2 % of its {'range' if self.full_range else 'value'}"
            return f"{start}: practically constant ({measure}){state}."
        return ""

    def beyond_device(self) -> str:
        allowed = self.allowed
        if allowed and (self.low < allowed[0] - self.zero or self.high > allowed[1] + self.zero):
            limit = "step limit" if self.meaning.mode == "step" else "device limit"
            return f"It asks for more than the {limit} of {span(*allowed, self.meaning.unit)}."
        return ""
