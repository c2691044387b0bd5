"""Branching on neurons with linear programs, for many inputs, where halving boxes is hopeless.

The solver is not trusted. It only proposes multipliers; a branch is ruled out once their sum of
the constraints is positive on the whole branch, rounding included.
"""

from collections.abc import Generator
from itertools import product
from typing import NamedTuple

import numpy as np

from core.actor.network import Layer
from core.arrays import Floats
from core.formula.logic import Atom, Formula, Or
from core.proof.search.boxes import EPSILON, Boxes, lowest
from core.proof.search.network import Network, NetworkBounds, image, kinked
from core.proof.search.relaxation import relax_layer
from core.proof.search.target import Target

MAX_NEURONS = 300
_MAX_CASES = 64
_SHAPE = ("low", "high", "leak")


class Program(NamedTuple):
    """Rows with row · (variables, 1) <= 0, and bounds on the variables."""

    rows: Floats
    low: Floats
    high: Floats

    def solve(self, goals: Floats) -> Floats | None:
        """None if no point meets the rows and the goals; else the one deepest inside the goals."""
        from scipy.optimize import linprog

        rows = np.concatenate([self.rows, goals])
        ends = [*zip(self.low, self.high, strict=True), (-1e6, None)]
        cost = np.eye(len(ends))[-1]
        # The first try relaxes only the goals; the second shows that the branch itself is empty.
        for soft in (np.arange(len(rows)) >= len(self.rows), np.ones(len(rows), dtype=bool)):
            matrix = np.column_stack([rows[:, :-1], -1.0 * soft])
            answer = linprog(cost, matrix, -rows[:, -1], bounds=ends, options={"presolve": False})
            if answer.status == 0:
                weights = np.maximum(-answer.ineqlin.marginals, 0.0)
                reach = np.append(np.maximum(-self.low, self.high), 1.0)
                slack = weights @ np.abs(rows) @ reach * (len(rows) + 4) * EPSILON
                return (
                    None if lowest(weights @ rows, self.low, self.high) > slack else answer.x[:-1]
                )
        return (self.low + self.high) / 2


def program(layers: tuple[Layer, ...], box: Floats, known: Floats, images: Floats) -> Program:
    """Over the inputs, every neuron's sum, and every neuron's activation.

    `known` bounds the sums and `images` the activations; each has shape (2, neurons).
    """
    inputs, neurons = box.shape[1], known.shape[1]
    unit = np.eye(inputs + 2 * neurons + 1)
    rows, signal, start, one = [], unit[:inputs], 0, unit[-1]
    for layer in layers:
        own = slice(start, start := start + layer.width)
        sums, (low, high) = unit[inputs:][own], known[:, own]
        definition = layer.weight @ signal + np.outer(layer.bias, one) - sums
        signal = unit[inputs + neurons :][own]
        size = np.abs(images[:, own]).max(axis=0)
        size += np.maximum(np.abs(layer.leak), 1) * np.maximum(-low, high)
        lines = relax_layer(layer, low[None], high[None]).padded(size * 16 * EPSILON)
        below, floor, above, ceiling = (part.T for part in lines)
        rising = ((high <= layer.high) & (layer.leak <= 1))[:, None]  # never below its sum
        rows += [definition, -definition, rising * (sums - signal)]
        rows += [below * sums + floor * one - signal, signal - above * sums - ceiling * one]
    low, high = np.concatenate([box, known, images], axis=1)
    return Program(np.concatenate(rows), low, high)


def _cases(formula: Formula) -> list[tuple[Atom, ...]]:
    """The conjunctions of which the formula is the union; one empty one if there are too many."""
    if isinstance(formula, Atom):
        return [(formula,)]
    if isinstance(formula, Or):
        cases = [case for part in formula.parts for case in _cases(part)]
        return cases if len(cases) <= _MAX_CASES else [()]
    cases = [()]
    for options in map(_cases, formula.parts):
        if len(cases) * len(options) <= _MAX_CASES:  # leaving a part out only widens the target
            cases = [first + second for first, second in product(cases, options)]
    return cases


def branch_on_kinks(
    network: Network, bounds: NetworkBounds, box: Boxes, target: Target
) -> Generator[Floats, None, bool]:
    """Yields a promising input per step, and returns whether the target is ruled out of the box."""
    layers, inputs, ends = network.layers, target.inputs, np.concatenate([box.low, box.high])
    parts = (np.concatenate([getattr(each, name) for each in layers]) for name in _SHAPE)
    neurons = Layer(layers[0].weight, layers[0].bias, *parts)
    count = len(neurons.low)
    columns = [*range(inputs), *range(inputs + 2 * count)[-network.width :], -1]
    influence = _influence(network)
    for case in _cases(target.loose):
        rows = target.rows[[target.places[id(atom)] for atom in case]]
        rows = rows[~rows[:, target.values.stop : -1].any(axis=1)]  # curved ones are left out
        goals = np.zeros((len(rows), inputs + 2 * count + 1))
        goals[:, columns] = rows[:, [*range(target.values.stop), -1]]
        stack = [bounds.known[0]]
        while stack:
            known = stack.pop()
            point = program(layers, ends, known, np.stack(image(neurons, *known))).solve(goals)
            if point is None:
                continue
            yield np.clip(point[:inputs], *ends)
            sums, activations = point[inputs:].reshape(2, -1)
            errors = np.abs(activations - neurons.activate(sums)) * kinked(neurons, *known)
            if not errors.max() > 1e-9:
                return False
            neuron = (errors * influence).argmax()
            if not errors[neuron] > 0:
                return False
            bend, cap = neurons.low[neuron], neurons.high[neuron]
            for side in (0, 1) if sums[neuron] < bend else (1, 0):
                stack.append(half := known.copy())
                half[side, neuron] = bend if known[0, neuron] < bend else cap
    return True


def _influence(network: Network) -> Floats:
    """Roughly how much each neuron's activation moves the values."""
    scores = [np.ones(network.width)]
    for sizes in network.sizes[:0:-1]:
        scores.insert(0, scores[0] @ sizes)
    return np.concatenate(scores)
