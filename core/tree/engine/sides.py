"""Where a cell lies relative to a test."""

from core.jit import inlined

BELOW, ABOVE, ACROSS = range(3)

# A value counts as zero within this share of the magnitudes that were summed to get it.
ROUNDING = 2.0**-48


@inlined
def side_of_span(low: float, high: float, margin: float) -> int:
    """A cell that only touches the test, or lies in it, is not split."""
    if high <= margin:
        return BELOW
    return ABOVE if low >= -margin else ACROSS
