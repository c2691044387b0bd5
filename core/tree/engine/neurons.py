"""Deciding a layer's neurons in a cell, and summing the next layer's effective weights.

Algorithm 3 of the thesis multiplies matrices once a layer's pattern is known (lines 11 and 12).
Here each neuron adds its share when it is decided, so that all cells below inherit the sum.
"""

import numpy as np

from core.arrays import Floats
from core.jit import as_int, inlined, kernel
from core.tree.engine.cells import Cells, corner_count, dimension, side_of, spans
from core.tree.engine.sides import ABOVE, ACROSS
from core.tree.engine.state import CURSOR, LAYER, NEURONS, PHASE, Network, Stack

# Up to this many neurons, a layer is summed by dot products rather than neuron by neuron.
_NARROW = 4


@kernel
def magnitudes(network: Network, first: Floats) -> Floats:
    """Per neuron, the sum of the absolute terms behind its value: the scale of its rounding."""
    sizes = np.abs(network.bias)
    for neuron in range(len(first)):  # assigning to a slice would take numba seconds to compile
        sizes[0, neuron] = first[neuron]
    for layer in range(len(network.widths) - 1):
        width = network.widths[layer + 1]
        for neuron in range(network.widths[layer]):
            leak, low = network.leak[layer, neuron], network.low[layer, neuron]
            size = max(sizes[layer, neuron], low, -network.high[layer, neuron])
            if leak != 0 and low > -np.inf:
                size += max(abs(leak) - 1, 0.0) * size + abs((1 - leak) * low)
            weights = network.outgoing[first_weight(network, layer, neuron) :]
            for target in range(width):
                sizes[layer + 1, target] += size * abs(weights[target])
    return sizes


@inlined
def copy_rows(source: Floats, target: Floats, size: int, width: int) -> None:
    for axis in range(size + 1):
        for neuron in range(width):
            target[axis, neuron] = source[axis, neuron]


@inlined
def reset_to_bias(sums: Floats, network: Network, layer: int, size: int) -> None:
    for axis in range(size + 1):
        for neuron in range(network.widths[layer]):
            sums[axis, neuron] = network.bias[layer, neuron] if axis == size else 0.0


@inlined
def first_weight(network: Network, layer: int, neuron: int) -> np.uint64:
    """Where the neuron's weights into the next layer begin in `outgoing`."""
    return np.uint64(network.starts[layer] + neuron * network.widths[layer + 1])


@inlined
def add_neuron(
    sums: Floats,
    network: Network,
    layer: int,
    neuron: int,
    rows: Floats,
    size: int,
    slope: float,
    offset: float,
) -> None:
    """Add what the neuron passes on, slope · z + offset, to the next layer's sums."""
    if slope != 0 or offset != 0:
        weights = network.outgoing[first_weight(network, layer, neuron) :]
        width = network.widths[layer + 1]
        for axis in range(size + 1):
            factor = slope * rows[axis, neuron] + (offset if axis == size else 0.0)
            for target in range(width):
                sums[axis, target] += factor * weights[target]


@inlined
def load_kink(network: Network, stack: Stack, layer: int, kink: int, size: int) -> float:
    """Make the kink the test in question, and return its margin."""
    neuron = np.uint64(kink >> 1)
    for axis in range(size + 1):
        stack.test[axis] = stack.rows[layer, axis, neuron]
    stack.test[size] -= network.high[layer, neuron] if kink & 1 else network.low[layer, neuron]
    stack.test[size + 1] = stack.margins[layer, neuron]
    return stack.test[size + 1]


