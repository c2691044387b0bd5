"""NN2EQCDT as the thesis gives it (Algorithm 3), with Z3 deciding which paths an input can take.

This is the readable reference and the tests' oracle. It knows nothing of cells, and grows the tree
level by level. As in the fast engine, a test is passed or failed only by more than its rounding.
"""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from time import perf_counter

import numpy as np
import z3

from core.actor.network import Actor
from core.arrays import Floats
from core.formula.logic import Atom, conjuncts
from core.tree.domain import Domain
from core.tree.engine.layout import ACTION, OPEN, OUTSIDE, SPLIT, Nodes
from core.tree.engine.sides import ROUNDING
from core.tree.engine.state import INSIDE
from core.tree.gates import diagram
from core.tree.growth import Budget
from core.tree.packing import pack


@dataclass
class _Test:
    """row · (x, 1) > 0. Where `ties` count, a border that the path only touches is kept too."""

    row: Floats
    margin: float
    ties: bool = False


# Asks tests one after another, is told their outcomes, and returns the action or None for outside.
_Questions = Generator[_Test, bool, Floats | None]


@dataclass
class _Node:
    outcomes: list[bool]
    path: list[z3.BoolRef]
    kind: int = OPEN
    data: Floats = field(default_factory=lambda: np.empty(0))
    children: list["_Node"] = field(default_factory=list)

    def preorder(self) -> Iterator["_Node"]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children)


def _questions(actor: Actor, domain: Domain, compress: bool) -> _Questions:
    """One input's way through the conditions and the network."""
    packed, gates, inputs = pack(actor, compress), diagram(domain, actor.squash), actor.input_count
    margins, one = packed.margins(domain.reach), np.eye(inputs + 1)[-1]

    def gate(test: int, action: Floats, blur: Floats) -> Generator[_Test, bool, bool]:
        while test >= 0:
            own, weights = (
                np.delete(gates.rows[test], np.s_[inputs:-1]),
                gates.rows[test][inputs:-1],
            )
            margin = np.abs(own) @ domain.reach * ROUNDING + np.abs(weights) @ blur
            test = gates.branches[test][(yield _Test(own + weights @ action, float(margin)))]
        return test == INSIDE

    blur = np.zeros(actor.output_count)
    if not (yield from gate(gates.entry, np.zeros((len(blur), inputs + 1)), blur)):
        return None
    effective = np.eye(inputs, inputs + 1)
    for index, layer in enumerate(actor.layers):
        effective = layer.weight @ effective + np.outer(layer.bias, one)
        for place, neuron in reversed(list(enumerate(packed.orders[index]))):
            row, margin = effective[neuron], margins[index, place]
            low, high = packed.network.low[index, place], packed.network.high[index, place]
            if low > -np.inf and not (yield _Test(row - low * one, margin)):
                effective[neuron] = low * one + layer.leak[neuron] * (row - low * one)
            elif high < np.inf and (yield _Test(row - high * one, margin)):
                effective[neuron] = high * one
    if actor.squash.kind == "argmax":
        best = 0
        for rival in range(1, len(effective)):
            margin = margins[-1, rival] + margins[-1, best]
            if (yield _Test(effective[rival] - effective[best], margin, ties=True)):
                best = rival
        effective = best * one[None]
    else:
        blur = margins[-1, : len(blur)]
    return effective if (yield from gate(gates.exit, effective, blur)) else None


