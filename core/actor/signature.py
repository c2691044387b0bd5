"""What a policy's inputs and outputs are called, and what they mean on the grid."""

from dataclasses import asdict, dataclass
from math import isfinite
from typing import Any, Literal, Self

from core.errors import InputError

Range = tuple[float, float]


def _check_range(what: str, bounds: Range | None) -> None:
    if bounds is not None and not (all(map(isfinite, bounds)) and bounds[0] <= bounds[1]):
        raise InputError(f"{what} is {bounds}; give two finite numbers, the lower one first.")


def _check_choice(what: str, value: str | None, choices: tuple[str | None, ...]) -> None:
    if value not in choices:
        raise InputError(f"{what} is {value!r}; choose {' or '.join(filter(None, choices))}.")


@dataclass(frozen=True)
class Input:
    """One observation. `name` is its word in formulas, `label` what the operator calls it."""

    name: str
    label: str = ""
    kind: Literal["voltage", "other", "unknown"] = "unknown"
    unit: str = ""
    range: Range | None = None

    def __post_init__(self) -> None:
        _check_choice(f"The kind of {self.name}", self.kind, ("voltage", "other", "unknown"))
        _check_range(f"The range of {self.name}", self.range)


@dataclass(frozen=True)
class Output:
    """One action. `range` is what the actuator can do, where that is known."""

    name: str
    label: str = ""
    range: Range | None = None

    def __post_init__(self) -> None:
        _check_range(f"The range of {self.name}", self.range)


@dataclass(frozen=True)
class Meaning:
    """What the action does on the grid. Whatever is None has not been stated.

    `sign` says what a positive action does. Values keep the actor's own sign everywhere;
    only words and colours follow it.
    """

    unit: str | None = None
    sign: Literal["injects", "absorbs"] | None = None
    mode: Literal["setpoint", "step"] | None = None
    step_limit: float | None = None
    device_limit: Range | None = None

    def __post_init__(self) -> None:
        _check_choice("sign", self.sign, ("injects", "absorbs", None))
        _check_choice("mode", self.mode, ("setpoint", "step", None))
        _check_range("device_limit", self.device_limit)
        if self.step_limit is not None and not (isfinite(self.step_limit) and self.step_limit > 0):
            raise InputError(f"step_limit is {self.step_limit}; give a positive number.")

    @property
    def stated(self) -> bool:
        """Whether words such as inject, absorb, raise and lower may be used."""
        return self.sign is not None and self.mode is not None


@dataclass(frozen=True)
class Signature:
    """Shared by an actor and its trees. An argmax policy has one output, and `categories`."""

    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    meaning: Meaning = Meaning()
    categories: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        standard = [f"obs_{i}" for i in range(len(self.inputs))]
        standard += [f"act_{i}" for i in range(len(self.outputs))]
        names = self.names
        for name, own_standard in zip(names, standard, strict=True):
            if not name.isidentifier():
                raise InputError(f"{name!r} cannot stand in a formula; use letters, digits and _.")
            if names.count(name) > 1 or (name in standard and name != own_standard):
                raise InputError(f"{name!r} would name two things; rename one of them.")

    @property
    def names(self) -> list[str]:
        """Input names, then output names: the variables of a formula, in order."""
        return [each.name for each in self.inputs] + [each.name for each in self.outputs]

    @classmethod
    def plain(cls, inputs: int, outputs: int, categories: int = 0) -> Self:
        """The signature of a policy about which nothing is known but its size."""
        return cls(
            tuple(Input(f"obs_{i}") for i in range(inputs)),
            tuple(Output(f"act_{i}") for i in range(outputs)),
            categories=tuple(f"action {i}" for i in range(categories)),
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        def tupled(item: dict[str, Any]) -> dict[str, Any]:
            return {key: tuple(v) if isinstance(v, list) else v for key, v in item.items()}

        return cls(
            tuple(Input(**tupled(item)) for item in fields["inputs"]),
            tuple(Output(**tupled(item)) for item in fields["outputs"]),
            Meaning(**tupled(fields["meaning"])),
            tuple(fields["categories"]),
        )
