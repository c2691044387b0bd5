"""The arrays that the walk reads and keeps."""

from typing import NamedTuple

import numpy as np

from core.arrays import Bools, Floats, Ints

# A frame is one cell's progress. Its phases, in order:
ENTRY_GATE, NEURONS, ARGMAX, EXIT_GATE = range(4)
# Its fields. CURSOR is the gate's test, the number of undecided neurons, or argmax's challenger.
# LAYER is the layer being summed; the undecided neurons belong to the one before it.
# TRUE_OF is the test whose true branch the cell is, or -1.
PHASE, LAYER, CURSOR, BEST, DEPTH, TRUE_OF, FIELDS = range(7)
# Where a gate ends.
INSIDE, EXCLUDED = -1, -2
# The counters of a walk: nodes of each kind (see layout), all nodes, and the top of the stack.
NODES, TOP, COUNTERS = 4, 5, 6


class Network(NamedTuple):
    """An actor's layers, padded to one width. The last has no activation."""

    widths: Ints
    starts: Ints  # where the weights from each layer to the next begin
    outgoing: Floats  # flat; per neuron, its weights into the next layer
    incoming: Floats  # flat; the same, transposed
    bias: Floats  # (layers, width), as are the following
    low: Floats
    high: Floats
    leak: Floats
    sparse: Bools  # the neuron feeds only a few of the next layer
    argmax: bool
    saturates: bool  # the action can be constant over many activation patterns


class Gates(NamedTuple):
    """Conditions as a diagram of tests: on inputs before the network, on actions after it."""

    rows: Floats  # (tests, dimension + 1)
    action_weights: Floats  # (tests, outputs)
    margins: Floats
    branches: Ints  # (tests, 2): the next test, INSIDE or EXCLUDED, when false and when true
    entry: int
    exit: int


class Stack(NamedTuple):
    """Per slot, a frame with its cell's share of the domain, undecided neurons and sums."""

    frames: Ints
    sizes: Floats
    undecided: Ints  # (slots, width): 2 · neuron for its lower kink, + 1 for its upper one
    sums: Floats  # (slots, dimension + 1, width): effective weights from the decided neurons
    rows: Floats  # (layers + 2, dimension + 1, width): per layer, shared; then two for bounds
    margins: Floats  # (layers, width): what counts as zero in each neuron
    test: Floats  # (dimension + 2,): the row in question, and its margin
    work: Floats  # (6, width)
    live: Bools  # (layers, width): neurons that can affect the action in the cell
    trail: Ints  # per depth, TRUE_OF of the frame there
    counters: Ints


class Plan(NamedTuple):
    """Which part of the tree to build."""

    route: Bools  # the outcomes that lead to the branch; whatever is off it stays open
    min_size: float  # cells of at most this share of the branch stay open
    shortcuts: bool  # leave out splits that bounds show to have no effect


def new_stack(network: Network, dimension: int, slots: int, margins: Floats, depth: int) -> Stack:
    layers, width = network.bias.shape
    return Stack(
        np.zeros((slots, FIELDS), np.int64),
        np.ones(slots),
        np.empty((slots, width), np.int32),
        np.empty((slots, dimension + 1, width)),
        np.empty((layers + 2, dimension + 1, width)),
        margins,
        np.empty(dimension + 2),
        np.empty((6, width)),
        np.empty((layers, width), np.bool_),
        np.empty(depth + 1, np.int64),
        np.zeros(COUNTERS, np.int64),
    )