class _Paths:
    """Z3's view of the domain. It has a context of its own, as contexts are not thread-safe."""

    def __init__(self, domain: Domain, deadline: float) -> None:
        self.context, self.deadline = z3.Context(), deadline
        self.x = [z3.Real(f"x{axis}", self.context) for axis in range(len(domain.box))]
        self.solver = z3.SolverFor("QF_LRA", ctx=self.context)
        for x, (low, high) in zip(self.x, domain.box, strict=True):
            # As typed, so that a condition such as x >= 1.2 meets a box that ends at 1.2.
            self.solver.add(x >= self.number(str(low)), x <= self.number(str(high)))
        for part in conjuncts(domain.formula):
            if isinstance(part, Atom) and domain.on_inputs(part):
                value = self.term([*part.weights[: len(self.x)], part.constant])
                self.solver.add(value < 0 if part.strict else value <= 0)
        if self.solver.check() == z3.unsat:
            raise domain.empty_error()

    def number(self, value: float | Fraction | str) -> z3.ArithRef:
        return z3.RealVal(str(Fraction(value)), self.context)

    def term(self, row: Floats | list[Fraction]) -> z3.ArithRef:
        products = [self.number(weight) * x for weight, x in zip(row, self.x, strict=False)]
        return z3.Sum([*products, self.number(row[-1])])

    def possible(self, path: list[z3.BoolRef], claim: z3.BoolRef) -> bool:
        left = self.deadline - perf_counter()
        self.solver.set(timeout=int(min(max(left, 0.001), 1e6) * 1000))
        answer = self.solver.check(*path, claim) if left > 0 else z3.unknown
        if answer == z3.unknown:
            raise TimeoutError
        return bool(answer == z3.sat)


def _settle(node: _Node, questions: _Questions, paths: _Paths, jumps: bool) -> None:
    """Follow the node's path to its next test with two outcomes, or to its end."""
    outcomes = list(node.outcomes)
    try:
        test = next(questions)
        for outcome in outcomes:
            test = questions.send(outcome)
        while True:
            value, margin = paths.term(test.row), paths.number(test.margin)
            true = paths.possible(node.path, value > margin)
            if true and paths.possible(
                node.path, value <= margin / 2 if test.ties else value < -margin
            ):
                break
            outcomes.append(true)
            test = questions.send(true)
    except StopIteration as end:
        node.kind, node.data = (OUTSIDE, node.data) if end.value is None else (ACTION, end.value)
        return
    node.kind, node.data = SPLIT, test.row.copy()
    if jumps:  # rounding must not carry the border to the true branch
        node.data[-1] -= test.margin / 2
    border = margin / 2 if test.ties else paths.number(0)
    node.children = [
        _Node([*outcomes, False], [*node.path, value <= border]),
        _Node([*outcomes, True], [*node.path, value > border]),
    ]


def _interval_bounds(actor: Actor, box: Floats) -> Floats:
    """The lowest and highest value of each output on the whole box."""
    if actor.squash.kind == "argmax":
        return actor.limits
    low, high = box.T
    for layer in actor.layers:
        middle = layer.weight @ (low + high) / 2 + layer.bias
        radius = np.abs(layer.weight) @ (high - low) / 2
        ends = middle - radius, middle + radius
        values = layer.activate(np.array([*ends, np.clip(layer.low, *ends)]))
        low, high = values.min(axis=0), values.max(axis=0)
    return np.stack([low, high], axis=1)


def reference_nodes(actor: Actor, domain: Domain, budget: Budget, compress: bool) -> Nodes:
    paths, root = _Paths(domain, budget.deadline), _Node([], [])
    jumps = actor.squash.kind == "argmax" or bool(domain.rest)
    waiting, leaves = deque([root]), 1
    while waiting:
        node = waiting.popleft()
        try:
            _settle(node, _questions(actor, domain, compress), paths, jumps)
        except TimeoutError:
            break
        if node.children and leaves == budget.leaves:
            node.kind, node.children = OPEN, []
        leaves += bool(node.children)
        waiting += node.children
        if budget.progress:
            budget.progress(leaves)
    nodes, columns = list(root.preorder()), actor.input_count + 1
    bounds = _interval_bounds(actor, domain.box)
    return Nodes(
        np.array([node.kind for node in nodes], dtype=np.int8),
        np.array([node.data for node in nodes if node.kind == SPLIT]).reshape(-1, columns),
        np.array([n.data for n in nodes if n.kind == ACTION]).reshape(-1, len(bounds), columns),
        np.array([bounds for node in nodes if node.kind == OPEN]).reshape(-1, len(bounds), 2),
    )
