"""The properties that an operator fills in. Each has fields for a form, and makes a claim."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from core.errors import InputError
from core.proof.claims import Claim, Holds, SlopeLimit
from core.proof.phrases import SEVERAL, Phrases, shown

# Category B, from secondary sources: voltage in p.u., and injected Q as a share of rated power.
IEEE_1547 = ((0.92, 0.44), (0.98, 0.0), (1.02, 0.0), (1.08, -0.44))
PU = "p.u."


@dataclass(frozen=True)
class Field:
    """In `unit`, {action} stands for the action's unit. With no default, a value must be given.

    A voltage field takes one of `choices` or an input's name; an output field an output's name.
    """

    name: str
    label: str
    kind: Literal["number", "size", "text", "points", "voltage", "output"]
    unit: str = ""
    default: Any = None
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Template:
    title: str
    claim: Callable[..., Claim]
    fields: tuple[Field, ...]
    step_title: str = ""


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _ordered(low: float, high: float) -> None:
    if low > high:
        raise InputError(f"low is {low} and high is {high}; give the lower one as low.")


def _between(low: float, high: float) -> str:
    _ordered(low, high)
    return f"between {shown(low)} and {shown(high, PU)}"


def _range(say: Phrases, low: float, high: float) -> Claim:
    _ordered(low, high)
    return Holds(
        f"{_capital(say.action)} stays between {shown(low)} and {say.amount(high)}.",
        f"{low} <= act_{say.output} <= {high}",
    )


def _never(say: Phrases, verb: str, side: str, level: float, allowance: float) -> str:
    beyond = f" {'by ' * say.is_step}more than {say.amount(allowance)}" * bool(allowance)
    return f"{say.subject} never {verb}{beyond} where {say.voltages} is {side} {shown(level, PU)}"


def _never_injects(say: Phrases, above: float, allowance: float) -> Claim:
    return Holds(
        _never(say, say.verbs[0], "above", above, allowance),
        f"{say.where(f'{{}} > {above}')} implies {say.injection} <= {allowance}",
    )


def _never_absorbs(say: Phrases, below: float, allowance: float) -> Claim:
    return Holds(
        _never(say, say.verbs[1], "below", below, allowance),
        f"{say.where(f'{{}} < {below}')} implies {say.injection} >= -{allowance}",
    )


def _dead_band(say: Phrases, low: float, high: float, allowance: float) -> Claim:
    size = f"within {say.amount(allowance)} of zero" if allowance else "exactly zero"
    return Holds(
        f"{_capital(say.action)} is {size} where {say.voltages} is {_between(low, high)}",
        f"{say.where(f'{low} <= {{}} <= {high}')} implies abs(act_{say.output}) <= {allowance}",
    )


def _zero_crossing(say: Phrases, low: float, high: float) -> Claim:
    up, down = say.verbs
    return Holds(
        f"{say.subject} {up} where {say.voltages} is below {shown(low, PU)} and {down} where it is "
        f"above {shown(high, PU)}, so the zero crossing lies {_between(low, high)}",
        f"({say.where(f'{{}} < {low}')} implies {say.injection} > 0) and "
        f"({say.where(f'{{}} > {high}')} implies {say.injection} < 0)",
    )


def _never_rises(say: Phrases) -> Claim:
    action = say.action + ", counted as injection," * (say.sign < 0)
    sentence = f"{_capital(action)} never rises with {say.voltages}."
    return SlopeLimit(sentence, say.output, say.groups, (say.sign,), 0.0)


def _slope(say: Phrases, limit: float) -> Claim:
    sentence = (
        f"{_capital(say.action)} changes by at most {say.amount(limit)} per p.u. of {say.voltages}."
    )
    return SlopeLimit(sentence, say.output, say.groups, (1, -1), limit)


def _near_curve(say: Phrases, points: list[tuple[str, str]], distance: float, name: str) -> Claim:
    say.need_meaning()
    if say.is_step:
        raise InputError(
            "A Volt/VAR curve is about Q itself, but this agent's output is a step that is added "
            "to the last Q, so it can lower Q and still be injecting. Check the direction of its "
            "steps instead, or study it in the closed loop."
        )
    v, (first, last) = say.mean, (points[0], points[-1])
    pieces = [(f"{v} <= {first[0]}", first[1]), (f"{v} >= {last[0]}", last[1])]
    for (left, start), (right, end) in pairwise(points):
        line = f"{start} + ({end} - {start}) / ({right} - {left}) * ({v} - {left})"
        pieces.append((f"{left} <= {v} <= {right}", line))
    return Holds(
        f"{_capital(say.action)} stays within {say.amount(distance)} of {name}, "
        f"read at {say.voltages}.",
        " and ".join(
            f"({a} implies abs({say.injection} - ({q})) <= {distance})" for a, q in pieces
        ),
    )


def _curve(say: Phrases, points: list[list[float]], distance: float) -> Claim:
    if any(left[0] >= right[0] for left, right in pairwise(points)):
        raise InputError("The curve's voltages must rise from point to point; reorder them.")
    listed = ", ".join(f"({shown(v)}, {shown(q)})" for v, q in points)
    texts = [(str(v), str(q)) for v, q in points]
    return _near_curve(say, texts, distance, f"the Volt/VAR curve through {listed}")


def _ieee_1547(say: Phrases, rated: float, distance: float) -> Claim:
    name = f"the IEEE 1547 category B curve for a rated power of {say.amount(rated)}"
    return _near_curve(say, [(str(v), f"{q} * {rated}") for v, q in IEEE_1547], distance, name)


def _formula(_: Phrases, formula: str) -> Claim:
    return Holds(f"{' '.join(formula.split())} must hold everywhere in the domain.", formula)


def _level(name: str, label: str, default: float) -> Field:
    return Field(name, label, "number", PU, default)


def _voltage(*choices: str) -> Field:
    return Field("voltage", "Voltage", "voltage", default=choices[0], choices=choices)


_OUTPUT = Field("output", "Output", "output", default="act_0")
_AT_LEVELS = (_voltage(*SEVERAL), _OUTPUT)
_ALONG = (_voltage("each", "together"), _OUTPUT)
_ALLOWANCE = Field("allowance", "Ignore actions up to", "size", "{action}", 0.0)
_NEAR = (Field("distance", "Distance", "size", "{action}", 0.1), _voltage("mean"), _OUTPUT)
_BAND = (_level("low", "From", 0.98), _level("high", "To", 1.02))
_LIMITS = (
    Field("low", "Lowest", "number", "{action}"),
    Field("high", "Highest", "number", "{action}"),
)

TEMPLATES = {
    "range": Template("The action stays in a range", _range, (*_LIMITS, _OUTPUT)),
    "never_injects": Template(
        "Never injects above a voltage",
        _never_injects,
        (_level("above", "Above", 1.02), _ALLOWANCE, *_AT_LEVELS),
        "Never raises Q above a voltage",
    ),
    "never_absorbs": Template(
        "Never absorbs below a voltage",
        _never_absorbs,
        (_level("below", "Below", 0.98), _ALLOWANCE, *_AT_LEVELS),
        "Never lowers Q below a voltage",
    ),
    "dead_band": Template("Dead band", _dead_band, (*_BAND, _ALLOWANCE, *_AT_LEVELS)),
    "zero_crossing": Template(
        "Crosses zero between two voltages",
        _zero_crossing,
        (*_BAND, _voltage("all", "mean"), _OUTPUT),
    ),
    "never_rises": Template("Never rises with voltage", _never_rises, _ALONG),
    "slope": Template(
        "The slope stays under a limit",
        _slope,
        (Field("limit", "Limit", "size", "{action}/p.u.", 50.0), *_ALONG),
    ),
    "ieee_1547": Template(
        "Stays near the IEEE 1547 curve",
        _ieee_1547,
        (Field("rated", "Rated power", "size", "{action}"), *_NEAR),
    ),
    "curve": Template(
        "Stays near your Volt/VAR curve",
        _curve,
        (Field("points", "Voltage and injected Q", "points", "p.u., {action}"), *_NEAR),
    ),
    "formula": Template("A typed formula", _formula, (Field("formula", "Formula", "text"),)),
}
