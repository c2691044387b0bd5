"""A policy's voltages and action, as formula text and as words that follow the action's meaning."""

from dataclasses import dataclass

from core.actor.signature import Signature
from core.errors import InputError, MissingOptions

SEVERAL = ("all", "any", "mean")


def shown(value: float, unit: str | None = None) -> str:
    return f"{value + 0.0:.15g} {unit or ''}".strip().replace("-", "−")


def voltage_inputs(signature: Signature) -> list[int]:
    """The inputs known to be voltages; failing those, the ones not known to be something else."""
    kinds = [each.kind for each in signature.inputs]
    wanted = "voltage" if "voltage" in kinds else "unknown"
    return [index for index, kind in enumerate(kinds) if kind == wanted]


@dataclass(frozen=True)
class Phrases:
    """`voltage` is all, any, mean, each, together or an input's name."""

    signature: Signature
    output: int
    voltage: str

    @property
    def is_step(self) -> bool:
        return self.signature.meaning.mode == "step"

    @property
    def sign(self) -> int:
        """Turns the action into an injection."""
        return -1 if self.signature.meaning.sign == "absorbs" else 1

    @property
    def injection(self) -> str:
        return f"{'-' * (self.sign < 0)}act_{self.output}"

    @property
    def action(self) -> str:
        meaning, outputs = self.signature.meaning, self.signature.outputs
        noun = ("the step ΔQ" if self.is_step else "Q") if meaning.stated else "the output"
        return f"{noun} ({outputs[self.output].name})" if len(outputs) > 1 else noun

    @property
    def subject(self) -> str:
        outputs = self.signature.outputs
        return f"Output {outputs[self.output].name}" if len(outputs) > 1 else "The agent"

    @property
    def verbs(self) -> tuple[str, str]:
        """For a positive injection, and for a negative one."""
        self.need_meaning()
        return ("raises Q", "lowers Q") if self.is_step else ("injects", "absorbs")

    def need_meaning(self) -> None:
        meaning = self.signature.meaning
        if missing := tuple(name for name in ("sign", "mode") if not getattr(meaning, name)):
            raise MissingOptions(
                f"This property needs the action's {' and '.join(missing)}. State whether a "
                "positive action injects or absorbs (sign), and whether it is a setpoint or a "
                "step (mode).",
                missing,
            )

    def amount(self, value: float) -> str:
        return shown(value, self.signature.meaning.unit)

    @property
    def inputs(self) -> list[int]:
        for index, each in enumerate(self.signature.inputs):
            if self.voltage in (each.name, f"obs_{index}"):
                return [index]
        if found := voltage_inputs(self.signature):
            return found
        raise InputError("No input of this policy is a voltage; name the input to use as voltage.")

    @property
    def voltages(self) -> str:
        if len(self.inputs) == 1:
            return self.signature.inputs[self.inputs[0]].name
        words = {"all": "every voltage", "any": "any voltage", "mean": "the mean voltage"}
        return (words | {"each": "any one voltage", "together": "all voltages together"})[
            self.voltage
        ]

    @property
    def mean(self) -> str:
        return f"({'+'.join(f'obs_{index}' for index in self.inputs)})/{len(self.inputs)}"

    def where(self, comparison: str) -> str:
        """The formula for a comparison in which {} stands for the voltage."""
        if self.voltage == "mean":
            return f"({comparison.format(self.mean)})"
        parts = (comparison.format(f"obs_{index}") for index in self.inputs)
        return f"({(' or ' if self.voltage == 'any' else ' and ').join(parts)})"

    @property
    def groups(self) -> tuple[tuple[int, ...], ...]:
        if self.voltage == "together":
            return (tuple(self.inputs),)
        return tuple((index,) for index in self.inputs)
