"""NN2EQCDT as one depth-first walk over cells of any kind.

Against Algorithm 3 of the thesis: `_find_test` makes the rules of a layer (lines 3 and 13), and
the cell's geometry answers the satisfiability check of `add_subtree` (line 15). A test with one
outcome is never written, which is `compress_tree` (line 18). Beyond the thesis, the action limit,
argmax and conditions are further tests, and bounds skip splits that cannot change the action.
"""

import numpy as np

from core.arrays import Floats
from core.jit import as_int, bare_kernel, inlined, subroutine
from core.tree.engine import bounds
from core.tree.engine.cells import Cells, copy, corner_count, cut, dimension, share_above, side_of
from core.tree.engine.layout import ACTION, OPEN, OUTSIDE, SPLIT, Nodes
from core.tree.engine.neurons import copy_rows, decide, enter_layer, load_kink, sift
from core.tree.engine.sides import ABOVE, ACROSS
from core.tree.engine.state import (
    ARGMAX,
    BEST,
    CURSOR,
    DEPTH,
    ENTRY_GATE,
    EXCLUDED,
    EXIT_GATE,
    FIELDS,
    INSIDE,
    LAYER,
    NEURONS,
    NODES,
    PHASE,
    TOP,
    TRUE_OF,
    Gates,
    Network,
    Plan,
    Stack,
)

FINISHED, PAUSED, CRAMPED = range(3)
# Beside the kinds of node: a test that is false only on a face of the cell, where argmax ties.
_TIE, _GO_ON = 4, 5
# Looking ahead costs as much as a few splits, so it is tried at every few depths only.
_LOOK_EVERY = 4
OFF_ROUTE = -1.0


@inlined
def _take(network: Network, gates: Gates, stack: Stack, slot: int, true: bool, size: int) -> None:
    """Move the frame past the test in question."""
    frame = stack.frames[slot]
    cursor = frame[CURSOR]
    if frame[PHASE] == NEURONS:
        kink = as_int(stack.undecided[slot, cursor - 1])
        if decide(network, stack, slot, frame[LAYER] - 1, kink, true, size):
            frame[CURSOR] -= 1
        else:
            stack.undecided[slot, cursor - 1] += 1
    elif frame[PHASE] == ARGMAX:
        frame[BEST], frame[CURSOR] = cursor if true else frame[BEST], cursor + 1
    else:
        frame[CURSOR] = gates.branches[cursor, 1 if true else 0]


@inlined
def _advance(cells: Cells, network: Network, gates: Gates, stack: Stack, slot: int) -> None:
    """Go on from a finished layer: to the next one, to argmax, or to the conditions on actions."""
    frame = stack.frames[slot]
    if frame[LAYER] < len(network.widths) - 1:
        enter_layer(cells, network, stack, slot)
    elif network.argmax:
        frame[PHASE], frame[BEST], frame[CURSOR] = ARGMAX, 0, 1
    else:
        frame[PHASE], frame[CURSOR] = EXIT_GATE, gates.exit


@subroutine
def _shortcut(cells: Cells, network: Network, stack: Stack, slot: int) -> None:
    """Skip to the action if bounds settle it, or else drop the neurons that cannot affect it."""
    frame, last = stack.frames[slot], len(network.widths) - 1
    bounds.look_ahead(cells, network, stack, slot)
    if bounds.is_exact(network, stack):
        copy_rows(stack.rows[-1], stack.sums[slot], dimension(cells), network.widths[last])
        frame[LAYER], frame[CURSOR] = last, 0
        return
    if network.argmax:
        lowest, highest = bounds.possible_winners(cells, network, stack, slot)
        if lowest == highest:
            frame[PHASE], frame[LAYER] = ARGMAX, last
            frame[BEST], frame[CURSOR] = lowest, network.widths[last]
            return
    bounds.drop_idle_neurons(cells, network, stack, slot)


@inlined
def _worth_looking(cells: Cells, network: Network, stack: Stack, slot: int) -> bool:
    frame = stack.frames[slot]
    layers_ahead = len(network.widths) - 1 - frame[LAYER]
    if network.sparse[frame[LAYER] - 1, stack.undecided[slot, frame[CURSOR] - 1] >> 1]:
        return layers_ahead > 0
    if not network.saturates or (frame[CURSOR] < 3 and layers_ahead + network.argmax < 2):
        return False
    # Without corners the bounds are those of the whole box, at any depth.
    return frame[DEPTH] % _LOOK_EVERY == 0 if corner_count(cells, slot) else frame[DEPTH] == 0


