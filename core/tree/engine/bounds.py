"""Looking ahead from a cell to the action, without splitting it.

Every neuron that may change in the cell is replaced by a line and an error. That shows where the
action saturates or a neuron has no effect, and gives open branches their bounds.
"""

from core.arrays import Floats
from core.jit import inlined, subroutine
from core.tree.engine.cells import Cells, dimension, span, spans
from core.tree.engine.neurons import add_neuron, copy_rows, first_weight, reset_to_bias
from core.tree.engine.state import CURSOR, LAYER, NEURONS, PHASE, Network, Stack

# Rows of `stack.work`. _SLOPE and _OFFSET keep the lines of the undecided neurons.
_LOW, _HIGH, _SLOPE, _OFFSET, _ERROR, _NEXT_ERROR = range(6)


@inlined
def _activate(z: float, low: float, high: float, leak: float) -> float:
    return low + leak * (z - low) if z < low else min(z, high)


@subroutine
def _relax(
    network: Network, layer: int, neuron: int, least: float, most: float
) -> tuple[float, float, float]:
    """A slope, an offset and an error that enclose the activation between `least` and `most`."""
    low, high = network.low[layer, neuron], network.high[layer, neuron]
    leak = network.leak[layer, neuron]
    if most <= low:
        return leak, (1 - leak) * low, 0.0
    if least >= high:
        return 0.0, high, 0.0
    if least >= low and most <= high:
        return 1.0, 0.0, 0.0
    start = _activate(least, low, high, leak)
    slope = (_activate(most, low, high, leak) - start) / (most - least)
    lowest = highest = start - slope * least
    for kink in (low, high):
        if least < kink < most:
            lowest, highest = min(lowest, kink - slope * kink), max(highest, kink - slope * kink)
    return slope, (lowest + highest) / 2, max((highest - lowest) / 2, 1e-150)


@inlined
def _spread(network: Network, layer: int, neuron: int, error: float, errors: Floats) -> None:
    if error > 0:
        weights = network.outgoing[first_weight(network, layer, neuron) :]
        for target in range(network.widths[layer + 1]):
            errors[target] += error * abs(weights[target])


@subroutine
def look_ahead(cells: Cells, network: Network, stack: Stack, slot: int) -> None:
    """Enclose the outputs: `stack.rows[-1]`, give or take `stack.work[_ERROR]`."""
    size, work, first = dimension(cells), stack.work, stack.frames[slot, LAYER]
    ahead, behind = stack.rows[-1], stack.rows[-2]
    copy_rows(stack.sums[slot], ahead, size, network.widths[first])
    for neuron in range(network.widths[first]):
        work[_ERROR, neuron] = 0.0
    count = stack.frames[slot, CURSOR] if stack.frames[slot, PHASE] == NEURONS else 0
    for place in range(count):
        neuron, rows = stack.undecided[slot, place] >> 1, stack.rows[first - 1]
        for axis in range(size + 1):
            behind[axis, place] = rows[axis, neuron]
    spans(cells, slot, behind, count, work[_LOW], work[_HIGH])
    for place in range(count):
        neuron, rows = stack.undecided[slot, place] >> 1, stack.rows[first - 1]
        slope, offset, error = _relax(
            network, first - 1, neuron, work[_LOW, place], work[_HIGH, place]
        )
        work[_SLOPE, place], work[_OFFSET, place] = slope, offset
        add_neuron(ahead, network, first - 1, neuron, rows, size, slope, offset)
        _spread(network, first - 1, neuron, error, work[_ERROR])
    for layer in range(first, len(network.widths) - 1):
        copy_rows(ahead, behind, size, network.widths[layer])
        spans(cells, slot, behind, network.widths[layer], work[_LOW], work[_HIGH])
        reset_to_bias(ahead, network, layer + 1, size)
        for neuron in range(network.widths[layer + 1]):
            work[_NEXT_ERROR, neuron] = 0.0
        for neuron in range(network.widths[layer]):
            given = work[_ERROR, neuron]
            least, most = work[_LOW, neuron] - given, work[_HIGH, neuron] + given
            slope, offset, error = _relax(network, layer, neuron, least, most)
            stack.live[layer, neuron] = slope != 0 or error != 0
            add_neuron(ahead, network, layer, neuron, behind, size, slope, offset)
            _spread(network, layer, neuron, error + abs(slope) * given, work[_NEXT_ERROR])
        for neuron in range(network.widths[layer + 1]):
            work[_ERROR, neuron] = work[_NEXT_ERROR, neuron]


