"""Bounds on a network by back-substituting linear relaxations (CROWN; Zhang et al., 2018).

It departs from the paper in two ways. Every relaxation is padded by the rounding error of all
operations that pass through it. And a box inherits its parent's bounds, so only the neurons that
were undecided there are bounded again.
"""

from fractions import Fraction
from itertools import pairwise
from math import lcm

import numpy as np

from core.actor.network import Actor, Layer
from core.arrays import Bools, Floats, Ints
from core.caching import cached_property
from core.proof.search.boxes import EPSILON, HUGE, TINY, Boxes, Overflow, lowest
from core.proof.search.rational import Point, Script, linear, number
from core.proof.search.relaxation import Relaxation, relax_layer

_fractions = np.frompyfunc(Fraction, 2, 1)


class ExactLayer:
    """A layer in rational arithmetic. Its weights and bias are whole numbers over one unit."""

    def __init__(self, layer: Layer) -> None:
        mantissas, exponents = np.frexp(np.column_stack([layer.weight, layer.bias]))
        least = min(int(exponents.min()), 0)
        digits = (mantissas * 2.0**53).astype(np.int64).astype(object)
        self.whole, self.unit = digits << (exponents - least).astype(object), 2 ** (53 - least)
        self.shapes = np.column_stack([layer.low, layer.high, layer.leak]).tolist()

    def apply(self, signal: np.ndarray, neurons: Ints | slice = slice(None)) -> np.ndarray:
        """Each row of `signal` is an affine form, with its constant last."""
        common = lcm(*(entry.denominator for entry in signal.flat))
        used = np.flatnonzero(signal.any(axis=1))
        whole = [[e.numerator * (common // e.denominator) for e in signal[row]] for row in used]
        weights = self.whole[neurons]
        total = weights[:, used] @ np.array(whole, dtype=object).reshape(-1, signal.shape[1])
        total[:, -1] += weights[:, -1] * common
        return _fractions(total, common * self.unit)

    def piece(self, neuron: int, z: Fraction | float) -> tuple[Fraction, Fraction]:
        """The activation's slope and offset at z."""
        low, high, leak = self.shapes[neuron]
        if z < low:
            return Fraction(leak), Fraction(low) * (1 - Fraction(leak))
        return (Fraction(0), Fraction(high)) if z > high else (Fraction(1), Fraction(0))

    def term(self, neuron: int, z: str) -> str:
        low, high, _ = self.shapes[neuron]
        term = z if high == np.inf else f"(ite (> {z} {number(high)}) {number(high)} {z})"
        if low == -np.inf:
            return term
        return f"(ite (< {z} {number(low)}) {linear(self.piece(neuron, -np.inf), [z])} {term})"


class Network:
    jump = 0.0
    few_kinks = 0

    def __init__(self, actor: Actor) -> None:
        self.actor, self.layers, self.squash = actor, actor.layers, actor.squash
        self.width, self.values = actor.layers[-1].width, actor.values
        starts = np.cumsum([0, *(layer.width for layer in self.layers)])
        self.spans = [slice(*pair) for pair in pairwise(starts)]
        self.unknown = np.repeat([[[-np.inf], [np.inf]]], starts[-1], axis=2)
        self.sizes = [np.abs(layer.weight) for layer in self.layers]
        self.links = [(size > 0).astype(np.float32) for size in self.sizes]
        self.rounding = (max(max(s.shape) for s in self.sizes) + 2 * len(starts) + 16) * EPSILON

    @cached_property
    def exact(self) -> list[ExactLayer]:
        return [ExactLayer(layer) for layer in self.layers]

    def exact_values(self, point: Point) -> Point:
        for layer in self.exact:
            sums = layer.apply(np.array(point, dtype=object)[:, None])[:, 0]
            pieces = (layer.piece(neuron, z) for neuron, z in enumerate(sums))
            point = tuple(z * slope + at for z, (slope, at) in zip(sums, pieces, strict=True))
        return point

    def region(self, point: Floats) -> tuple[Floats, Floats]:
        forms, walls = np.eye(len(point), len(point) + 1), []
        one = np.eye(len(point) + 1)[-1]
        for layer in self.layers:
            forms = layer.weight @ forms + np.outer(layer.bias, one)
            z = forms @ [*point, 1.0]
            for kink in (layer.low, layer.high):
                real = np.isfinite(kink)
                sides = np.where(z > kink, -1.0, 1.0)[real, None]
                walls.append(sides * (forms[real] - np.outer(kink[real], one)))
            slope, offset, *_ = relax_layer(layer, z[None], z[None])
            forms = slope.T * forms + offset.T * one
        return forms, np.concatenate(walls)

    def enclose(self, boxes: Boxes) -> "NetworkBounds":
        return NetworkBounds(self, boxes)


def kinked(layer: Layer, low: Floats, high: Floats) -> Bools:
    return ((low < layer.low) & (high > layer.low)) | ((low < layer.high) & (high > layer.high))


def image(layer: Layer, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The activation's range. A clip does not round, so its limits come out exactly."""
    if not layer.leak.any():
        return layer.activate(low), layer.activate(high)
    points = np.stack([low, high, np.clip(layer.low, low, high)])
    values = layer.activate(points)
    leaked = np.abs(layer.leak * np.minimum(points - layer.low, 0.0))
    slack = (layer.leak != 0) * ((np.abs(values) + leaked) * 4 * EPSILON + TINY)
    return (values - slack).min(axis=0), (values + slack).max(axis=0)


class NetworkBounds:
    def __init__(self, network: Network, boxes: Boxes) -> None:
        self.network, self.boxes, self.known = network, boxes, boxes.known.copy()
        self.owners: Ints = np.arange(len(boxes))
        self.unbuilt: Bools = np.zeros(len(boxes), dtype=bool)
        self.relaxations: list[Relaxation] = []
        self.causes: list[tuple[Ints, Ints, Floats]] = []
        self.low, self.high = boxes.low, boxes.high
        for index in range(len(network.layers)):
            self._advance(index)
        self.live: list[Bools] = []
        self.hardness: Ints = np.zeros(len(boxes), dtype=np.int64)
        needed = np.ones(self.low.shape, dtype=bool)
        for index in reversed(range(len(network.layers))):
            layer, (low, high) = network.layers[index], self.ranges(index)
            flat = (low >= layer.high) | ((high <= layer.low) & (layer.leak == 0))
            self.live.insert(0, needed & ~flat)
            self.hardness += (self.live[0] & kinked(layer, low, high)).sum(axis=1)
            needed = self.live[0].astype(np.float32) @ network.links[index] > 0

    def ranges(self, index: int) -> tuple[Floats, Floats]:
        span = self.network.spans[index]
        return self.known[:, 0, span], self.known[:, 1, span]

    def _advance(self, index: int) -> None:
        """Bound one layer's sums, and relax its activations."""
        network, boxes = self.network, self.boxes
        layer, sizes = network.layers[index], network.sizes[index]
        low, high = self.ranges(index)
        size = np.maximum(-self.low, self.high) @ sizes.T + np.abs(layer.bias)
        if not (size < HUGE).all():
            raise Overflow
        slack = size * network.rounding + TINY
        centre = (self.low + self.high) / 2 @ layer.weight.T + layer.bias
        radius = (self.high - self.low) / 2 @ sizes.T + slack
        np.maximum(low, centre - radius, out=low)
        np.minimum(high, centre + radius, out=high)

        last = index == len(network.layers) - 1
        bounded = network.squash.kind == "tanh" or not np.isinf([layer.low, layer.high]).all()
        owners, neurons = np.nonzero(kinked(layer, low, high) | (last and bounded))
        slopes = layer.weight[neurons]
        if index:
            twice, bias = np.tile(owners, 2), layer.bias[neurons]
            lines = self._substituted(np.concatenate([slopes, -slopes]), twice, index)
            lines[:, -1] += np.concatenate([bias, -bias])
            ends = lowest(lines, boxes.low[twice], boxes.high[twice]).reshape(2, -1)
            at = (owners, neurons)
            low[at] = np.maximum(low[at], ends[0] - slack[at])
            high[at] = np.minimum(high[at], slack[at] - ends[1])
            slopes = lines[: len(owners), :-1] - lines[len(owners) :, :-1]
        spread = np.abs(slopes) * (boxes.high - boxes.low)[owners]
        self.causes.append((owners, neurons, spread / (spread.sum(axis=1, keepdims=True) + TINY)))

        self.low, self.high = image(layer, low, high)
        steepest = np.maximum(np.abs(layer.leak), 1.0)
        size = 2 * (steepest * size + np.maximum(-self.low, self.high))
        self.relaxations.append(relax_layer(layer, low, high).padded(size * network.rounding))

    def _substituted(self, rows: Floats, owners: Ints, layers: int) -> Floats:
        """Lines over the inputs below `rows` over the activations of the first `layers` layers."""
        constant = np.zeros(len(rows))
        for index in reversed(range(layers)):
            layer = self.network.layers[index]
            rows, offset = self.relaxations[index].pull_back(rows, owners)
            constant += offset + rows @ layer.bias
            rows = rows @ layer.weight
        return np.column_stack([rows, constant])

    def lines(self, rows: Floats, parts: Ints) -> Floats:
        return self._substituted(rows, parts, len(self.relaxations))

    def blame(self, rows: Floats) -> Floats:
        blame = np.zeros_like(self.boxes.low)
        for index in reversed(range(len(self.relaxations))):
            relaxation, (owners, neurons, shares) = self.relaxations[index], self.causes[index]
            at = (owners, neurons)
            gaps = np.abs(rows[at]) * (relaxation.ceiling[at] - relaxation.floor[at])
            np.add.at(blame, owners, gaps[:, None] * shares)
            rows = relaxation.pull_back(rows, self.owners)[0] @ self.network.layers[index].weight
        return blame

    def rates(self, direction: Floats) -> tuple[Floats, Floats]:
        """Interval derivatives, tightened in the last layer. A slope of exactly zero stays so."""
        network = self.network
        least = most = np.broadcast_to(direction, self.boxes.low.shape)
        chain: list[tuple[Floats, Floats]] = []
        for index, layer in enumerate(network.layers):
            sizes, (low, high) = network.sizes[index], self.ranges(index)
            size = np.maximum(-least, most)
            slack = size @ sizes.T * network.rounding + TINY * size.any(axis=1, keepdims=True)
            centre, radius = (least + most) / 2 @ layer.weight.T, (most - least) / 2 @ sizes.T
            ends = np.stack([centre - radius - slack, centre + radius + slack])
            if not (np.abs(ends) < HUGE).all():
                raise Overflow
            if index == len(network.layers) - 1:
                centre, radius = self._chained(chain, direction)
                ends[0] = np.maximum(ends[0], centre - radius - slack)
                ends[1] = np.minimum(ends[1], centre + radius + slack)
            pieces = (
                (low <= layer.low, layer.leak),
                ((high > layer.low) & (low < layer.high), 1.0),
                (high >= layer.high, 0.0),
            )
            slopes = np.stack([np.where(met, slope, np.nan) for met, slope in pieces])
            flattest, steepest = np.fmin.reduce(slopes), np.fmax.reduce(slopes)
            rates = np.concatenate([ends * flattest, ends * steepest])
            least, most = rates.min(axis=0), rates.max(axis=0)
            reach = np.abs(ends).max(axis=0)
            rounding = 2 * np.maximum(-flattest, steepest) * (reach * network.rounding + slack)
            chain.append(((flattest + steepest) / 2, (steepest - flattest) / 2 * reach + rounding))
        return least, most

    def _chained(
        self, chain: list[tuple[Floats, Floats]], direction: Floats
    ) -> tuple[Floats, Floats]:
        """The last sums' slopes and their error, from each neuron's middle slope and error."""
        layers = self.network.layers
        rows = np.repeat(layers[-1].weight[None], len(self.boxes), axis=0)
        error = np.full(rows.shape[:2], TINY)
        for layer, (middle, spread) in reversed(list(zip(layers, chain, strict=False))):
            error += (np.abs(rows) * spread[:, None]).sum(axis=2)
            rows = (rows * middle[:, None]) @ layer.weight
        return rows @ direction, error * (1 + self.network.rounding)

    def encode(self, box: int, script: Script, inputs: list[str]) -> tuple[list[str], str]:
        """Decided neurons are folded in exactly; each undecided one becomes a variable."""
        names = list(inputs)
        signal = np.eye(len(names), len(names) + 1, dtype=int).astype(object)
        for index, exact in enumerate(self.network.exact):
            low, high = (end[box] for end in self.ranges(index))
            live = self.live[index][box]
            bent = np.flatnonzero(live & kinked(self.network.layers[index], low, high))
            sums = np.zeros((len(live), len(names) + 1), dtype=object)
            sums[live] = exact.apply(signal, np.flatnonzero(live))
            fresh = [script.variable(linear(sums[neuron], names)) for neuron in bent]
            signal = np.insert(sums, [len(names)] * len(bent), 0, axis=1)
            for neuron, ends in enumerate(zip(low.tolist(), high.tolist(), strict=True)):
                slope, offset = exact.piece(neuron, sum(map(Fraction, ends)) / 2)
                if slope != 1 and live[neuron]:
                    signal[neuron] *= slope
                signal[neuron, -1] += offset
            for neuron, z in zip(bent.tolist(), fresh, strict=True):
                signal[neuron] = 0
                signal[neuron, len(names)] = 1
                names.append(script.variable(exact.term(neuron, z)))
        return [script.variable(linear(row, names)) for row in signal], script.between(0.0, 0.0)