@subroutine
def _is_open_wall(stack: Stack, slot: int, tests: Floats, size: int) -> bool:
    """Whether the test in question repeats one that was true on the way here."""
    for depth in range(stack.frames[slot, DEPTH] + 1):
        wall = stack.trail[depth]
        if wall >= 0:
            length = wall_length = apart = 0.0
            for axis in range(size):
                length += abs(stack.test[axis])
                wall_length += abs(tests[wall, axis])
            for axis in range(size + 1):
                apart += abs(stack.test[axis] - tests[wall, axis] * (length / wall_length))
            if apart <= 4 * stack.test[size + 1]:
                return True
    return False


@subroutine
def _question(
    cells: Cells, network: Network, gates: Gates, stack: Stack, slot: int, tests: Floats
) -> int:
    """One step of argmax or of a gate: SPLIT, _TIE or _GO_ON."""
    frame, sums, test, size = stack.frames[slot], stack.sums[slot], stack.test, dimension(cells)
    cursor = frame[CURSOR]
    if frame[PHASE] == ARGMAX and cursor == network.widths[-1]:
        for axis in range(size + 1):
            sums[axis, 0] = frame[BEST] if axis == size else 0.0
        frame[PHASE], frame[CURSOR] = EXIT_GATE, gates.exit
        return _GO_ON
    if frame[PHASE] == ARGMAX:
        for axis in range(size + 1):
            test[axis] = sums[axis, cursor] - sums[axis, frame[BEST]]
        margin = stack.margins[-1, cursor] + stack.margins[-1, frame[BEST]]
    else:
        for axis in range(size + 1):
            test[axis] = gates.rows[cursor, axis]
            for output in range(gates.action_weights.shape[1] * (frame[PHASE] == EXIT_GATE)):
                test[axis] += gates.action_weights[cursor, output] * sums[axis, output]
        margin = gates.margins[cursor]
    test[size + 1] = margin
    side = side_of(cells, slot, test, margin)
    if side == ACROSS:
        return SPLIT
    if side == ABOVE and frame[PHASE] == ARGMAX:
        constant = test[size]
        test[size] -= 2 * margin
        touches = side_of(cells, slot, test, margin) != ABOVE
        test[size] = constant
        if touches and not _is_open_wall(stack, slot, tests, size):
            return _TIE
    _take(network, gates, stack, slot, side == ABOVE, size)
    return _GO_ON


@inlined
def _find_test(
    cells: Cells, network: Network, gates: Gates, stack: Stack, slot: int, plan: Plan, tests: Floats
) -> int:
    """Move the frame on until a test crosses its cell, or it is a leaf. Returns which."""
    frame, sifted = stack.frames[slot], False
    while True:
        if frame[PHASE] == NEURONS and frame[CURSOR] > 0:
            if not sifted:
                sift(cells, network, stack, slot)
            count, sifted = frame[CURSOR], False
            if count == 0:
                continue
            if plan.shortcuts and _worth_looking(cells, network, stack, slot):
                _shortcut(cells, network, stack, slot)
            if frame[PHASE] == NEURONS and frame[CURSOR] == count:
                kink = as_int(stack.undecided[slot, count - 1])
                load_kink(network, stack, frame[LAYER] - 1, kink, dimension(cells))
                return SPLIT
        elif frame[PHASE] == NEURONS or (frame[PHASE] == ENTRY_GATE and frame[CURSOR] == INSIDE):
            _advance(cells, network, gates, stack, slot)
            sifted = corner_count(cells, slot) > 0
        elif frame[CURSOR] < 0:
            return OUTSIDE if frame[CURSOR] == EXCLUDED else ACTION
        else:
            found = _question(cells, network, gates, stack, slot, tests)
            if found != _GO_ON:
                return found


