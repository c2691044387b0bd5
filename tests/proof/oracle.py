"""An independent exact answer for small actors: the whole network in one Z3 query."""

from fractions import Fraction

import z3


def real(value):
    return z3.RealVal(str(Fraction(value)))


def encoded(actor, box):
    """Input variables, the last layer's values, and the box's constraints."""
    inputs = signal = [z3.FreshReal() for _ in box]
    for layer in actor.layers:
        sums = [
            z3.Sum([real(w) * x for w, x in zip(row, signal, strict=True)]) + real(bias)
            for row, bias in zip(layer.weight, layer.bias, strict=True)
        ]
        signal = []
        for z, low, high, leak in zip(sums, layer.low, layer.high, layer.leak, strict=True):
            value = z if high == float("inf") else z3.If(z > real(high), real(high), z)
            if low > -float("inf"):
                value = z3.If(z < real(low), real(low) + real(leak) * (z - real(low)), value)
            signal.append(value)
    ends = zip(inputs, box, strict=True)
    return inputs, signal, [z3.And(real(a) <= x, x <= real(b)) for x, (a, b) in ends]


def possible(*constraints):
    solver = z3.Solver()
    solver.add(*constraints)
    answer = solver.check()
    assert answer != z3.unknown
    return answer == z3.sat


def exact_values(actor, case):
    """The last layer's values at a result's case, in plain fractions."""
    signal = [Fraction(x) for x in (case.fractions[0] if case.fractions else case.input)]
    for layer in actor.layers:
        sums = [
            sum(Fraction(w) * x for w, x in zip(row, signal, strict=True)) + Fraction(bias)
            for row, bias in zip(layer.weight, layer.bias, strict=True)
        ]
        shapes = zip(sums, layer.low.tolist(), layer.high.tolist(), layer.leak, strict=True)
        signal = [
            Fraction(low) + Fraction(leak) * (z - Fraction(low))
            if z < low
            else Fraction(min(z, high))
            for z, low, high, leak in shapes
        ]
    return signal
