"""The ranges that an actor's inputs open on, slide over and can be preset to."""

from collections.abc import Sequence

from core.actor.signature import Input, Range

Box = tuple[Range, ...]

WIDE_VOLTAGES = (0.8, 1.2)
_NO_RANGE_KNOWN = (-1.0, 1.0)


def takes_voltages(each: Input) -> bool:
    """Whether voltage presets apply. An unknown input that has its own range keeps it."""
    return each.kind == "voltage" or (each.kind == "unknown" and each.range is None)


def own_range(each: Input) -> Range:
    return each.range or (WIDE_VOLTAGES if takes_voltages(each) else _NO_RANGE_KNOWN)


def slider_ends(each: Input, bounds: Range) -> Range:
    """Wide enough for the input's own range, every preset and the chosen bounds."""
    values = [*own_range(each), *bounds, *(WIDE_VOLTAGES if takes_voltages(each) else ())]
    return min(values), max(values)


def with_voltages(inputs: Sequence[Input], box: Box, bounds: Range) -> Box:
    """The box with every voltage set to `bounds`."""
    pairs = zip(inputs, box, strict=True)
    return tuple(bounds if takes_voltages(each) else kept for each, kept in pairs)
