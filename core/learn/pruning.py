"""Switch off the neuron that a network misses least. Each one that goes takes its kink along."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from core.learn.ddpg import Perceptron


def with_one_neuron_off(network: Perceptron, inputs: Tensor) -> Iterator[Perceptron]:
    """A copy for each neuron that is ever on. The rest of its layer stands in, by least squares.

    The neuron gets no gradient afterwards, so it stays off.
    """
    signal = inputs
    for depth, (weight, bias) in enumerate(network.layers[:-1]):
        signal = torch.addmm(bias, signal, weight).relu().detach()
        columns = np.column_stack([signal.double().numpy(), np.ones(len(signal))])
        products = columns.T @ columns
        for neuron in np.flatnonzero(columns[:, :-1].any(axis=0)).tolist():
            others, stand_in = np.arange(len(products)) != neuron, np.zeros(len(products))
            stand_in[others] = np.linalg.lstsq(
                products[others][:, others], products[others, neuron], rcond=1e-8
            )[0]
            yield _replaced(network, depth, neuron, torch.tensor(stand_in, dtype=torch.float32))


def _replaced(network: Perceptron, depth: int, neuron: int, stand_in: Tensor) -> Perceptron:
    pruned = network.frozen_copy()
    (weight, bias), (next_weight, next_bias) = pruned.layers[depth : depth + 2]
    next_bias += stand_in[-1] * next_weight[neuron]
    next_weight += torch.outer(stand_in[:-1], next_weight[neuron])
    weight[:, neuron], bias[neuron], next_weight[neuron] = 0, -1, 0
    return Perceptron([each.requires_grad_() for each in pruned.parameters])
