"""The paper's method: Z3 over the rationals.

Z3 finds every linear piece of the actor, then every leaf that meets the piece, and then looks for
a fault where they meet. Many small queries over the inputs alone are far faster than one per leaf.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import z3
from numpy.typing import ArrayLike, NDArray

from core.formula.logic import And, Atom, Formula
from core.proof.certificate.claim import Claim, Outcome
from core.proof.certificate.judge import witness_among
from core.tree.model import ACTION, SPLIT

_LONGEST_QUERY = 2**31 - 1  # milliseconds
_NEIGHBOURS = 256

Exact = NDArray[np.object_]  # of Fractions; a row stands for row · (x, 1)


def _exact(numbers: ArrayLike) -> Exact:
    return np.asarray(np.vectorize(Fraction, otypes=[object])(numbers))


class _Place(NamedTuple):
    """How far the search is: in a layer, with some of its neurons decided, and then in the tree."""

    depth: int
    entering: Exact
    decided: tuple[Exact, ...] = ()
    node: int = 0


class _Questions:
    def __init__(self, claim: Claim) -> None:
        self.claim, self.context = claim, z3.Context()
        self.solver = z3.SimpleSolver(ctx=self.context)
        self.solver.set("arith.solver", 2)  # plain simplex, the faster one on small problems
        count = claim.actor.input_count
        self.inputs = [z3.Real(f"x{place}", self.context) for place in range(count)]
        self.identity = _exact(np.eye(count + 1))
        self.one = self.identity[-1]
        self.known: dict[tuple[Fraction, ...], tuple[Any, Any]] = {}
        for row, (low, high) in zip(self.identity, _exact(claim.tree.domain.box), strict=False):
            self.solver.add(
                self.sides(low * self.one - row)[0], self.sides(row - high * self.one)[0]
            )
        for wall in claim.conditions[0]:
            self.solver.add(self.sides(wall)[0])

    def sides(self, row: Exact | Sequence[Fraction]) -> tuple[Any, Any]:
        """row · (x, 1) <= 0, and its opposite."""
        key = tuple(row)
        if key not in self.known:
            *weights, constant = (z3.RealVal(str(entry), self.context) for entry in key)
            terms = [weight * each for weight, each in zip(weights, self.inputs, strict=True)]
            below = z3.Sum([*terms, constant]) <= 0
            self.known[key] = below, z3.Not(below)
        return self.known[key]

    def cases(self, place: _Place) -> Iterator[tuple[list[Any], _Place | None]]:
        """What can come next, each with its conditions. None stands for a fault."""
        claim = self.claim
        if place.depth < len(claim.actor.layers):
            for conditions, passed in self._pieces(place):
                decided = (*place.decided, passed)
                if len(decided) < claim.actor.layers[place.depth].width:
                    yield conditions, place._replace(decided=decided)
                else:
                    yield conditions, _Place(place.depth + 1, np.array(decided))
        elif claim.tree.kinds[place.node] == SPLIT:
            false, true = self.sides(_exact(claim.tree.tests[claim.layout.slots[place.node]]))
            yield [false], place._replace(node=place.node + 1)
            yield [true], place._replace(node=claim.layout.true_branches[place.node])
        else:
            yield [z3.Or(*self._faults(place.node, place.entering), self.context)], None

    def _pieces(self, place: _Place) -> Iterator[tuple[list[Any], Exact]]:
        layer, neuron = self.claim.actor.layers[place.depth], len(place.decided)
        total = _exact(layer.weight[neuron]) @ place.entering
        total[-1] += Fraction(layer.bias[neuron])
        between = []
        if layer.low[neuron] > -np.inf:
            kink = Fraction(layer.low[neuron]) * self.one
            below, above = self.sides(total - kink)
            between.append(above)
            yield [below], kink + Fraction(layer.leak[neuron]) * (total - kink)
        if layer.high[neuron] < np.inf:
            kink = Fraction(layer.high[neuron]) * self.one
            below, above = self.sides(total - kink)
            between.append(below)
            yield [above], kink
        yield between, total

    def _met(self, formula: Formula, values: Exact) -> Any:
        if isinstance(formula, Atom):
            row = np.array(formula.weights) @ np.vstack([self.identity[:-1], values])
            row[-1] += formula.constant - Fraction(self.claim.play(formula))
            return self.sides(row)[0]
        join = z3.And if isinstance(formula, And) else z3.Or
        return join(*(self._met(part, values) for part in formula.parts), self.context)

    def _faults(self, node: int, values: Exact) -> Iterator[Any]:
        claim = self.claim
        demand = claim.demands[claim.roles[node]]
        if demand != And(()):
            yield z3.Not(self._met(demand, values))
        if claim.tree.kinds[node] == ACTION and not claim.argmax:
            allowed = Fraction(claim.allowed) / Fraction(claim.steepness) * self.one
            for apart in _exact(claim.tree.maps[claim.layout.slots[node]]) - values:
                yield from (self.sides(apart - allowed)[1], self.sides(-apart - allowed)[1])

    def refuted(self) -> Outcome:
        model, box = self.solver.model(), self.claim.tree.domain.box
        point = [model.eval(each, model_completion=True).as_fraction() for each in self.inputs]
        rounded = np.array(point, dtype=np.float64)
        # The solver's point is often on a border, so its neighbours are tried as well.
        steps = np.random.default_rng(0).normal(size=(_NEIGHBOURS, len(point)))
        steps *= np.geomspace(1e-15, 1e-2, _NEIGHBOURS)[:, None] * np.ptp(box, axis=1)
        found = witness_among(self.claim, np.vstack([rounded, rounded + steps]))
        if found is None:
            reason = f"Z3 doubts the tree near {rounded.tolist()}, but no input shows a difference."
            return Outcome("unknown", point=rounded, reason=reason)
        return Outcome("differs", point=found)


def by_z3(claim: Claim, carry_on: Callable[[float], bool], deadline: float) -> Outcome:
    if claim.actor.squash != claim.tree.squash:
        return Outcome("unknown", reason="Z3 cannot compare actions through different squashes.")
    questions = _Questions(claim)
    solver, done = questions.solver, 0.0
    solver.set(timeout=int(np.clip((deadline - perf_counter()) * 1000, 1, _LONGEST_QUERY)))
    if solver.check() == z3.unsat:
        return Outcome("unknown", reason="The tree's conditions leave no part of its box.")
    # Each entry: the solver's level to return to, a share of the work, and a case.
    waiting: list[tuple[int, float, list[Any], _Place | None]]
    waiting = [(0, 1.0, [], _Place(0, questions.identity[:-1]))]
    while waiting:
        level, share, conditions, place = waiting.pop()
        solver.pop(solver.num_scopes() - level)
        solver.push()
        solver.add(*conditions)
        answer = solver.check()
        if answer == z3.unknown or not carry_on(min(done, 1.0)):
            return Outcome("unknown")
        if answer == z3.unsat:
            done += share
        elif place is None:
            return questions.refuted()
        else:
            cases = list(questions.cases(place))
            waiting += [(level + 1, share / len(cases), *case) for case in cases]
    return Outcome("holds", claim.allowed)