@inlined
def _feeds_live(network: Network, stack: Stack, layer: int, neuron: int) -> bool:
    weights = network.outgoing[first_weight(network, layer, neuron) :]
    last = layer + 2 == len(network.widths)
    for target in range(network.widths[layer + 1]):
        if weights[target] != 0 and (last or stack.live[layer + 1, target]):
            return True
    return False


@subroutine
def drop_idle_neurons(cells: Cells, network: Network, stack: Stack, slot: int) -> None:
    """After `look_ahead`: settle the undecided neurons that reach the action on no live path.

    Each passes on its line, which stays within the bounds that showed those paths to be dead.
    """
    first, kept = stack.frames[slot, LAYER], 0
    for layer in range(len(network.widths) - 2, first - 1, -1):
        for neuron in range(network.widths[layer]):
            if stack.live[layer, neuron]:
                stack.live[layer, neuron] = _feeds_live(network, stack, layer, neuron)
    for place in range(stack.frames[slot, CURSOR]):
        kink = stack.undecided[slot, place]
        if _feeds_live(network, stack, first - 1, kink >> 1):
            stack.undecided[slot, kept] = kink
            kept += 1
        else:
            slope, offset = stack.work[_SLOPE, place], stack.work[_OFFSET, place]
            sums, rows, size = stack.sums[slot], stack.rows[first - 1], dimension(cells)
            add_neuron(sums, network, first - 1, kink >> 1, rows, size, slope, offset)
    stack.frames[slot, CURSOR] = kept


@inlined
def is_exact(network: Network, stack: Stack) -> bool:
    """After `look_ahead`: whether no undecided neuron reaches the outputs."""
    error = 0.0
    for output in range(network.widths[-1]):
        error += stack.work[_ERROR, output]
    return error == 0


@subroutine
def possible_winners(cells: Cells, network: Network, stack: Stack, slot: int) -> tuple[int, int]:
    """After `look_ahead`: the lowest and highest index that argmax may give in the cell."""
    size, work, ahead = dimension(cells), stack.work, stack.rows[-1]
    spans(cells, slot, ahead, network.widths[-1], work[_LOW], work[_HIGH])
    favourite = 0
    for output in range(network.widths[-1]):
        if work[_LOW, output] > work[_LOW, favourite]:
            favourite = output
    lowest = highest = favourite
    for output in range(network.widths[-1]):
        for axis in range(size + 1):
            stack.test[axis] = ahead[axis, favourite] - ahead[axis, output]
        doubt = work[_ERROR, favourite] + work[_ERROR, output]
        doubt += stack.margins[-1, favourite] + stack.margins[-1, output]
        if output != favourite and span(cells, slot, stack.test)[0] <= doubt:
            lowest, highest = min(lowest, output), max(highest, output)
    return lowest, highest


@subroutine
def bound_values(cells: Cells, network: Network, stack: Stack, slot: int, bounds: Floats) -> None:
    """Write the lowest and highest value that each output may have in the cell."""
    look_ahead(cells, network, stack, slot)
    if network.argmax:
        bounds[0, 0], bounds[0, 1] = possible_winners(cells, network, stack, slot)
        return
    for output in range(network.widths[-1]):
        for axis in range(dimension(cells) + 1):
            stack.test[axis] = stack.rows[-1, axis, output]
        low, high = span(cells, slot, stack.test)
        error = stack.work[_ERROR, output]
        bounds[output, 0], bounds[output, 1] = low - error, high + error
