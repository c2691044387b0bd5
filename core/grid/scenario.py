"""A scenario: the grid, its loads, the two sides, and how they are trained and tested."""

import tomllib
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomlkit
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from core.errors import InputError

Role = Literal["attacker", "defender"]
ROLES: tuple[Role, Role] = ("attacker", "defender")
STEP_MINUTES = 15
STEPS_PER_DAY = 24 * 60 // STEP_MINUTES
MAX_DAYS = 732
BUNDLED = Path(__file__).with_name("scenarios")


def _beside_scenario(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or {}).get("folder", Path()) / path.expanduser()).resolve()


File = Annotated[Path, AfterValidator(_beside_scenario)]
Positive = Annotated[float, Field(gt=0)]
Bus = Annotated[int, Field(ge=0, strict=True)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def _need_one_of(self, *fields: str) -> None:
        if sum(getattr(self, field) is not None for field in fields) != 1:
            raise ValueError(f"give either {' or '.join(fields)}")


class Network(Section):
    """A built-in grid or a pandapower JSON file. `labels` names buses."""

    name: Literal["feeder", "cigre_mv"] | None = None
    file: File | None = None
    slack_voltage: Annotated[float, Field(ge=0.8, le=1.2)] | None = None
    labels: dict[int, str] = {}

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self._need_one_of("name", "file")
        return self


class Profile(Section):
    """Drives the loads and static generators whose names match `elements` (* is a wildcard)."""

    elements: str
    standard: (
        Literal["h0", "g0", "g1", "g2", "g3", "g4", "g5", "g6", "l0", "l1", "l2", "solar"] | None
    ) = None
    file: File | None = None
    column: str | None = None
    decimal: Literal[".", ","] | None = None
    peak_mw: Positive | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self._need_one_of("standard", "file")
        return self


class Actuator(Section):
    """A source of reactive power. Its rating is shared with the active power of `generator`."""

    bus: Bus
    limits: tuple[float, float] = (-1.5, 1.5)
    rating_mva: Positive | None = None
    generator: str | None = None

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        low, high = self.limits
        if not (low <= 0 <= high and low < high):
            raise ValueError("limits must be [lowest, highest] in Mvar, and include 0")
        if self.generator is not None and self.rating_mva is None:
            raise ValueError("an actuator that shares a generator's inverter needs rating_mva")
        return self


class Side(Section):
    """The attacker or the defender. `file` and `start_from` hold an actor, or a tree as .json."""

    controller: Literal["learner", "actor", "volt_var", "integral", "none"] = "learner"
    sensors: Annotated[tuple[Bus, ...], Field(min_length=1, max_length=64)]
    actuators: Annotated[tuple[Actuator, ...], Field(min_length=1, max_length=16)]
    mode: Literal["absolute", "incremental"] = "absolute"
    step_limit: Positive | None = None
    sees_own_setpoint: bool = False
    reward: Literal["deviation", "bell"] = "deviation"
    discount: Annotated[float, Field(ge=0, lt=1)] = 0.5
    file: File | None = None
    start_from: File | None = None
    gain: Positive | None = None
    curve: Annotated[tuple[tuple[float, float], ...], Field(min_length=2, max_length=32)] = (
        (0.92, 1.0),
        (0.98, 0.0),
        (1.02, 0.0),
        (1.08, -1.0),
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for what, buses in (("sensors", self.sensors), ("actuators", self.buses)):
            if len(set(buses)) < len(buses):
                raise ValueError(f"two {what} are at the same bus; list each bus once")
        if (self.controller == "actor") != (self.file is not None):
            raise ValueError('controller = "actor" and file go together; give both or neither')
        if self.start_from is not None and self.controller != "learner":
            raise ValueError('start_from applies to controller = "learner"; set that, or remove it')
        if self.controller == "learner" and self.mode == "absolute" and self.step_limit:
            raise ValueError('step_limit applies to mode = "incremental"; set that, or remove it')
        if any(left[0] >= right[0] for left, right in pairwise(self.curve)):
            raise ValueError("the voltages of curve must rise from point to point")
        if any(abs(share) > 1 for _, share in self.curve):
            raise ValueError("curve gives Q as a share of the limit, from -1 to 1")
        return self

    @property
    def buses(self) -> tuple[int, ...]:
        return tuple(actuator.bus for actuator in self.actuators)


class Training(Section):
    algorithm: Literal["ddpg", "td3"] = "ddpg"
    updates: Annotated[int, Field(ge=1, le=200_000)] = 3000
    hidden: Annotated[
        tuple[Annotated[int, Field(ge=1, le=512)], ...], Field(min_length=1, max_length=4)
    ] = (8, 8)
    actor_rate: Annotated[float, Field(gt=0, le=1)] = 1e-3
    critic_rate: Annotated[float, Field(gt=0, le=1)] = 2e-3
    scale_inputs: bool = True
    saturation_penalty: Annotated[float, Field(ge=0)] = 0.05
    random_attacks: Annotated[float, Field(ge=0, le=1)] = 0.5
    try_opposite: bool = True
    checkpoints: Annotated[int, Field(ge=1, le=100)] = 10


class Period(Section):
    """A stretch of the test run, in which the attacker rests, acts at random, or is itself."""

    attack: Literal["none", "random", "agent"] = "agent"
    days: Annotated[int, Field(ge=1)] = 28


class TestRun(Section):
    start: Annotated[date, Field(ge=date(1970, 1, 1), le=date(2200, 1, 1))] = date(2017, 5, 1)
    periods: Annotated[tuple[Period, ...], Field(min_length=1)] = (Period(),)

    @model_validator(mode="after")
    def _is_short_enough(self) -> Self:
        if self.days > MAX_DAYS:
            raise ValueError(f"the periods last {self.days} days; the limit is {MAX_DAYS}")
        return self

    @property
    def days(self) -> int:
        return sum(period.days for period in self.periods)


class Scenario(Section):
    title: str = "Scenario"
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    play: Literal["turns", "simultaneous"] = "turns"
    grid: Network
    profiles: tuple[Profile, ...] = ()
    attacker: Side
    defender: Side
    training: Training = Training()
    test: TestRun = TestRun()

    def side(self, role: Role) -> Side:
        return self.attacker if role == "attacker" else self.defender

    def label(self, bus: int) -> str:
        return self.grid.labels.get(bus, f"Bus {bus}")

    @property
    def files(self) -> list[Path]:
        """All that it reads."""
        named = [self.grid.file, *(profile.file for profile in self.profiles)]
        named += [each for side in map(self.side, ROLES) for each in (side.file, side.start_from)]
        return list(filter(None, named))

    def to_dict(self) -> dict[str, Any]:
        """The fields that differ from their defaults, as plain data."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def changed(self, **fields: Any) -> "Scenario":
        """A checked copy. A dict changes single fields of a section, and keeps the others."""
        own = self.to_dict()
        for key, value in fields.items():
            own[key] = own.get(key, {}) | value if isinstance(value, dict) else value
        return parse_scenario(own)


def bundled_scenarios() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.toml"))


def parse_scenario(fields: dict[str, Any], folder: Path = Path()) -> Scenario:
    """Check a scenario's fields. Relative file names are looked for in `folder`."""
    try:
        return Scenario.model_validate(fields, context={"folder": folder})
    except ValidationError as error:
        # A list whose only entry is wrong is also reported as empty, which would mislead.
        faults = [e for e in error.errors() if e["type"] != "too_short"] or error.errors()
        raise InputError(
            f"The scenario is not valid. {' '.join(map(_describe, faults[:5]))}"
        ) from error


def _describe(fault: Any) -> str:
    place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
    known = {"missing": "this is missing; add it", "extra_forbidden": "no such key; check its name"}
    return f"{place}: {known.get(fault['type'], fault['msg'].removeprefix('Value error, '))}."


def load_scenario(source: Scenario | str | Path) -> Scenario:
    """Read a TOML file, or the bundled scenario of that name."""
    if isinstance(source, Scenario):
        return source
    path = Path(source)
    if not path.is_file() and str(source) in bundled_scenarios():
        path = BUNDLED / f"{source}.toml"
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"Cannot read the scenario {source}: {error.strerror}. "
            f"Give a TOML file, or one of {', '.join(bundled_scenarios())}."
        ) from error
    except ValueError as error:
        raise InputError(f"{path.name} is not TOML in UTF-8: {error}.") from error
    return parse_scenario(fields, path.parent)


def save_scenario(scenario: Scenario, path: Path) -> None:
    path.write_text(tomlkit.dumps(scenario.to_dict()), encoding="utf-8")
