"""Numbers as an operator reads them. Bounds are rounded to the side where they stay true."""

from collections.abc import Sequence
from math import ceil, floor, isfinite, isnan, log10

# In units of the last digit shown: 0.97999999999 is 0.98 but for floating point.
_GRACE = 1e-6


def with_unit(text: str, unit: str | None) -> str:
    return f"{text} {unit}" if unit else text


def fixed(value: float, decimals: int) -> str:
    return f"{value:z.{max(decimals, 0)}f}".replace("-", "−")


def trimmed(value: float, decimals: int) -> str:
    """As `fixed`, without trailing zeros."""
    text = fixed(value, decimals)
    return text.rstrip("0").rstrip(".") if "." in text else text


def number(value: float, unit: str | None = "", digits: int = 4) -> str:
    """The value to `digits` significant digits; a voltage in p.u. to three or four decimals."""
    if not isfinite(value):
        return "no value" if isnan(value) else with_unit("∞" if value > 0 else "−∞", unit)
    if unit == "p.u." and 0.5 <= value < 2:
        return with_unit(fixed(value, 4).removesuffix("0"), unit)
    if value and not 1e-5 <= abs(value) < 1e9:
        return with_unit(f"{value:.{digits}g}".replace("-", "−"), unit)
    return with_unit(trimmed(value, significant_decimals(value, digits)), unit)


def significant_decimals(value: float, digits: int) -> int:
    return digits - 1 - floor(log10(abs(value))) if value else 0


def decimals_for(width: float) -> int:
    """The decimals that tell at least fifty places apart within `width`."""
    return ceil(log10(50 / width) - _GRACE) if width > 0 else 3


def round_down(value: float, decimals: int) -> float:
    return float(floor(value * 10.0**decimals + _GRACE) / 10.0**decimals)


def round_up(value: float, decimals: int) -> float:
    return -round_down(-value, decimals)


def at_most(bound: float, unit: str | None = "") -> str:
    """An upper bound to two digits, rounded up."""
    return number(round_up(bound, significant_decimals(bound, 2)), unit, 12)


def span(low: float, high: float, unit: str | None = "", joint: str = "to") -> str:
    """A range, rounded outward; one number where its ends agree."""
    if not (isfinite(low) and isfinite(high)):
        return f"{number(low)} {joint} {number(high, unit)}"
    size = max(abs(low), abs(high))
    if high - low <= 1e-9 * size:
        return number(high, unit)
    decimals = max(significant_decimals(size, 3), significant_decimals(high - low, 1))
    ends = round_down(low, decimals), round_up(high, decimals)
    return with_unit(f" {joint} ".join(number(end, digits=12) for end in ends), unit)


def percent(share: float, exact: bool = True) -> str:
    """A share, which reads 0 % or 100 % only if it is."""
    text = "over 99 %" if 0.995 <= share < 1 - 1e-12 else f"{number(100 * share, digits=2)} %"
    return text if exact else f"an estimated {text.removeprefix('over ')}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], joint: str = "and", most: int = 4) -> str:
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)