@inlined
def _is_last_test(network: Network, gates: Gates, stack: Stack, slot: int) -> bool:
    """Whether both sides will be leaves, whose cells nobody asks for."""
    frame = stack.frames[slot]
    if frame[PHASE] != NEURONS or frame[CURSOR] > 1 or frame[LAYER] < len(network.widths) - 1:
        return False
    kink = stack.undecided[slot, 0]
    last_kink = kink & 1 or network.high[frame[LAYER] - 1, kink >> 1] == np.inf
    return bool(last_kink) and not network.argmax and gates.exit == INSIDE


@inlined
def _branch(network: Network, gates: Gates, stack: Stack, slot: int, size: int) -> None:
    """Make the frame the true branch, and a copy in the next slot the false one."""
    frame = stack.frames[slot]
    frame[DEPTH] += 1
    for field in range(FIELDS):
        stack.frames[slot + 1, field] = frame[field]
    frame[TRUE_OF], stack.frames[slot + 1, TRUE_OF] = stack.counters[SPLIT], -1
    for place in range(frame[CURSOR] if frame[PHASE] == NEURONS else 0):
        stack.undecided[slot + 1, place] = stack.undecided[slot, place]
    copy_rows(stack.sums[slot], stack.sums[slot + 1], size, network.widths[frame[LAYER]])
    for child in range(slot, slot + 2):
        _take(network, gates, stack, child, child == slot, size)


@inlined
def _divide_size(cells: Cells, stack: Stack, slot: int, plan: Plan) -> None:
    depth, whole = stack.frames[slot, DEPTH], stack.sizes[slot]
    if depth < len(plan.route):
        stack.sizes[slot] = whole if plan.route[depth] else OFF_ROUTE
        stack.sizes[slot + 1] = OFF_ROUTE if plan.route[depth] else whole
    elif plan.min_size > 0:
        share = min(max(share_above(cells, slot, stack.test), 1e-6), 1 - 1e-6)
        stack.sizes[slot], stack.sizes[slot + 1] = whole * share, whole * (1 - share)
    else:
        stack.sizes[slot + 1] = whole


@bare_kernel
def walk(
    cells: Cells,
    network: Network,
    gates: Gates,
    stack: Stack,
    plan: Plan,
    nodes: Nodes,
    split_sizes: Floats,
    until: int,
) -> int:
    """Write nodes until the tree is FINISHED, it has `until` nodes, or the stack is CRAMPED."""
    size, counters, test = dimension(cells), stack.counters, stack.test
    while counters[TOP] >= 0:
        if counters[NODES] >= until:
            return PAUSED
        slot, frame = counters[TOP], stack.frames[counters[TOP]]
        stack.trail[frame[DEPTH]] = frame[TRUE_OF]
        on_route, kind = stack.sizes[slot] != OFF_ROUTE, as_int(OPEN)
        if on_route:
            kind = _find_test(cells, network, gates, stack, slot, plan, nodes.tests)
        tie = kind == _TIE
        if tie or kind == SPLIT:
            small = stack.sizes[slot] <= plan.min_size and frame[DEPTH] >= len(plan.route)
            kind = OPEN if small else SPLIT
        place = counters[kind]
        if kind == SPLIT:
            if slot + 2 >= len(stack.frames):
                return CRAMPED
            split_sizes[place] = stack.sizes[slot]
            for axis in range(size + 1):
                nodes.tests[place, axis] = test[axis]
            if network.argmax or frame[PHASE] != NEURONS:
                # The action jumps here, so rounding must not carry the border to the true branch.
                nodes.tests[place, size] -= test[size + 1] / 2
            _divide_size(cells, stack, slot, plan)
            needs_cells = not _is_last_test(network, gates, stack, slot)
            if tie:
                copy(cells, slot, slot + 1)
            elif needs_cells and not cut(cells, slot, test, test[size + 1] / 2):
                return CRAMPED
            _branch(network, gates, stack, slot, size)
        elif kind == ACTION:
            for output in range(nodes.maps.shape[1]):
                for axis in range(size + 1):
                    nodes.maps[place, output, axis] = stack.sums[slot, axis, output]
        elif kind == OPEN and on_route:
            bounds.bound_values(cells, network, stack, slot, nodes.open_bounds[place])
        nodes.kinds[counters[NODES]] = kind
        counters[kind] += 1
        counters[NODES] += 1
        counters[TOP] += 1 if kind == SPLIT else -1
    return FINISHED