@inlined
def decide(
    network: Network, stack: Stack, slot: int, layer: int, kink: int, above: bool, size: int
) -> bool:
    """Act on one side of a kink. False if the neuron's upper kink is still to be tested."""
    neuron = kink >> 1
    high, leak = network.high[layer, neuron], network.leak[layer, neuron]
    if kink & 1:
        slope, offset = (0.0, high) if above else (1.0, 0.0)
    elif not above:
        slope, offset = leak, (1 - leak) * network.low[layer, neuron]
    elif high < np.inf:
        return False
    else:
        slope, offset = 1.0, 0.0
    add_neuron(stack.sums[slot], network, layer, neuron, stack.rows[layer], size, slope, offset)
    return True


@inlined
def sift(cells: Cells, network: Network, stack: Stack, slot: int) -> None:
    """Decide the neurons that no longer change in the cell; the last one left then crosses it.

    Cells without corners pay a linear program per question, so they stop at the first such neuron.
    """
    layer, count = stack.frames[slot, LAYER] - 1, stack.frames[slot, CURSOR]
    undecided, size, eager = stack.undecided[slot], dimension(cells), corner_count(cells, slot) > 0
    kept = seen = 0
    while seen < count:
        place = seen if eager else count - 1
        kink = as_int(undecided[place])
        side = side_of(cells, slot, stack.test, load_kink(network, stack, layer, kink, size))
        if side == ACROSS:
            if not eager:
                kept = count
                break
            undecided[kept] = kink
            kept, seen = kept + 1, seen + 1
        elif not decide(network, stack, slot, layer, kink, side == ABOVE, size):
            undecided[place] = kink + 1
        elif eager:
            seen += 1
        else:
            count -= 1
    stack.frames[slot, CURSOR] = kept


@inlined
def _classify(network: Network, stack: Stack, layer: int) -> None:
    """From each neuron's span (work 0, 1) to its slope and offset (2, 3) or open kink (4)."""
    work = stack.work
    for neuron in range(network.widths[layer]):
        low, high = network.low[layer, neuron], network.high[layer, neuron]
        margin, leak = stack.margins[layer, neuron], network.leak[layer, neuron]
        under, over_low = work[1, neuron] - low <= margin, work[0, neuron] - low >= -margin
        under_high, over = work[1, neuron] - high <= margin, work[0, neuron] - high >= -margin
        passes, capped = over_low & under_high, over & (not under_high)
        work[2, neuron] = leak if under else (1.0 if passes else 0.0)
        work[3, neuron] = (1 - leak) * low if under else (high if capped else 0.0)
        work[4, neuron] = 0.0 if under | passes | capped else (2.0 if over_low else 1.0)


@inlined
def enter_layer(cells: Cells, network: Network, stack: Stack, slot: int) -> None:
    """The summed layer is complete: decide what can be decided of it, and start on the next."""
    layer, size, work = stack.frames[slot, LAYER], dimension(cells), stack.work
    width, next_width = network.widths[layer], network.widths[layer + 1]
    rows, sums = stack.rows[layer], stack.sums[slot]
    copy_rows(sums, rows, size, width)
    spans(cells, slot, rows, width, work[0], work[1])
    _classify(network, stack, layer)
    reset_to_bias(sums, network, layer + 1, size)
    if next_width <= _NARROW:
        for target in range(next_width):
            weights = network.incoming[np.uint64(network.starts[layer] + target * width) :]
            for axis in range(size + 1):
                total, with_offset = 0.0, 1.0 if axis == size else 0.0
                for neuron in range(width):
                    passed = work[2, neuron] * rows[axis, neuron] + with_offset * work[3, neuron]
                    total += weights[neuron] * passed
                sums[axis, target] += total
    else:
        for neuron in range(width):
            add_neuron(sums, network, layer, neuron, rows, size, work[2, neuron], work[3, neuron])
    undecided, count = stack.undecided[slot], 0
    for neuron in range(width):
        if work[4, neuron] != 0:
            undecided[count] = 2 * neuron + (work[4, neuron] == 2)
            count += 1
    frame = stack.frames[slot]
    frame[PHASE], frame[LAYER], frame[CURSOR] = NEURONS, layer + 1, count
